"""Lists of row numbers, and the sums of table rows that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Longs, starts_of
from ..jit import kernel
from ..simd import LANES, load, prefetch, splat, store

# How many entries ahead a row is asked for: about one trip to memory.
_LOOKAHEAD = 128


class Ragged(NamedTuple):
    """List i is items[starts[i]:starts[i + 1]]: a sparse matrix of ones, repeats adding up."""

    starts: Longs
    items: Ints

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def from_columns(cls, columns: Sequence[Ints], size: int) -> Ragged:
        """List i takes entry i of each column, unless that is negative."""
        grid = np.stack(columns) if columns else np.empty((0, size), np.int32)
        return cls(*_gather_columns(grid))

    @classmethod
    def concatenate(cls, parts: Sequence[Ragged]) -> Ragged:
        lengths = np.concatenate([np.empty(0, np.int64), *(np.diff(p.starts) for p in parts)])
        items = np.concatenate([np.empty(0, np.int32), *(p.items for p in parts)])
        return cls(starts_of(lengths), items)

    def renumbered(self, numbers: Ints) -> Ragged:
        """Each item replaced by its new number, or dropped where that is negative."""
        return Ragged(*_renumber(self.starts, self.items, numbers))

    def split(self, limit: int) -> tuple[Ragged, Ragged]:
        """The items below `limit`, and the others counted from it."""
        low = self.items < limit
        low_starts = starts_of(low)[self.starts]
        high = Ragged(self.starts - low_starts, self.items[~low] - np.int32(limit))
        return Ragged(low_starts, self.items[low]), high

    def transposed(self, size: int) -> Ragged:
        """For each of `size` items, the lists that hold it."""
        return Ragged(*_transpose(self.starts, self.items, size))


class Holders(NamedTuple):
    """For each item that some lists hold, those lists: a transpose without its empty rows."""

    items: Ints
    lists: Ragged

    @classmethod
    def of(cls, ragged: Ragged, first: int, end: int, size: int, offset: int) -> Holders:
        """Among lists `first` to `end`, whose numbers are shifted by `offset`."""
        starts = ragged.starts[first : end + 1]
        lists = Ragged(starts - starts[0], ragged.items[starts[0] : starts[-1]]).transposed(size)
        lists.items[:] += first + offset
        held = np.flatnonzero(np.diff(lists.starts)).astype(np.int32)
        return cls(held, Ragged(np.append(lists.starts[held], len(lists.items)), lists.items))


@kernel
def _gather_columns(grid: Ints) -> tuple[Longs, Ints]:
    starts = np.zeros(grid.shape[1] + 1, np.int64)
    items = np.empty(grid.size + 1, np.int32)
    used = 0
    for i in range(grid.shape[1]):
        for column in range(grid.shape[0]):
            items[used] = grid[column, i]
            used += grid[column, i] >= 0
        starts[i + 1] = used
    return starts, items[:used]


@kernel
def _renumber(starts: Longs, items: Ints, numbers: Ints) -> tuple[Longs, Ints]:
    new_starts = np.zeros(len(starts), np.int64)
    new_items = np.empty(len(items) + 1, np.int32)
    used = 0
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            new_items[used] = numbers[items[j]]
            used += numbers[items[j]] >= 0
        new_starts[i + 1] = used
    return new_starts, new_items[:used]


@kernel
def _transpose(starts: Longs, items: Ints, size: int) -> tuple[Longs, Ints]:
    free = np.zeros(size + 2, np.int64)
    for item in items:
        free[item + 2] += 1
    for i in range(size):
        free[i + 2] += free[i + 1]
    holders = np.empty(len(items), np.int32)
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            holders[free[items[j] + 1]] = i
            free[items[j] + 1] += 1
    return free[:-1], holders


@kernel
def sum_rows(starts: Longs, items: Ints, table: Floats, out: Floats) -> None:
    """out[i] = Σ table[item] over list i. `starts` may be a slice of a Ragged's."""
    width, one = table.shape[1], np.uint64(1)
    for i in range(len(starts) - 1):
        for lanes in range(0, width, LANES):
            even, odd = splat(0.0), splat(0.0)
            at, end = np.uint64(starts[i]), np.uint64(starts[i + 1])
            ahead = np.uint64(_LOOKAHEAD if starts[i + 1] + _LOOKAHEAD < len(items) else 0)
            while at + one < end:
                prefetch(table, items[at + ahead] * width + lanes)
                prefetch(table, items[at + ahead + one] * width + lanes)
                even = even + load(table, items[at] * width + lanes)
                odd = odd + load(table, items[at + one] * width + lanes)
                at += one + one
            if at < end:
                prefetch(table, items[at + ahead] * width + lanes)
                even = even + load(table, items[at] * width + lanes)
            store(out, i * width + lanes, even + odd)


@kernel
def add_rows(targets: Ints, starts: Longs, items: Ints, table: Floats) -> None:
    """table[targets[i]] += Σ table[item] over list i."""
    width, one = table.shape[1], np.uint64(1)
    for i in range(len(targets)):
        for lanes in range(0, width, LANES):
            # The loop of sum_rows. As a shared inline function, it runs at half the speed.
            even, odd = load(table, targets[i] * width + lanes), splat(0.0)
            at, end = np.uint64(starts[i]), np.uint64(starts[i + 1])
            while at + one < end:
                even = even + load(table, items[at] * width + lanes)
                odd = odd + load(table, items[at + one] * width + lanes)
                at += one + one
            if at < end:
                even = even + load(table, items[at] * width + lanes)
            store(table, targets[i] * width + lanes, even + odd)
