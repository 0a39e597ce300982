"""The scores that a token lends to those around it.

A block has a row for each word, or for each value of a column. The row holds, side by side, the
scores that it adds to a token that sees it at each of some offsets.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Floats, Ints, Longs, require
from ..crf.dense import add_product
from ..jit import lean_kernel
from ..simd import LANES, load, store
from .encoder import EDGE, EncodedTemplate
from .lookups import Lookups, Use, hashes_of

#: A template, and the number of its first attribute.
Numbered: TypeAlias = tuple[EncodedTemplate, int]


class BlockScores:
    """Scores templates that each read one token, though perhaps several of its attributes."""

    def __init__(
        self, templates: Sequence[Numbered], vocabularies: Mapping[str, list[str]], weights: Floats
    ) -> None:
        offsets = sorted({offset for encoded, _ in templates for offset in _offsets(encoded)})
        self._offsets, self._width = np.array(offsets, np.int64), len(offsets) * weights.shape[1]
        uses = []
        # For each vector, dimensions × offsets × labels.
        merged: dict[str, Any] = defaultdict(float)
        for encoded, first in templates:
            name, (count, parts) = encoded.template.attributes[0], encoded.keys.shape
            for target in map(offsets.index, _offsets(encoded)):
                if name in vocabularies:
                    uses.append(Use(encoded, first, [0] * parts, target))
                else:
                    placed = np.zeros((count, len(offsets), weights.shape[1]), np.float32)
                    placed[:, target] = weights[first : first + count]
                    merged[name] += placed.reshape(count, self._width)
        self._lookups, self._merged = Lookups(uses, vocabularies, weights), dict(merged)
        self._nothing = self._edge = np.zeros((1, self._width), np.float32)
        if uses:
            self._edge = self._of_categories(dict.fromkeys(self._lookups.attributes, (EDGE,)), 1)

    def block(self, values: Mapping[str, Any], count: int) -> Floats:
        """`values` has `count` categories or vectors for each attribute."""
        block = self._of_categories(values, count)
        for name, merged in self._merged.items():
            require(values[name].shape == (count, len(merged)), "vector size")
            add_product(np.ascontiguousarray(values[name], np.float32), merged, block)
        return block

    def _of_categories(self, values: Mapping[str, Any], count: int) -> Floats:
        block = np.zeros((count, self._width), np.float32)
        if names := self._lookups.attributes:
            hashes = hashes_of(chain.from_iterable(map(values.__getitem__, names)))
            self._lookups.add(
                hashes.reshape(len(names), count), np.array([0, count], np.int64), block
            )
        return block

    def spread(
        self, block: Floats, rows: Ints, starts: Longs, scores: Floats, has_edge: bool = True
    ) -> None:
        """Token t has block[rows[t]], or nothing for -1. Only a category has an edge value."""
        require(len(rows) == len(scores), "column")
        edge = self._edge if has_edge else self._nothing
        _spread(block, edge, rows, self._offsets, starts, scores)


def _offsets(encoded: EncodedTemplate) -> list[int]:
    return [encoded.template.parts[0][1] + shift for shift in encoded.template.shifts]


@lean_kernel
def _spread(
    block: Floats, edge: Floats, rows: Ints, offsets: Longs, starts: Longs, scores: Floats
) -> None:
    width = scores.shape[1]
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for t in range(first, end):
            for lanes in range(0, width, LANES):
                total = load(scores, t * width + lanes)
                for k in range(len(offsets)):
                    at = t + offsets[k]
                    if not first <= at < end:
                        total = total + load(edge, k * width + lanes)
                    elif rows[at] >= 0:
                        total = total + load(block, rows[at] * block.shape[1] + k * width + lanes)
                store(scores, t * width + lanes, total)
