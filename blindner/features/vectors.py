"""Attributes from a table of word vectors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ..arrays import Floats, Longs, require, run_of
from ..data.table import TokenTable
from ..lexicons.clustering import CLUSTER_COUNTS, directions, fit_centres, nearest
from ..lexicons.vectors import WordVectors
from .annotators import Annotator
from .columns import Categories, Column, Columns, Vectors
from .document import may_be_name

VECTOR_CLUSTERS = {f"vector-cluster{count}": count for count in CLUSTER_COUNTS}

# A word's vector has about this length, which sets how hard the penalty bears on its weights.
_LENGTH = np.float32(2)


class _Words:
    """The table's view of the word types of one text."""

    def __init__(self, vectors: WordVectors, table: TokenTable) -> None:
        self._vectors, self.table = vectors, table
        self.pieces = vectors.pieces(table.words)

    @cached_property
    def vectors(self) -> Floats:
        return self._vectors.look_up(self.table.words, self.pieces)

    def leading(self, dimensions: int | None) -> Column:
        return Vectors(self.vectors[:, :dimensions] * _LENGTH)

    def _sums(self, starts: Longs, dimensions: int, once: bool) -> tuple[Floats, Floats]:
        """For each run of tokens, the sum and the number of its vectors, in the text's order."""
        ids, run = self.table.word_ids, run_of(starts)
        if once:
            keys = run.astype(np.int64) * len(self.table.words) + ids
            kept = np.sort(np.unique(keys, return_index=True)[1])
            ids, starts = ids[kept], np.searchsorted(kept, starts)
        shape = (len(starts) - 1, len(self.vectors))
        members = scipy.sparse.csr_array((np.ones(len(ids), np.float32), ids, starts), shape)
        sizes = np.maximum(np.diff(starts), 1).astype(np.float32)[:, None]
        return members @ np.ascontiguousarray(self.vectors[:, :dimensions]), sizes

    def _for_names(self, values: NDArray[Any], starts: Longs) -> Column:
        return Vectors(values, np.where(may_be_name(self.table), run_of(starts), np.int32(-1)))

    def of_sentence(self) -> Column:
        sums, sizes = self._sums(self.table.sentence_starts, 64, once=False)
        return self._for_names(sums / np.sqrt(sizes), self.table.sentence_starts)

    def of_document(self) -> Column:
        sums, sizes = self._sums(self.table.document_starts, 32, once=True)
        return self._for_names(sums / sizes * (2 * _LENGTH), self.table.document_starts)

    def rank(self) -> Column:
        """A table lists common words first, and a tokenizer cuts rare ones into more pieces."""
        return Categories.of((_commonness(self._vectors, p) for p in self.pieces), by_word=True)

    def case(self) -> Column:
        words = self.table.words
        lower, capital = (
            self._vectors.pieces(list(map(f, words))) for f in (str.lower, str.capitalize)
        )
        cases = map(partial(_likelier_case, self._vectors), words, lower, capital)
        return Categories.of(cases, by_word=True)


def _commonness(vectors: WordVectors, pieces: Sequence[int]) -> str:
    rank = vectors.rank(pieces)
    return f"{min(len(pieces), 5)} pieces" if rank is None else f"2^{(rank + 32).bit_length()}"


def _likelier_case(
    vectors: WordVectors, word: str, lower: Sequence[int], capital: Sequence[int]
) -> str | None:
    """How much commoner the capitalised form is than the lower-case one, in doublings."""
    if word.lower() == word.upper():
        return None
    lower_rank, capital_rank = vectors.rank(lower), vectors.rank(capital)
    if lower_rank is None or capital_rank is None:
        return f"{min(len(lower), 3)} pieces against {min(len(capital), 3)}"
    return f"{max(-5, min(4, round(math.log2((lower_rank + 10) / (capital_rank + 10))))):+}"


_DENSE: dict[str, Callable[[_Words], Column]] = {
    "vector": lambda words: words.leading(None),
    "vector100": lambda words: words.leading(100),
    "vector32": lambda words: words.leading(32),
    "sentence-vector": _Words.of_sentence,
    "document-vector": _Words.of_document,
}
_COLUMNS = {**_DENSE, "vector-rank": _Words.rank, "vector-case": _Words.case}

DENSE_VECTORS = tuple(_DENSE)
VECTOR_ATTRIBUTES = (*_COLUMNS, *VECTOR_CLUSTERS)


@dataclass(frozen=True)
class FromVectors(Annotator, kind="vectors"):
    """Holds the whole table, so that a word unseen in training has its vector, offline."""

    vectors: WordVectors
    attributes: tuple[str, ...]
    centres: dict[str, Floats]

    def __post_init__(self) -> None:
        require(set(self.attributes) <= {*_COLUMNS, *self.centres}, "vector attributes")
        for centres in self.centres.values():
            require(centres.size and centres.shape[1:] == self.vectors.steps.shape, "clusters")

    @classmethod
    def fit(cls, vectors: WordVectors, attributes: tuple[str, ...]) -> FromVectors:
        counts = {name: n for name, n in VECTOR_CLUSTERS.items() if name in attributes}
        points = directions(vectors.sample())
        return cls(
            vectors, attributes, {name: fit_centres(points, n) for name, n in counts.items()}
        )

    def annotate(self, table: TokenTable) -> Columns:
        words = _Words(self.vectors, table)
        columns = {name: _COLUMNS[name](words) for name in self.attributes if name in _COLUMNS}
        points = directions(words.vectors) if self.centres else words.vectors
        for name, centres in self.centres.items():
            values = [*map(str, range(len(centres))), "no vector"]
            columns[name] = Categories(values, nearest(points, centres) % len(values), by_word=True)
        return columns
