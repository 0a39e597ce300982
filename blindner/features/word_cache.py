"""What has been worked out for each word, kept from one call to the next."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints

#: Arrays with a row for each word.
Facts: TypeAlias = Sequence[NDArray[Any]]

#: The most that a cache holds between calls, in bytes.
CACHE_SIZE = 24_000_000
# What Python takes for a word in a dict, and at most for each of its characters.
_BYTES_OF_ENTRY, _BYTES_OF_CHARACTER = 130, 4
# So many words' vectors stay in the processor's cache while they are worked on.
_WORDS_AT_ONCE = 256


@dataclass
class _Page:
    """Rows are only ever added, and a word is listed only once its row is filled."""

    facts: Facts
    row_of: dict[str, int] = field(default_factory=dict)
    size: int = 0


class WordCache:
    """`work_out` must give a word the same facts whatever other words come with it.

    A full cache starts a new page: the common words soon return, and a thread that is reading
    the old page is not disturbed.
    """

    def __init__(self, work_out: Callable[[list[str]], Facts]) -> None:
        self._work_out, self._lock = work_out, threading.Lock()
        self._page = self._blank = _Page(work_out([]))
        row_size = sum(array.shape[1] * array.itemsize for array in self._blank.facts)
        self._word_size = row_size + _BYTES_OF_ENTRY

    def __len__(self) -> int:
        return len(self._page.row_of)

    def rows(self, words: list[str]) -> tuple[Ints, Facts]:
        """For distinct words: the row of each, and the arrays that have those rows."""
        page = self._page
        if not all(map(page.row_of.__contains__, words)):
            with self._lock:
                page = self._page_with(words)
        return np.fromiter(map(page.row_of.__getitem__, words), np.int32, len(words)), page.facts

    def _page_with(self, words: list[str]) -> _Page:
        page = self._page
        new = list(filterfalse(page.row_of.__contains__, words))
        if page is self._blank or page.size + self._size_of(new) > CACHE_SIZE:
            # The system gives a row its memory only when it is first written.
            count = max(len(words), CACHE_SIZE // self._word_size)
            facts = [np.empty((count, array.shape[1]), array.dtype) for array in page.facts]
            page, new, self._page = _Page(facts), words, self._blank
        for first in range(0, len(new), _WORDS_AT_ONCE):
            some = new[first : first + _WORDS_AT_ONCE]
            start, end = len(page.row_of), len(page.row_of) + len(some)
            for array, rows in zip(page.facts, self._work_out(some), strict=True):
                array[start:end] = rows
            page.size += self._size_of(some)
            page.row_of.update(zip(some, range(start, end), strict=True))
        # A text with more words than fit has a page for itself alone.
        if page.size <= CACHE_SIZE:
            self._page = page
        return page

    def _size_of(self, words: list[str]) -> int:
        return len(words) * self._word_size + sum(map(len, words)) * _BYTES_OF_CHARACTER
