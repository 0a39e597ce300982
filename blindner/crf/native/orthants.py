"""An L1 penalty as OWL-QN treats it (Andrew and Gao, 2007).

Σ c·|w| is smooth while no weight changes its sign. So a step follows the steepest one-sided
slope, and a weight that would cross zero stops there.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Floats
from ...jit import kernel
from ...simd import LANES, fma, larger, load, splat, store, total
from .history import STRETCH, zero_vectors


class Smooth:
    """No L1 penalty: every step goes where it is aimed."""

    def steepest(self, point: Floats, gradient: Floats) -> Floats:
        return gradient

    def movable(self, point: Floats, diagonal: Floats) -> Floats:
        return diagonal

    def advance(
        self, point: Floats, step: float, direction: Floats, slope: float, out: Floats
    ) -> tuple[float, float]:
        """Write the point reached. Return the change that the slope promises, and the penalty."""
        _advance(point, np.float32(step), direction, out)
        return step * slope, 0.0


class Orthants(Smooth):
    """`penalties` has each parameter's c."""

    def __init__(self, penalties: Floats) -> None:
        vectors: list[Floats] = list(zero_vectors(3, len(penalties)))
        self._penalties, self._steepest, self._diagonal = vectors
        self._penalties[: len(penalties)] = penalties

    def steepest(self, point: Floats, gradient: Floats) -> Floats:
        """The pseudo-gradient, which the other methods go by until the next call."""
        _pseudo_gradient(point, gradient, self._penalties, self._steepest)
        return self._steepest

    def movable(self, point: Floats, diagonal: Floats) -> Floats:
        """The diagonal, with zeros for the weights that the penalty holds at zero."""
        _mask(point, self._steepest, diagonal, self._diagonal)
        return self._diagonal

    def advance(
        self, point: Floats, step: float, direction: Floats, slope: float, out: Floats
    ) -> tuple[float, float]:
        _advance_inside(point, np.float32(step), direction, self._steepest, out)
        return _promise_and_penalty(point, out, self._steepest, self._penalties)


@kernel
def _advance(point: Floats, step: np.float32, direction: Floats, out: Floats) -> None:
    for i in range(0, len(point), LANES):
        store(out, i, fma(splat(step), load(direction, i), load(point, i)))


@kernel
def _pseudo_gradient(point: Floats, gradient: Floats, penalties: Floats, out: Floats) -> None:
    zero = np.float32(0)
    for i in range(len(point)):
        above, below = gradient[i] + penalties[i], gradient[i] - penalties[i]
        left = above if point[i] > 0 else below
        right = below if point[i] < 0 else above
        out[i] = (left if left > 0 else zero) + (right if right < 0 else zero)


@kernel
def _mask(point: Floats, steepest: Floats, diagonal: Floats, out: Floats) -> None:
    for i in range(len(point)):
        out[i] = diagonal[i] * np.float32((point[i] != 0) | (steepest[i] != 0))


@kernel
def _advance_inside(
    point: Floats, step: np.float32, direction: Floats, steepest: Floats, out: Floats
) -> None:
    for i in range(len(point)):
        old, downhill, new = point[i], -steepest[i], point[i] + step * direction[i]
        side = old if old != 0 else downhill
        out[i] = new if ((new > 0) & (side > 0)) | ((new < 0) & (side < 0)) else np.float32(0)


@kernel
def _promise_and_penalty(
    old: Floats, new: Floats, steepest: Floats, penalties: Floats
) -> tuple[float, float]:
    promise, penalty = 0.0, 0.0
    for first in range(0, len(old), STRETCH):
        promised, paid = splat(0.0), splat(0.0)
        for i in range(first, first + STRETCH, LANES):
            weights = load(new, i)
            promised = fma(weights - load(old, i), load(steepest, i), promised)
            paid = fma(larger(weights, splat(0.0) - weights), load(penalties, i), paid)
        promise, penalty = promise + total(promised), penalty + total(paid)
    return promise, penalty
