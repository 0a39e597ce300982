"""A compact table of word vectors. All of it is fitted on the table, and none on a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ..arrays import Floats, Ints, require, starts_of, within
from ..errors import BlindnerError
from .raw import RawVectors

# The projection and the clusters are fitted on this many rows.
_SAMPLE = 50_000
_ROWS_AT_ONCE = 20_000
# A byte spans this many standard deviations of a dimension on either side of zero.
_RANGE = 5.0
# No word is longer, and tokenizers take long over what is.
_LONGEST_WORD = 100


@dataclass(frozen=True)
class WordVectors:
    """Principal components in order, a byte each: codes · steps has a mean square length of one.

    A word's row is rows[i] for words[i]; or, with a tokenizer, it has the mean of its pieces'.
    """

    codes: NDArray[np.int8]
    steps: Floats
    words: list[str]
    rows: Ints
    tokenizer: str | None

    def __post_init__(self) -> None:
        require(self.codes.ndim == 2 and self.codes.shape[1:] == self.steps.shape, "vectors")
        require(self.codes.size and np.isfinite(self.steps).all(), "vectors")
        require(self.rows.shape == (len(self.words),), "vector rows")
        require(within(self.rows, 0, len(self.codes)), "vector rows")

    @classmethod
    def fit(cls, raw: RawVectors, dimensions: int) -> WordVectors:
        sample = raw.unit_rows(_sample_of(len(raw.matrix), raw.tokenizer)).astype(np.float64)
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
        steps = (spread / np.linalg.norm(spread) * _RANGE / 127).astype(np.float32)
        rows = np.fromiter(raw.rows.values(), np.int32, len(raw.rows))
        return cls(codes, steps, list(raw.rows), rows, raw.tokenizer)

    def sample(self) -> Floats:
        return self.codes[_sample_of(len(self.codes), self.tokenizer)] * self.steps

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return dict(zip(self.words, self.rows.tolist(), strict=True))

    @cached_property
    def _encoder(self) -> Any:
        from tokenizers import Tokenizer

        try:
            loaded: Any = Tokenizer.from_str(str(self.tokenizer))
            if hasattr(loaded, "compile"):
                loaded.padding = loaded.truncation = None
                return loaded.compile()
            # Before version 1, the tokenizers package has no compiled form.
            loaded.no_padding()
            loaded.no_truncation()
        except Exception as error:
            raise BlindnerError(f"The vectors' tokenizer cannot be read: {error}") from error
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        """The rows of each word exactly as it is written; none if the table lacks it."""
        if self.tokenizer is None:
            return [[] if (row := self._row_of.get(word)) is None else [row] for word in words]
        # The space marks the start of a word for byte-level tokenizers, and others drop it.
        texts = (" " + word[:_LONGEST_WORD].encode(errors="replace").decode() for word in words)
        encode, size = self._encoder.encode, len(self.codes)
        return [[i for i in encode(t, add_special_tokens=False).ids if i < size] for t in texts]

    def look_up(self, words: Sequence[str], pieces: Sequence[list[int]]) -> Floats:
        """Each word's vector, given its pieces. One without any tries its other cases."""
        found = list(pieces)
        for recase in (str.capitalize, str.lower):
            missing = [i for i, piece_rows in enumerate(found) if not piece_rows]
            recased = self.pieces([recase(words[i]) for i in missing])
            for i, piece_rows in zip(missing, recased, strict=True):
                found[i] = piece_rows
        starts = starts_of(map(len, found))
        rows = self.codes[np.fromiter(chain.from_iterable(found), np.int64)].astype(np.float32)
        picks = (np.ones(len(rows), np.float32), np.arange(len(rows)), starts)
        sums = scipy.sparse.csr_array(picks, shape=(len(found), len(rows))) @ rows
        counts = np.maximum(np.diff(starts), 1).astype(np.float32)
        return np.asarray(sums / counts[:, None] * self.steps, np.float32)


def _sample_of(rows: int, tokenizer: str | None) -> slice:
    """Word tables list common words first; a tokenizer's pieces are sampled evenly."""
    return slice(0, _SAMPLE) if tokenizer is None else slice(0, rows, -(-rows // _SAMPLE))
