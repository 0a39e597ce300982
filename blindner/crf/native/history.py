"""L-BFGS's memory of recent steps, and the search direction that follows from it."""

from __future__ import annotations

import numpy as np

from ...arrays import Doubles, Floats
from ...jit import inline, kernel
from ...simd import LANES, fma, load, splat, store, total
from .team import Team

#: Vectors are worked on in stretches that stay in cache, whose dot products add in one order.
STRETCH = 1024


def zero_vectors(count: int, size: int) -> Floats:
    """Vectors of `size` parameters, padded to whole stretches."""
    return np.zeros((count, -(-size // STRETCH) * STRETCH), np.float32)


class History:
    """The two-loop recursion, rearranged so that each stored vector is read from memory rarely.

    With steps s, changes of gradient y, and diagonal D:
        a_i = (s_i·g - Σ_{j newer} a_j s_i·y_j) / s_i·y_i        r = D (g - Σ a_j y_j)
        c_i = a_i - (y_i·r + Σ_{j older} c_j s_j·y_i) / s_i·y_i  direction = -(r + Σ c_j s_j)
    """

    def __init__(self, size: int, memory: int, team: Team) -> None:
        stretches = -(-size // STRETCH)
        self._stretches, self._memory, self._team = stretches, memory, team
        self._steps, self._changes = np.zeros((2, stretches, memory, STRETCH), np.float32)
        self._dots = np.zeros((stretches, 2 * memory + 1))
        self._products = np.zeros((memory, memory))
        self._along_gradient = np.zeros(memory)
        self._slots: list[int] = []
        self._scale = 1.0

    def forget(self) -> bool:
        """Whether there was anything to forget."""
        had, self._slots = bool(self._slots), []
        return had

    def remember(
        self,
        old: Floats,
        new: Floats,
        old_gradient: Floats,
        gradient: Floats,
        steepest: Floats,
        diagonal: Floats,
    ) -> None:
        """`steepest` is the g of the next direction: the gradient, with any L1 penalty's."""
        unused = [slot for slot in range(self._memory) if slot not in self._slots]
        slot = unused[0] if unused else self._slots.pop(0)
        vectors = (old, new, old_gradient, gradient, steepest, diagonal)
        self._team.share(
            lambda a, b: _record(a, b, slot, *vectors, self._steps, self._changes, self._dots),
            self._stretches,
        )
        dots = self._dots.sum(axis=0)
        self._along_gradient, self._products[:, slot] = np.split(dots[:-1], 2)
        if self._products[slot, slot] > 0 and dots[-1] > 0:
            self._slots.append(slot)
            self._scale = self._products[slot, slot] / dots[-1]

    def descend(self, gradient: Floats, diagonal: Floats, direction: Floats) -> float:
        """Write the search direction, and return the slope of the loss along it."""
        a, c, products = np.zeros(self._memory), np.zeros(self._memory), self._products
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
    for i in range(0, STRETCH, 2 * LANES):
        even = fma(load(a, a_start + i), load(b, b_start + i), even)
        odd = fma(load(a, a_start + i + LANES), load(b, b_start + i + LANES), odd)
    return float(total(even + odd))


@kernel
def _record(
    first: int,
    end: int,
    slot: int,
    old: Floats,
    new: Floats,
    old_gradient: Floats,
    gradient: Floats,
    steepest: Floats,
    diagonal: Floats,
    steps: Floats,
    changes: Floats,
    dots: Doubles,
) -> None:
    """Store s and y in `slot`; a stretch's dots are every s·g, every s·y, and y·Dy."""
    memory = steps.shape[1]
    for stretch in range(first, end):
        at, stored = stretch * STRETCH, (stretch * memory + slot) * STRETCH
        weighted = splat(0.0)
        for i in range(0, STRETCH, LANES):
            change = load(gradient, at + i) - load(old_gradient, at + i)
            store(steps, stored + i, load(new, at + i) - load(old, at + i))
            store(changes, stored + i, change)
            weighted = fma(change * load(diagonal, at + i), change, weighted)
        dots[stretch, -1] = total(weighted)
        for other in range(memory):
            step = (stretch * memory + other) * STRETCH
            dots[stretch, other] = _dot(steps, step, steepest, at)
            dots[stretch, memory + other] = _dot(steps, step, changes, stored)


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
    weights, memory = (-a).astype(np.float32), len(a)
    for stretch in range(first, end):
        at, stored = stretch * STRETCH, stretch * memory * STRETCH
        for i in range(0, STRETCH, LANES):
            q = load(gradient, at + i)
            for slot in range(memory):
                q = fma(splat(weights[slot]), load(changes, stored + slot * STRETCH + i), q)
            store(r, at + i, q * load(diagonal, at + i) * splat(scale))
        for slot in range(memory):
            dots[stretch, slot] = _dot(changes, stored + slot * STRETCH, r, at)
        dots[stretch, -1] = _dot(gradient, at, r, at)


@kernel
def _second_loop(first: int, end: int, c: Doubles, steps: Floats, r: Floats) -> None:
    weights, memory = c.astype(np.float32), len(c)
    for stretch in range(first, end):
        at, stored = stretch * STRETCH, stretch * memory * STRETCH
        for i in range(0, STRETCH, LANES):
            row = load(r, at + i)
            for slot in range(memory):
                row = fma(splat(weights[slot]), load(steps, stored + slot * STRETCH + i), row)
            store(r, at + i, splat(0.0) - row)
