"""L-BFGS and OWL-QN along the path that CRFsuite takes.

The path in lbfgs.py reaches the optimum sooner. But a fit that is cut off after a few
iterations is defined by its path, so only this one gives CRFsuite's model then.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...jit import kernel
from .history import History, zero_vectors
from .lbfgs import SUFFICIENT_DECREASE, Step
from .objective import Objective
from .orthants import Orthants, Smooth
from .team import Team

# Wolfe's second condition: the slope must flatten to this share of what it was.
_FLATTER = 0.9


class Path(NamedTuple):
    """CRFsuite's parameters of the same names."""

    max_iterations: int
    num_memories: int
    linesearch: str
    max_linesearch: int


class _Probe(NamedTuple):
    length: float
    loss: float
    slope: float
    promise: float


def retrace(
    objective: Objective, l1: Smooth, twins: Floats, path: Path, team: Team
) -> Iterator[Step]:
    """A parameter that stands for several `twins` moves as far as they do together."""
    point, gradient, trial, trial_gradient, direction, diagonal = zero_vectors(6, objective.size)
    diagonal[: objective.size] = twins
    history = History(objective.size, path.num_memories, team)
    loss = objective.evaluate(point, gradient)
    step = Step(0, point, l1.steepest(point, gradient), loss)
    yield step
    has_l1 = isinstance(l1, Orthants)
    next_length = _halving if has_l1 else _LINE_SEARCHES.get(path.linesearch, _more_thuente)
    for number in range(1, path.max_iterations + 1):
        slope = history.descend(step.steepest, diagonal, direction)
        if not slope < 0:
            return
        if has_l1:
            _keep_downhill(direction, step.steepest)
        # The first try of all is a step of length one.
        length: float | None = 1 / math.sqrt(-slope) if number == 1 else 1.0
        probes = [_Probe(0.0, step.loss, slope, 0.0)]
        while length is not None:
            if len(probes) > path.max_linesearch:
                return
            promise, penalty = l1.advance(point, length, direction, slope, trial)
            loss = objective.evaluate(trial, trial_gradient) + penalty
            end_slope = math.nan if has_l1 else float(np.einsum("i,i", trial_gradient, direction))
            probes.append(_Probe(length, loss, end_slope, promise))
            length = next_length(probes)
        steepest = l1.steepest(trial, trial_gradient)
        step = Step(number, trial, steepest, loss, probes[-1].length, len(probes) - 1)
        history.remember(point, trial, gradient, trial_gradient, steepest, diagonal)
        point, trial, gradient, trial_gradient = trial, point, trial_gradient, gradient
        yield step


@kernel
def _keep_downhill(direction: Floats, steepest: Floats) -> None:
    for i in range(len(direction)):
        direction[i] *= np.float32(direction[i] * steepest[i] < 0)


# A line search is given the start and every try so far. It returns the length to try next,
# or None to accept the last.


def _halving(probes: list[_Probe]) -> float | None:
    start, end = probes[0], probes[-1]
    return None if end.loss <= start.loss + SUFFICIENT_DECREASE * end.promise else end.length / 2


def _wolfe(probes: list[_Probe]) -> float | None:
    start, end = probes[0], probes[-1]
    return _halving(probes) or (end.length * 2.1 if end.slope < _FLATTER * start.slope else None)


def _strong_wolfe(probes: list[_Probe]) -> float | None:
    start, end = probes[0], probes[-1]
    return _wolfe(probes) or (end.length / 2 if end.slope > -_FLATTER * start.slope else None)


def _more_thuente(probes: list[_Probe]) -> float | None:
    """The choices of Moré and Thuente (1994), in the cases that a convex loss can meet."""
    if _strong_wolfe(probes) is None:
        return None
    *earlier, end = probes
    best = min(earlier, key=lambda probe: probe.loss)
    span, rise = end.length - best.length, end.loss - best.loss
    bend = best.slope + end.slope - 3 * rise / span if span else math.nan
    # Rounding, or a loss that overflowed, can leave no curve to go by.
    if not (
        span * (end.slope - best.slope) > 0 and 0 < bend**2 - best.slope * end.slope < math.inf
    ):
        return end.length * 5 if rise < 0 and end.slope < 0 else (best.length + end.length) / 2
    root = math.copysign(math.sqrt(bend**2 - best.slope * end.slope), span)
    # The minima of three curves through the two probes, as shares of the way from best to end.
    cubic = 1 - (end.slope + root - bend) / (end.slope - best.slope + 2 * root)
    secant = best.slope / (best.slope - end.slope)
    if rise > 0:
        parabola = best.slope * span / (2 * (best.slope * span - rise))
        share = cubic if cubic < parabola else (cubic + parabola) / 2
    elif best.slope * end.slope < 0:
        share = min(cubic, secant)
    else:
        share = min(max(cubic, secant), 5)
    return best.length + share * span


_LINE_SEARCHES = {
    "MoreThuente": _more_thuente,
    "Backtracking": _wolfe,
    "StrongBacktracking": _strong_wolfe,
}
