"""Drawing one of many weights, eight at a time."""

from __future__ import annotations

from typing import Any

from ..arrays import Floats
from ..jit import inline
from ..simd import LANES, at_most, count_at_most, lane, load, running_total, shifted, splat


@inline
def choose(sums: Floats, totals: Any, chance: float) -> int:
    """An index drawn in proportion to its weight, for `chance` uniform in [0, 1).

    sums[k] is weight[k] + sums[k - LANES], and `totals` is its last eight. First a lane is
    drawn, then a place in it. About once in ten million, rounding gives an index past the
    last positive weight, and the caller keeps its old value.
    """
    upto = running_total(totals)
    target = splat(chance) * splat(lane(upto, LANES - 1))
    chosen = min(count_at_most(upto, target), LANES - 1)
    rest = target - shifted(upto)
    passed = splat(0.0)
    for k in range(0, len(sums), LANES):
        passed = passed + at_most(load(sums, k), rest)
    return int(int(lane(passed, chosen)) * LANES + chosen)
