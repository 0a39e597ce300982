"""Numbering tuples of integers: the values that a template takes."""

from __future__ import annotations

import numpy as np

from ..arrays import Ints
from ..jit import inline, kernel


def distinct_rows(rows: Ints) -> Ints:
    """The rows without a negative entry, once each, in order of appearance."""
    return rows[_fill(rows, _empty_slots(len(rows)))]


class KeyIndex:
    """A hash table over distinct rows."""

    def __init__(self, keys: Ints) -> None:
        self._keys, self._slots = keys, _empty_slots(len(keys))
        _fill(keys, self._slots)

    def numbers(self, rows: Ints, first: int) -> Ints:
        """Each row's place among the keys, counted from `first`; or -1."""
        return _find(self._keys, self._slots, rows, first)


def _empty_slots(count: int) -> Ints:
    return np.full(2 << count.bit_length(), -1, np.int32)


@inline
def _slot(keys: Ints, slots: Ints, rows: Ints, row: int) -> int:
    """Where the row is or belongs, by linear probing; -1 if it has a negative entry."""
    mixed, lowest = np.uint64(0), 0
    for part in range(rows.shape[1]):
        lowest = min(lowest, rows[row, part])
        mixed = (mixed + np.uint64(rows[row, part])) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    slot = int(np.int64(mixed >> np.uint64(1))) & (len(slots) - 1) if lowest == 0 else -1
    while slot >= 0 and slots[slot] >= 0:
        same = True
        for part in range(rows.shape[1]):
            same &= keys[slots[slot], part] == rows[row, part]
        if same:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _fill(rows: Ints, slots: Ints) -> Ints:
    firsts, count = np.empty(len(rows), np.int32), 0
    for row in range(len(rows)):
        slot = _slot(rows, slots, rows, row)
        if slot >= 0 and slots[slot] < 0:
            slots[slot] = firsts[count] = row
            count += 1
    return firsts[:count]


@kernel
def _find(keys: Ints, slots: Ints, rows: Ints, first: int) -> Ints:
    numbers = np.full(len(rows), -1, np.int32)
    for row in range(len(rows)):
        slot = _slot(keys, slots, rows, row)
        if slot >= 0 and slots[slot] >= 0:
            numbers[row] = first + slots[slot]
    return numbers
