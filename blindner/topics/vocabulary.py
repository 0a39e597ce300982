"""The words that a topic model knows, chosen from its own training text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Ints
from ..data.table import TokenTable, numbered
from ..errors import BlindnerError

UNKNOWN, STOP_WORD = -1, -2
# However many stop words are asked for, a small text keeps most of its words.
_LARGEST_STOP_SHARE = 0.05


@dataclass(frozen=True)
class Vocabulary:
    """Words are lower-cased. Stop words are found by counting, so no language needs a list."""

    words: list[str]
    stop_words: list[str]

    @classmethod
    def fit(
        cls, documents: Iterable[Iterable[str]], stop_words: int = 0, min_documents: int = 1
    ) -> Vocabulary:
        found_in: Counter[str] = Counter()
        for tokens in documents:
            found_in.update(set(map(str.lower, tokens)))
        ranked = sorted(found_in, key=lambda word: (-found_in[word], word))
        stops = min(stop_words, int(len(ranked) * _LARGEST_STOP_SHARE))
        words = [word for word in ranked[stops:] if found_in[word] >= min_documents]
        if not words:
            raise BlindnerError(
                f"No word is left for the topic model in {min_documents} or more documents. "
                "Lower lda.min_documents, or give it more text."
            )
        return cls(words, ranked[:stops])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return numbered(self.words) | dict.fromkeys(self.stop_words, STOP_WORD)

    def look_up(self, tokens: Iterable[str]) -> Ints:
        """Each token's number, UNKNOWN or STOP_WORD."""
        return np.array([self._numbers.get(token.lower(), UNKNOWN) for token in tokens], np.int32)

    def ids(self, table: TokenTable) -> Ints:
        return self.look_up(table.words)[table.word_ids]
