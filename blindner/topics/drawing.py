"""Drawing one of many weights, eight at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..jit import inline
from ..simd import (
    LANES,
    count_at_most,
    load,
    running_total,
    splat,
    splat_total,
    tally_at_most,
    tally_in,
)

_MOST_UNROLLED = 128


def eights_of(topics: int) -> tuple[int, ...]:
    """A tuple's length is part of its type, so a kernel that takes this is compiled for its width.

    That saves a fifth of a draw's time. For many topics it would save little, and is empty.
    """
    return tuple(range(0, topics, LANES)) if topics <= _MOST_UNROLLED else ()


@inline
def choose(sums: Floats, width: int, totals: Any, chances: tuple[np.float32, np.float32]) -> int:
    """An index drawn in proportion to its weight, given two uniform numbers in [0, 1).

    sums[k] is weight[k] + sums[k - LANES], and `totals` is its last eight. One number picks a
    lane and the other a place in every lane, so that neither waits for the other. About once in
    ten million, rounding gives an index past the last weight, and the caller keeps its old one.
    """
    lane = count_at_most(running_total(totals), splat(chances[0]) * splat_total(totals))
    lane = min(lane, LANES - 1)
    targets, passed = splat(chances[1]) * totals, splat(0.0)
    for k in range(0, width, LANES):
        passed = tally_at_most(passed, load(sums, k), targets)
    return int(tally_in(passed, lane) * LANES + lane)
