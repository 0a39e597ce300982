"""L-BFGS whose first guess at the inverse Hessian is a diagonal that it refreshes as it goes."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from ...arrays import Doubles, Floats
from ...jit import inline, kernel
from ...simd import LANES, fma, load, splat, store, total
from .team import Team

_MEMORY = 12
# Vectors are worked on in stretches that stay in cache, whose dot products add in one order.
_STRETCH = 1024
# As in CRFsuite, progress is judged over this many iterations.
_PERIOD = 10
_REFRESH_EVERY = 10
_SUFFICIENT_DECREASE = 1e-4
_MAX_BACKTRACKS = 12


class Problem(Protocol):
    size: int

    def evaluate(self, parameters: Floats, gradient: Floats) -> float: ...

    def scaling(self) -> Floats: ...


class Minimum(NamedTuple):
    parameters: Floats
    loss: float
    iterations: int


def minimise(problem: Problem, max_iterations: int, tolerance: float, team: Team) -> Minimum:
    """Start at zero; stop once the loss falls by under `tolerance`, relatively, in a period."""
    stretches = -(-problem.size // _STRETCH)
    vectors = np.zeros((6, stretches * _STRETCH), np.float32)
    point, gradient, trial, trial_gradient, direction, diagonal = vectors
    history = _History(stretches, team)
    losses = [problem.evaluate(point, gradient)]
    for iteration in range(max_iterations):
        if iteration < _REFRESH_EVERY or iteration % _REFRESH_EVERY == 0:
            diagonal[: problem.size] = problem.scaling()
        slope = history.descend(gradient, diagonal, direction)
        found = _line_search(problem, point, direction, losses[-1], slope, trial, trial_gradient)
        if found is None:
            if history.forget():
                continue
            break
        history.remember(point, trial, gradient, trial_gradient, diagonal)
        point, trial, gradient, trial_gradient = trial, point, trial_gradient, gradient
        losses.append(found)
        if len(losses) > _PERIOD and losses[-1 - _PERIOD] - found < tolerance * max(found, 1.0):
            break
    return Minimum(point[: problem.size].copy(), losses[-1], len(losses) - 1)


def _line_search(
    problem: Problem,
    point: Floats,
    direction: Floats,
    loss: float,
    slope: float,
    trial: Floats,
    gradient: Floats,
) -> float | None:
    """Backtrack along a parabola. On a convex loss, any decrease also gives a usable pair."""
    if not slope < 0:
        return None
    # The loss is not negative, so a step that promises far more than all of it is too long.
    step = min(1.0, 2 * loss / -slope)
    for _ in range(_MAX_BACKTRACKS):
        _advance(point, np.float32(step), direction, trial)
        reached = problem.evaluate(trial, gradient)
        if reached < loss + _SUFFICIENT_DECREASE * step * slope:
            return reached
        excess = reached - loss - step * slope
        best = -slope * step / (2 * excess) if math.isfinite(excess) and excess > 0 else 0.0
        step *= min(0.5, max(0.1, best))
    return None


class _History:
    """The two-loop recursion, rearranged so that each stored vector is read from memory rarely.

    With steps s, changes of gradient y, and diagonal D:
        a_i = (s_i·g - Σ_{j newer} a_j s_i·y_j) / s_i·y_i        r = D (g - Σ a_j y_j)
        c_i = a_i - (y_i·r + Σ_{j older} c_j s_j·y_i) / s_i·y_i  direction = -(r + Σ c_j s_j)
    """

    def __init__(self, stretches: int, team: Team) -> None:
        self._stretches, self._team = stretches, team
        self._steps, self._changes = np.zeros((2, stretches, _MEMORY, _STRETCH), np.float32)
        self._dots = np.zeros((stretches, 2 * _MEMORY + 1))
        self._products = np.zeros((_MEMORY, _MEMORY))
        self._along_gradient = np.zeros(_MEMORY)
        self._slots: list[int] = []
        self._scale = 1.0

    def forget(self) -> bool:
        """Whether there was anything to forget."""
        had, self._slots = bool(self._slots), []
        return had

    def remember(
        self, old: Floats, new: Floats, old_gradient: Floats, gradient: Floats, diagonal: Floats
    ) -> None:
        unused = [slot for slot in range(_MEMORY) if slot not in self._slots]
        slot = unused[0] if unused else self._slots.pop(0)
        vectors = (old, new, old_gradient, gradient, diagonal)
        self._team.share(
            lambda a, b: _record(a, b, slot, *vectors, self._steps, self._changes, self._dots),
            self._stretches,
        )
        dots = self._dots.sum(axis=0)
        self._along_gradient, self._products[:, slot] = dots[:_MEMORY], dots[_MEMORY:-1]
        if self._products[slot, slot] > 0 and dots[-1] > 0:
            self._slots.append(slot)
            self._scale = self._products[slot, slot] / dots[-1]

    def descend(self, gradient: Floats, diagonal: Floats, direction: Floats) -> float:
        """Write the search direction, and return the slope of the loss along it."""
        a, c, products = np.zeros(_MEMORY), np.zeros(_MEMORY), self._products
        for i in reversed(self._slots):
            a[i] = (self._along_gradient[i] - products[i] @ a) / products[i, i]
        first = (a, self._scale, gradient, diagonal, self._changes, direction, self._dots)
        self._team.share(lambda lo, hi: _first_loop(lo, hi, *first), self._stretches)
        dots = self._dots.sum(axis=0)
        for i in self._slots:
            c[i] = a[i] - (dots[i] + c @ products[:, i]) / products[i, i]
        self._team.share(
            lambda lo, hi: _second_loop(lo, hi, c, self._steps, direction), self._stretches
        )
        return -float(dots[-1] + c @ self._along_gradient)


@inline
def _dot(a: Floats, a_start: int, b: Floats, b_start: int) -> float:
    even, odd = splat(0.0), splat(0.0)
    for i in range(0, _STRETCH, 2 * LANES):
        even = fma(load(a, a_start + i), load(b, b_start + i), even)
        odd = fma(load(a, a_start + i + LANES), load(b, b_start + i + LANES), odd)
    return float(total(even + odd))


@kernel
def _advance(point: Floats, step: np.float32, direction: Floats, out: Floats) -> None:
    for i in range(0, len(point), LANES):
        store(out, i, fma(splat(step), load(direction, i), load(point, i)))


@kernel
def _record(
    first: int,
    end: int,
    slot: int,
    old: Floats,
    new: Floats,
    old_gradient: Floats,
    gradient: Floats,
    diagonal: Floats,
    steps: Floats,
    changes: Floats,
    dots: Doubles,
) -> None:
    """Store s and y in `slot`; a stretch's dots are every s·g, every s·y, and y·Dy."""
    for stretch in range(first, end):
        at, stored = stretch * _STRETCH, (stretch * _MEMORY + slot) * _STRETCH
        weighted = splat(0.0)
        for i in range(0, _STRETCH, LANES):
            change = load(gradient, at + i) - load(old_gradient, at + i)
            store(steps, stored + i, load(new, at + i) - load(old, at + i))
            store(changes, stored + i, change)
            weighted = fma(change * load(diagonal, at + i), change, weighted)
        dots[stretch, -1] = total(weighted)
        for other in range(_MEMORY):
            step = (stretch * _MEMORY + other) * _STRETCH
            dots[stretch, other] = _dot(steps, step, gradient, at)
            dots[stretch, _MEMORY + other] = _dot(steps, step, changes, stored)


