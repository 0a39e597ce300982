"""A table of vectors as its source gives it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ..arrays import Floats

_COMMONEST = 200
# In en_core_web_lg they are 0.45 times as long as the rest. In any other order it is about 1.
_LONGEST_COMMON_WORDS = 0.8


@dataclass(frozen=True)
class RawVectors:
    """Rows are found by word, or by the pieces of a tokenizer, given as its JSON.

    `matrix` may be mapped from a file; uint16 there stands for bfloat16. `origin` tells a user
    which vectors these are.
    """

    matrix: Any
    rows: dict[str, int] = field(default_factory=dict)
    tokenizer: str | None = None
    origin: str = ""

    @classmethod
    def of_words(cls, words: Sequence[str], matrix: Any) -> RawVectors:
        return cls(matrix, {word: row for row, word in enumerate(words) if word is not None})

    def unit_rows(self, which: slice) -> Floats:
        rows = self.matrix[which]
        if rows.dtype == np.uint16:
            rows = (rows.astype(np.uint32) << 16).view(np.float32)
        rows = np.nan_to_num(np.array(rows, np.float32), copy=False, posinf=0, neginf=0)
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
        return np.asarray(rows)


def has_common_words_first(words: Collection[str]) -> bool:
    """In every language the commonest words are short. A list too small to judge is trusted."""
    if len(words) < 10 * _COMMONEST:
        return True
    first_length = sum(map(len, islice(words, _COMMONEST))) / _COMMONEST
    return first_length < _LONGEST_COMMON_WORDS * sum(map(len, words)) / len(words)
