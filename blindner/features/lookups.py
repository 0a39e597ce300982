"""Adding up the weights of categorical templates, straight from their attributes' values.

A value is known by its 64-bit hash, and a conjunction by a mix of its values' hashes. That takes
one trip to memory where a dict of strings takes four. About one look-up in 10^18 is mistaken.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Longs
from ..jit import lean_kernel
from ..simd import LANES, load, prefetch, store
from .encoder import EDGE, EncodedTemplate

Hashes: TypeAlias = NDArray[np.uint64]

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HIGH_HALF = np.uint64(32)
_EMPTY = np.uint64(2**64 - 1)


def hashes_of(values: Iterable[str | None]) -> Hashes:
    """They hold within one process only."""
    return np.fromiter(map(hash, values), np.int64).view(np.uint64)


class Use(NamedTuple):
    """A template whose attributes are numbered from `first`, with its parts read at `offsets`.

    Its weights are added to the token's scores number `target`.
    """

    encoded: EncodedTemplate
    first: int
    offsets: Sequence[int]
    target: int = 0


class Lookups:
    """Each template has a stretch of one table, whose rows are a key and its attribute."""

    def __init__(
        self, uses: Sequence[Use], vocabularies: Mapping[str, list[str]], weights: Floats
    ) -> None:
        #: What a text must give the hashes of, in this order.
        self.attributes = list(
            dict.fromkeys(n for u in uses for n in u.encoded.template.attributes)
        )
        hashed = {name: hashes_of(vocabularies[name]) for name in self.attributes}
        templates = {use.first: use.encoded for use in uses}
        sizes = {first: 1 << (len(t.keys) * 3 // 2).bit_length() for first, t in templates.items()}
        table, places, used = np.full((sum(sizes.values()), 2), _EMPTY), {}, 0
        for first, encoded in templates.items():
            keys = np.zeros(len(encoded.keys), np.uint64)
            for name, codes in zip(encoded.template.attributes, encoded.keys.T, strict=True):
                keys = keys * _MIX + hashed[name][codes]
            _insert(keys, first, table[used : used + sizes[first]])
            places[first], used = used, used + sizes[first]

        # A step is a stretch's start and mask, a target, and its parts' end among `parts`.
        steps: list[tuple[int, int, int, int]] = []
        parts: list[tuple[int, int]] = []
        for encoded, first, offsets, target in uses:
            parts += zip(
                map(self.attributes.index, encoded.template.attributes), offsets, strict=True
            )
            steps.append((places[first], sizes[first] - 1, target, len(parts)))
        plan = np.array(steps, np.int64).reshape(-1, 4), np.array(parts, np.int64).reshape(-1, 2)
        self._fixed = *plan, table, weights, hashes_of([EDGE])

    def add(self, hashes: Hashes, sentence_starts: Longs, scores: Floats) -> None:
        """`hashes` is attributes × tokens. A row of `scores` has its targets side by side."""
        found = np.empty((len(self._fixed[0]), 2), np.uint64)
        _add(*self._fixed, hashes, sentence_starts, found, scores)


@lean_kernel
def _insert(keys: Hashes, first: int, table: Hashes) -> None:
    mask = len(table) - 1
    for number in range(len(keys)):
        slot = np.int64(keys[number] >> _HIGH_HALF) & mask
        while table[slot, 1] != _EMPTY:
            slot = (slot + 1) & mask
        table[slot, 0], table[slot, 1] = keys[number], first + number


@lean_kernel
def _add(
    steps: Longs,
    parts: Longs,
    table: Hashes,
    weights: Floats,
    edge: Hashes,
    hashes: Hashes,
    starts: Longs,
    found: Hashes,
    scores: Floats,
) -> None:
    # Three passes over a token's steps, so that each asks for what the next reads from memory.
    width = weights.shape[1]
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for t in range(first, end):
            part = 0
            for step in range(len(steps)):
                key = np.uint64(0)
                while part < steps[step, 3]:
                    at = t + parts[part, 1]
                    key = key * _MIX + (
                        hashes[parts[part, 0], at] if first <= at < end else edge[0]
                    )
                    part += 1
                found[step, 0] = key
                prefetch(
                    table, 2 * (steps[step, 0] + (np.int64(key >> _HIGH_HALF) & steps[step, 1]))
                )
            for step in range(len(steps)):
                place, mask, key = steps[step, 0], steps[step, 1], found[step, 0]
                slot = np.int64(key >> _HIGH_HALF) & mask
                while table[place + slot, 0] != key and table[place + slot, 1] != _EMPTY:
                    slot = (slot + 1) & mask
                found[step, 1] = table[place + slot, 1]
                prefetch(weights, np.int64(found[step, 1]) * width)
            for step in range(len(steps)):
                if found[step, 1] != _EMPTY:
                    row, to = np.int64(found[step, 1]), t * scores.shape[1] + steps[step, 2] * width
                    for lanes in range(0, width, LANES):
                        added = load(weights, row * width + lanes)
                        store(scores, to + lanes, load(scores, to + lanes) + added)
