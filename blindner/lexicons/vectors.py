"""A compact table of word vectors. All of it is fitted on the table, and none on a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Longs, require, within
from ..jit import lean_kernel
from .pieces import PieceCutter, unknown_pieces, word_prefix
from .raw import RawVectors, has_common_words_first

# The projection and the clusters are fitted on this many rows.
_SAMPLE = 50_000
_ROWS_AT_ONCE = 20_000
# A byte spans this many standard deviations of a dimension on either side of zero.
_RANGE = 5.0

#: Which order follows frequency: that of the rows, that of the words, or neither.
Ranking = Literal["rows", "words", "none"]


@dataclass(frozen=True)
class WordVectors:
    """Principal components in order, a byte each: codes · steps has a mean square length of one.

    A word has the mean of its pieces' rows. With a tokenizer, piece i has row i. Without one,
    words[i] is piece i, and has rows[i], which other spellings may share.
    """

    codes: NDArray[np.int8]
    steps: Floats
    words: list[str]
    rows: Ints
    tokenizer: str | None
    ranking: Ranking = "rows"
    word_prefix: str = " "
    unknown_pieces: tuple[int, ...] = ()
    origin: str = ""

    def __post_init__(self) -> None:
        require(self.codes.ndim == 2 and self.codes.shape[1:] == self.steps.shape, "vectors")
        require(self.codes.size and np.isfinite(self.steps).all(), "vectors")
        require(self.rows.shape == (len(self.words),), "vector rows")
        require(within(self.rows, 0, len(self.codes)), "vector rows")

    @classmethod
    def fit(cls, raw: RawVectors, dimensions: int) -> WordVectors:
        ranking: Ranking = "rows"
        prefix, unknown = " ", tuple[int, ...]()
        if raw.tokenizer is None:
            ranking = "words" if has_common_words_first(raw.rows) else "none"
        else:
            prefix, unknown = word_prefix(raw.tokenizer), unknown_pieces(raw.tokenizer)
        codes, steps = _reduced(
            raw, _sample_of(len(raw.matrix), raw.tokenizer, ranking), dimensions
        )
        words, rows = list(raw.rows), np.fromiter(raw.rows.values(), np.int32, len(raw.rows))
        return cls(codes, steps, words, rows, raw.tokenizer, ranking, prefix, unknown, raw.origin)

    def sample(self) -> Floats:
        return self.codes[_sample_of(len(self.codes), self.tokenizer, self.ranking)] * self.steps

    @cached_property
    def _piece_of(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def _cutter(self) -> PieceCutter:
        return PieceCutter(str(self.tokenizer), self.word_prefix, self.unknown_pieces)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        """The pieces of each word exactly as it is written; none if the table lacks it."""
        if self.tokenizer is None:
            return [[] if piece is None else [piece] for piece in map(self._piece_of.get, words)]
        size = len(self.codes)
        return [
            ids if not ids or max(ids) < size else [i for i in ids if i < size]
            for ids in map(self._cutter.pieces, words)
        ]

    def rank(self, pieces: Sequence[int]) -> int | None:
        """About how many words are commoner than the one with these pieces, if that is known."""
        if len(pieces) != 1 or self.ranking == "none":
            return None
        return self.row(pieces[0]) if self.ranking == "rows" else pieces[0]

    def row(self, piece: int) -> int:
        return int(self.rows[piece]) if self.tokenizer is None else piece

    def look_up(self, words: Sequence[str], pieces: Sequence[list[int]]) -> Floats:
        """Each word's vector, given its pieces. One without any tries its other cases."""
        found = [
            ids or self.pieces([word.capitalize()])[0] or self.pieces([word.lower()])[0]
            for word, ids in zip(words, pieces, strict=True)
        ]
        rows = np.fromiter(chain.from_iterable(found), np.int32)
        if self.tokenizer is None:
            rows = self.rows[rows]
        vectors = np.zeros((len(found), len(self.steps)), np.float32)
        _means(self.codes, self.steps, rows, np.fromiter(map(len, found), np.int64), vectors)
        return vectors


@lean_kernel
def _means(codes: NDArray[np.int8], steps: Floats, rows: Ints, counts: Longs, out: Floats) -> None:
    """Word i has the next counts[i] of `rows`."""
    first = 0
    for word in range(len(counts)):
        for row in rows[first : first + counts[word]]:
            for k in range(len(steps)):
                out[word, k] += codes[row, k]
        if counts[word]:
            for k in range(len(steps)):
                out[word, k] = out[word, k] / np.float32(counts[word]) * steps[k]
        first += counts[word]


def _reduced(raw: RawVectors, sampled: slice, dimensions: int) -> tuple[NDArray[np.int8], Floats]:
    sample = raw.unit_rows(sampled).astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    spread = np.sqrt(np.maximum(variances[::-1][:dimensions], 1e-12))
    to_codes = (axes[:, ::-1][:, :dimensions] * 127 / (_RANGE * spread)).astype(np.float32)
    codes = np.empty((len(raw.matrix), len(spread)), np.int8)
    for first in range(0, len(codes), _ROWS_AT_ONCE):
        chunk = slice(first, first + _ROWS_AT_ONCE)
        centred = raw.unit_rows(chunk) - mean.astype(np.float32)
        codes[chunk] = np.clip(np.rint(centred @ to_codes), -127, 127)
    return codes, (spread / np.linalg.norm(spread) * _RANGE / 127).astype(np.float32)


def _sample_of(rows: int, tokenizer: str | None, ranking: Ranking) -> slice:
    """The commonest words where those come first, and otherwise rows from all over the table."""
    if tokenizer is None and ranking != "none":
        return slice(0, _SAMPLE)
    return slice(0, rows, -(-rows // _SAMPLE))