@kernel
def _first_loop(
    first: int,
    end: int,
    a: Doubles,
    scale: float,
    gradient: Floats,
    diagonal: Floats,
    changes: Floats,
    r: Floats,
    dots: Doubles,
) -> None:
    """Write r; a stretch's dots are every y·r, and last g·r."""
    weights = (-a).astype(np.float32)
    for stretch in range(first, end):
        at, stored = stretch * _STRETCH, stretch * _MEMORY * _STRETCH
        for i in range(0, _STRETCH, LANES):
            q = load(gradient, at + i)
            for slot in range(_MEMORY):
                q = fma(splat(weights[slot]), load(changes, stored + slot * _STRETCH + i), q)
            store(r, at + i, q * load(diagonal, at + i) * splat(scale))
        for slot in range(_MEMORY):
            dots[stretch, slot] = _dot(changes, stored + slot * _STRETCH, r, at)
        dots[stretch, -1] = _dot(gradient, at, r, at)


@kernel
def _second_loop(first: int, end: int, c: Doubles, steps: Floats, r: Floats) -> None:
    weights = c.astype(np.float32)
    for stretch in range(first, end):
        at, stored = stretch * _STRETCH, stretch * _MEMORY * _STRETCH
        for i in range(0, _STRETCH, LANES):
            row = load(r, at + i)
            for slot in range(_MEMORY):
                row = fma(splat(weights[slot]), load(steps, stored + slot * _STRETCH + i), row)
            store(r, at + i, splat(0.0) - row)
