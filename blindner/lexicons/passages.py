"""Choosing the passages of unlabelled text from which a student can learn most.

Only that text is looked at, so every fold has the same passages.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import scipy.sparse

from ..arrays import Bools, Longs
from ..data.document import Document, Sentence
from ..data.table import TokenTable

_PASSAGE_TOKENS = 128
# Each passage that has shown a name leaves this share of the name's worth.
_WORTH_LEFT = 0.4
# A name costs this many tokens more, so that a bare list of names does not beat prose.
_NAME_COST = 3


def chosen_passages(text: TokenTable, tokens: int) -> list[Document]:
    """At most `tokens` tokens, spread evenly over the text, and rich in names not yet shown.

    A name is worth the logarithm of the number of documents that have it.
    """
    starts = _passage_starts(text)
    is_name = _may_be_names(text)
    names = _counts(text, starts, is_name)
    lengths = np.diff(starts)
    costs = lengths + _NAME_COST * names.sum(axis=1) + _PASSAGE_TOKENS / 4
    worth = np.log1p((_counts(text, text.document_starts, is_name) > 0).sum(axis=0))
    names = (names > 0).astype(np.float64)

    share = min(1.0, tokens / max(len(text), 1))
    stride = max(1, round(2 / share))
    chosen, taken = [], 0
    for first in range(0, len(lengths), stride):
        end = min(first + stride, len(lengths))
        gains = names[first:end] @ worth / costs[first:end]
        for passage in first + np.argsort(-gains, kind="stable"):
            if taken < share * starts[end] and taken + lengths[passage] <= tokens:
                chosen.append(passage)
                taken += lengths[passage]
                worth[names.indices[names.indptr[passage] : names.indptr[passage + 1]]] *= (
                    _WORTH_LEFT
                )
    return [_passage(text, starts[passage], starts[passage + 1]) for passage in sorted(chosen)]


def _passage_starts(text: TokenTable) -> Longs:
    """A passage is whole sentences of one document."""
    sentences = text.sentence_starts[:-1]
    documents = text.document_starts[np.searchsorted(text.document_starts, sentences, "right") - 1]
    stretch = documents + (sentences - documents) // _PASSAGE_TOKENS * _PASSAGE_TOKENS
    return np.append(sentences[np.diff(stretch, prepend=-1) > 0], len(text))


def _may_be_names(text: TokenTable) -> Bools:
    """Words inside a sentence that open with a capital, or with a letter that has no case."""
    by_word = np.array([w[:1].isalpha() and not w[:1].islower() for w in text.words], bool)
    found: Bools = by_word[text.word_ids]
    found[text.sentence_starts[:-1]] = False
    return found


def _counts(text: TokenTable, starts: Longs, counted: Bools) -> scipy.sparse.csr_array:
    """How often each run of tokens has each word, among the `counted` tokens."""
    tokens = np.flatnonzero(counted)
    cells = np.searchsorted(starts, tokens, "right") - 1, text.word_ids[tokens]
    return scipy.sparse.csr_array((np.ones(len(tokens)), cells), (len(starts) - 1, len(text.words)))


def _passage(text: TokenTable, start: int, end: int) -> Document:
    first, last = np.searchsorted(text.sentence_starts, [start, end])
    return Document(
        tuple(
            Sentence(tuple(text.words[word] for word in text.word_ids[a:b].tolist()))
            for a, b in pairwise(text.sentence_starts[first : last + 1])
        )
    )
