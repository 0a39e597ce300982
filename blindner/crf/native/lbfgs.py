"""L-BFGS whose first guess at the inverse Hessian is a diagonal that it refreshes as it goes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...arrays import Floats
from .history import History, zero_vectors
from .objective import Objective
from .orthants import Smooth
from .team import Team

_MEMORY = 12
_REFRESH_EVERY = 10
_MAX_BACKTRACKS = 12
#: A step must gain this share of what its slope promised.
SUFFICIENT_DECREASE = 1e-4


class Step(NamedTuple):
    """Where an iteration ended. The arrays are overwritten once a later step has been given."""

    number: int
    point: Floats
    steepest: Floats
    loss: float
    length: float = 0.0
    trials: int = 0


class Found(NamedTuple):
    """The outcome of a line search."""

    loss: float
    length: float
    trials: int


def until_settled(steps: Iterable[Step], tolerance: float, period: int = 10) -> Iterator[Step]:
    """As CRFsuite does, stop once the loss falls by under `tolerance`, relatively, in a period."""
    losses = []
    for step in steps:
        yield step
        losses.append(step.loss)
        gain = losses[-1 - period] - step.loss if 0 < period < len(losses) else math.inf
        if gain < tolerance * max(step.loss, 1.0):
            return


def descend(objective: Objective, l1: Smooth, max_iterations: int, team: Team) -> Iterator[Step]:
    """The start, at zero, and then each iteration."""
    point, gradient, trial, trial_gradient, direction, diagonal = zero_vectors(6, objective.size)
    history = History(objective.size, _MEMORY, team)
    loss = objective.evaluate(point, gradient)
    step = Step(0, point, l1.steepest(point, gradient), loss)
    yield step
    for iteration in range(max_iterations):
        if iteration < _REFRESH_EVERY or iteration % _REFRESH_EVERY == 0:
            diagonal[: objective.size] = objective.scaling()
        slope = history.descend(step.steepest, l1.movable(point, diagonal), direction)
        found = _line_search(objective, l1, step, direction, slope, trial, trial_gradient)
        if found is None:
            if history.forget():
                continue
            return
        step = Step(step.number + 1, trial, l1.steepest(trial, trial_gradient), *found)
        moved = (point, trial, gradient, trial_gradient)
        history.remember(*moved, step.steepest, l1.movable(trial, diagonal))
        point, trial, gradient, trial_gradient = trial, point, trial_gradient, gradient
        yield step


def _line_search(
    objective: Objective,
    l1: Smooth,
    start: Step,
    direction: Floats,
    slope: float,
    trial: Floats,
    gradient: Floats,
) -> Found | None:
    """Backtrack along a parabola. On a convex loss, any decrease also gives a usable pair."""
    if not slope < 0:
        return None
    # The loss is not negative, so a step that promises far more than all of it is too long.
    length = min(1.0, 2 * start.loss / -slope)
    for trials in range(1, _MAX_BACKTRACKS + 1):
        promise, penalty = l1.advance(start.point, length, direction, slope, trial)
        reached = objective.evaluate(trial, gradient) + penalty
        if reached < start.loss + SUFFICIENT_DECREASE * min(promise, 0.0):
            return Found(reached, length, trials)
        excess = reached - start.loss - promise
        best = -promise / (2 * excess) if math.isfinite(excess) and excess > 0 else 0.0
        length *= min(0.5, max(0.1, best))
    return None
