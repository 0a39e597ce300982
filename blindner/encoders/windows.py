"""A document as the encoder reads it: running text, cut into pieces and then into windows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# The rest of a long address or a row of dashes would only crowd out the context.
_LONGEST_WORD = 40
_JOINS_THE_LAST = re.compile(r"[.,;:!?)\]}%”»]+|n['’]t|['’](s|m|d|re|ve|ll)", re.IGNORECASE)
_JOINS_THE_NEXT = frozenset("([{$£#@“«")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Windows:
    """Row w of `pooling` averages word w's pieces, counted through all windows.

    A word that the tokenizer drops has an empty row.
    """

    pieces: list[list[int]]
    pooling: scipy.sparse.csr_array

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], tokenizer: Tokenizer, size: int) -> Windows:
        """The windows of one document, each of at most `size` pieces."""
        pieces: list[int] = []
        sentence_ends: list[int] = []
        members: list[range] = []
        for words in sentences:
            text, word_ranges = running_text(words)
            encoding = tokenizer.encode(text, add_special_tokens=False)
            starts, ends = np.array(encoding.offsets, np.int64).reshape(-1, 2).T
            first = np.searchsorted(ends, word_ranges[:, 0], side="right") + len(pieces)
            last = np.searchsorted(starts, word_ranges[:, 1], side="left") + len(pieces)
            members += map(range, first.tolist(), last.tolist())
            pieces += encoding.ids
            sentence_ends.append(len(pieces))
        counts = np.array([len(found) for found in members], np.int64)
        pooling = scipy.sparse.csr_array(
            (
                np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32),
                np.array([piece for found in members for piece in found], np.int64),
                np.concatenate([[0], np.cumsum(counts)]),
            ),
            shape=(len(members), len(pieces)),
        )
        return cls([pieces[a:b] for a, b in pairwise(cuts(sentence_ends, size))], pooling)


def running_text(words: Sequence[str]) -> tuple[str, np.ndarray]:
    """The sentence spaced as the encoder has seen text, and each word's range of characters."""
    parts: list[str] = []
    ranges, length, previous = [], 0, ""
    for word in words:
        is_joined = previous in _JOINS_THE_NEXT or (previous and _JOINS_THE_LAST.fullmatch(word))
        space, shown = "" if is_joined else " ", word[:_LONGEST_WORD]
        parts += space, shown
        start = length + len(space)
        length, previous = start + len(shown), word
        ranges.append((start, length))
    return _SURROGATE.sub("\ufffd", "".join(parts)), np.array(ranges, np.int64)


def cuts(sentence_ends: Sequence[int], size: int) -> list[int]:
    """Where windows start, and last the end. They are of like length, so that none lacks context.

    A cut falls inside a sentence only if that is longer than a window.
    """
    ends, found = np.array(sentence_ends, np.int64), [0]
    while left := int(ends.max(initial=0)) - found[-1]:
        start = found[-1]
        even = start + left // -(-left // size)
        within = ends[
            np.searchsorted(ends, start, "right") : np.searchsorted(ends, start + size, "right")
        ]
        found.append(int(within[np.abs(within - even).argmin()]) if len(within) else even)
    return found
