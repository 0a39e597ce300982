"""A fitted CRF's scores for new text.

Training numbers every feature of every token, in a design. Tagging needs only the sum of their
weights. Most of that sum follows from single words, and is worked out once for each word.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..arrays import Floats
from ..crf.chain import Chain
from ..crf.ragged import sum_rows
from ..data.table import TokenTable
from .annotators import Annotator, WordAnnotator
from .blocks import BlockScores, Numbered
from .columns import Bags, Categories, Column, Columns, Vectors
from .crf import Crf
from .lookups import Hashes, Lookups, Use, hashes_of
from .word_cache import Facts, WordCache


class Scorer:
    """Threads may share one. Each template is scored in one of three ways:

    - by word, if it reads one token, and only what follows from that token's word;
    - by column, if it reads a single attribute that depends on the context;
    - by token, if it is any other conjunction.
    """

    def __init__(self, crf: Crf, annotators: Sequence[Annotator]) -> None:
        self._annotators = [a for a in annotators if isinstance(a, WordAnnotator)]
        of_words = {name for a in self._annotators for name in a.describe([]).values}
        by_word, by_token = [], []
        by_column: dict[str, list[Numbered]] = defaultdict(list)
        for encoded, first in zip(crf.encoder.templates, crf.encoder.starts.tolist(), strict=False):
            names, offsets = zip(*encoded.template.parts, strict=True)
            if of_words.issuperset(names) and len(set(offsets)) == 1:
                by_word.append((encoded, first))
            elif len(names) == 1:
                by_column[names[0]].append((encoded, first))
            else:
                for shift in encoded.template.shifts:
                    by_token.append(Use(encoded, first, [offset + shift for offset in offsets]))
        model = crf.encoder.vocabularies, crf.weights.padded
        self._by_word = BlockScores(by_word, *model)
        self._by_column = {name: BlockScores(some, *model) for name, some in by_column.items()}
        self._by_token = Lookups(by_token, *model)
        self._conjoined_columns = [
            (name, place, _ColumnHashes())
            for place, name in enumerate(self._by_token.attributes)
            if name not in of_words
        ]
        self._width = crf.weights.padded.shape[1]
        self._transitions = crf.weights.transitions.astype(np.float64)
        self.cache = WordCache(self._work_out)

    def _work_out(self, words: list[str]) -> Facts:
        """Each word's block, its hashes for the conjunctions, and what the annotators keep."""
        descriptions = [annotator.describe(words) for annotator in self._annotators]
        values = {name: said for found in descriptions for name, said in found.values.items()}
        # The attributes that depend on the context are filled in for each text.
        names, blank = self._by_token.attributes, [None] * len(words)
        hashes = hashes_of(chain.from_iterable([values.get(name, blank) for name in names]))
        return [
            self._by_word.block(values, len(words)),
            hashes.reshape(len(names), len(words)).T,
            *(found.kept for found in descriptions),
        ]

    def chain(self, table: TokenTable, said: Sequence[Columns]) -> Chain:
        """The text's scores, with no label sequence forbidden yet.

        `said` needs no columns of the word annotators.
        """
        word_rows, (block, word_hashes, *kept) = self.cache.rows(table.words)
        rows, starts = word_rows.take(table.word_ids), table.sentence_starts
        columns: dict[str, Column] = {}
        for some in said:
            columns.update(some)
        for annotator, vectors in zip(self._annotators, kept, strict=True):
            if vectors.size:
                columns.update(annotator.in_context(table, vectors.take(word_rows, axis=0)))

        scores = np.zeros((len(rows), self._width), np.float32)
        if len(rows):
            self._by_word.spread(block, rows, starts, scores)
            for name, scorer in self._by_column.items():
                _add_column(scorer, name, columns[name], table, scores)
            hashes = word_hashes.take(rows, axis=0).T.copy()
            for name, place, hasher in self._conjoined_columns:
                hashes[place] = hasher.by_token(columns[name], table)
            self._by_token.add(hashes, starts, scores)
        unary = scores[:, : len(self._transitions)].astype(np.float64)
        return Chain(unary, self._transitions, starts)


def _add_column(
    scorer: BlockScores, name: str, column: Column, table: TokenTable, scores: Floats
) -> None:
    block, starts = scorer.block({name: column.values}, len(column.values)), table.sentence_starts
    if isinstance(column, Categories):
        scorer.spread(block, column.token_codes(table), starts, scores)
    elif isinstance(column, Vectors):
        scorer.spread(block, column.token_rows(table), starts, scores)
    else:
        of_bags = np.empty((column.lists.size, block.shape[1]), np.float32)
        sum_rows(*column.lists, block, of_bags)
        scorer.spread(of_bags, column.rows, starts, scores, has_edge=False)


class _ColumnHashes:
    """Many annotators give the very same list of values for every text, so the last is kept."""

    def __init__(self) -> None:
        self._last: tuple[list[str], Hashes] = [], hashes_of([None])

    def by_token(self, column: Column, table: TokenTable) -> Hashes:
        if isinstance(column, Vectors):
            raise ValueError("a vector in a conjunction")
        column = column.joined() if isinstance(column, Bags) else column
        values, hashes = self._last
        if values is not column.values:
            self._last = values, hashes = column.values, hashes_of([*column.values, None])
        return hashes.take(column.token_codes(table))
