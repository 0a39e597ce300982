"""Making a design smaller without changing its optimum.

Attributes that occur on exactly the same tokens act only through the sum s of their weights.
Under the penalty Σ w_i² / v_i, the best split is w_i = s · v_i / Σv, which costs s² / Σv.
So one attribute with the summed variance stands for them all. Twins of equal variance share
s equally under an L1 penalty too, which is then the same on s as on each.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Doubles, Floats, Ints, Longs, starts_of
from ...jit import kernel
from ..design import Dense, Design
from ..ragged import Ragged


class Merged(NamedTuple):
    design: Design
    variances: Doubles
    kept: Bools
    merged_into: Ints
    shares: Floats

    def spread(self, state: Floats) -> Floats:
        """The original attributes' weights."""
        return state[self.merged_into] * self.shares[:, None]


def merge_twins(design: Design, variances: Doubles, kinds: NDArray[np.uint64]) -> Merged:
    """Attributes of different `kinds` stay apart."""
    signatures = _signatures(design) + kinds
    _, first, group = np.unique(signatures, return_index=True, return_inverse=True)
    kept = np.zeros(design.attribute_count, bool)
    kept[first] = True
    numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    merged_into = numbers[first][group]
    summed = np.bincount(merged_into, variances, len(first)).astype(np.float64)
    shares = (variances / summed[merged_into]).astype(np.float32)
    return Merged(_renumbered(design, numbers, len(first)), summed, kept, merged_into, shares)


def _signatures(design: Design) -> NDArray[np.uint64]:
    """For each attribute, the sum of a random 64-bit number over its tokens."""
    random = np.random.default_rng(0)
    rows = np.zeros(design.row_count, np.uint64)
    _add_to_items(*design.tokens, random.integers(2**64, size=design.tokens.size, dtype="u8"), rows)
    _add_to_items(*design.bundles, rows[design.attribute_count :], rows)
    for block in design.dense:
        rows[block.attributes] = random.integers(2**64, size=block.values.shape[1], dtype="u8")
    return rows[: design.attribute_count]


@kernel
def _add_to_items(
    starts: Longs, items: Ints, values: NDArray[np.uint64], sums: NDArray[np.uint64]
) -> None:
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            sums[items[j]] += values[i]


def _renumbered(design: Design, numbers: Ints, count: int) -> Design:
    """Drop the merged attributes, then every bundle that is left with one attribute or none."""
    bundles = design.bundles.renumbered(numbers)
    sizes = np.diff(bundles.starts)
    needed = sizes > 1
    for block in design.dense:
        needed[block.bundles] = True
    place = np.cumsum(needed) - 1
    rows = np.where(needed, count + place, -1).astype(np.int32)
    lone = ~needed & (sizes == 1)
    rows[lone] = bundles.items[bundles.starts[:-1][lone]]
    return Design(
        design.tokens.renumbered(np.concatenate((numbers, rows))),
        Ragged(starts_of(sizes[needed]), bundles.items[np.repeat(needed, sizes)]),
        count,
        design.sentence_starts,
        tuple(
            Dense(b.values, int(numbers[b.attribute]), int(place[b.bundle])) for b in design.dense
        ),
    )
