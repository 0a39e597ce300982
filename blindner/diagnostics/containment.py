"""Finds a corpus's documents inside a stream of other text.

Both sides are reduced to their letters and digits, so tokens, sentences, case and punctuation do
not matter. Each document is cut into pieces of a fixed size, and those are looked up at every
position of the stream. A document is contained if enough of its pieces lie in one stretch.
"""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..data.corpus import Corpus
from ..data.document import Document
from .duplicates import SHORTEST_SENTENCE

# In bytes of UTF-8: about five English words, or eight Chinese characters.
PIECE = 24
# Half of a document's pieces must be found; all of them, where it has no more than this.
FEWEST_PIECES = 3
# Counting within a stretch keeps stock phrases, scattered over a huge text, from adding up.
STRETCH = 1 << 19

_FILTER_BITS = 22
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Contained:
    """A document of the corpus, and the id of an external document that holds its text."""

    domain: str
    document: str
    external: str


def contained_documents(corpus: Corpus, external: Iterable[Document]) -> tuple[Contained, ...]:
    """In the corpus's order. Reads all of `external`, once, a stretch at a time."""
    documents = [d for d in corpus.documents if d.token_count >= SHORTEST_SENTENCE]
    index = _PieceIndex([_letters(document) for document in documents])
    holders: dict[int, str] = {}
    for ids, texts in _stretches(external):
        ends = np.cumsum([len(text) for text in texts])
        for number, position in index.search(b"".join(texts)):
            holders.setdefault(number, ids[np.searchsorted(ends, position, side="right")])
    return tuple(
        Contained(documents[number].domain or "", documents[number].id, holders[number])
        for number in sorted(holders)
    )


def _letters(document: Document) -> bytes:
    text = html.unescape("".join(["".join(sentence.tokens) for sentence in document.sentences]))
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text).casefold()).encode()


def _stretches(documents: Iterable[Document]) -> Iterator[tuple[list[str], list[bytes]]]:
    """Neighbours stay together, for text that has one sentence a line."""
    ids: list[str] = []
    texts: list[bytes] = []
    size = 0
    for document in documents:
        ids.append(document.id)
        texts.append(_letters(document))
        size += len(texts[-1]) + 1
        if size >= STRETCH:
            yield ids, texts
            # The next stretch repeats the end of this one, so that no document falls between.
            size = kept = 0
            while size + len(texts[-1 - kept]) + 1 < STRETCH // 8:
                size += len(texts[-1 - kept]) + 1
                kept += 1
            ids, texts = ids[len(ids) - kept :], texts[len(texts) - kept :]
    yield ids, texts


def _hashes(text: bytes, starts: NDArray[np.intp] | slice) -> NDArray[np.uint64]:
    """A hash of the piece at each of `starts`."""
    count = max(len(text) - PIECE + 1, 0)
    hashes = np.zeros(count, np.uint64)[starts]
    for offset in range(0, PIECE if count else 0, 8):
        hashes ^= hashes >> np.uint64(32)
        hashes += np.ndarray(count, np.uint64, text, offset, strides=(1,))[starts]
        hashes *= _MULTIPLIER
    return hashes


def _buckets(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return hashes >> np.uint64(64 - _FILTER_BITS)


class _PieceIndex:
    """The distinct pieces of each text. A text shorter than a piece has none and is never found."""

    def __init__(self, texts: list[bytes]) -> None:
        starts: list[int] = []
        counts = []
        begin = 0
        for text in texts:
            last = len(text) - PIECE
            offsets = [*range(0, last, PIECE), last] if last >= 0 else []
            distinct = {text[at : at + PIECE]: begin + at for at in offsets}
            starts += distinct.values()
            counts.append(len(distinct))
            begin += len(text)
        hashes = _hashes(b"".join(texts), np.array(starts, np.intp))
        self.known, self.pieces = np.unique(hashes, return_inverse=True)
        sizes = np.array(counts, np.intp)
        self.owners = np.repeat(np.arange(len(texts)), sizes)
        self.needed = np.maximum((sizes + 1) // 2, sizes.clip(1, FEWEST_PIECES))
        # Most positions are ruled out by one look-up here, before any binary search.
        self.filter = np.zeros(1 << _FILTER_BITS, np.bool_)
        self.filter[_buckets(self.known)] = True

    def search(self, stretch: bytes) -> Iterator[tuple[int, int]]:
        """The number of each text that `stretch` contains, and a position inside the copy."""
        hashes = _hashes(stretch, slice(None))
        positions = np.flatnonzero(self.filter[_buckets(hashes)])
        slots = np.searchsorted(self.known, hashes[positions]).clip(max=len(self.known) - 1)
        hits = self.known[slots] == hashes[positions]
        seen_at = np.full(len(self.known), -1)
        seen_at[slots[hits]] = positions[hits]

        seen_at = seen_at[self.pieces]
        found = seen_at >= 0
        counts = np.bincount(self.owners[found], minlength=len(self.needed))
        # Found pieces are grouped by text. The middle one is unlikely to be a stock phrase.
        middles = np.cumsum(counts) - (counts + 1) // 2
        numbers = np.flatnonzero(counts >= self.needed)
        return zip(numbers.tolist(), seen_at[found][middles[numbers]].tolist(), strict=True)
