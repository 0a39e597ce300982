"""What unlabelled text says about its words: their usual case, and their distributional class."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import positions_in, run_of
from ..data.table import TokenTable, intern
from ..errors import BlindnerError
from .clustering import CLUSTER_COUNTS, directions, fit_centres, nearest
from .raw import RawVectors

_FEWEST_OCCURRENCES = 3
_CAPITAL_SHARES = {0.05: "never", 0.35: "seldom", 0.65: "half", 0.95: "mostly", 1.01: "always"}


def usual_case(text: TokenTable) -> dict[str, str]:
    """How often each lower-cased word has a capital where it need not.

    A sentence's first word, and a sentence without a lower-case word, are no evidence.
    """
    is_lower = np.array([word.islower() for word in text.words], bool)[text.word_ids]
    has_capital = np.array([word != word.lower() for word in text.words], bool)[text.word_ids]
    sentence = run_of(text.sentence_starts)
    counts = (positions_in(text.sentence_starts) > 0) & (np.bincount(sentence, is_lower) > 0)[
        sentence
    ]
    words, numbers = intern(word.lower() for word in text.words)
    capitals, lowers = (
        np.bincount(numbers[text.word_ids[counts & kind]], minlength=len(words)).tolist()
        for kind in (has_capital, is_lower)
    )
    return {
        word: next(name for limit, name in _CAPITAL_SHARES.items() if up / (up + low) < limit)
        for word, up, low in zip(words, capitals, lowers, strict=True)
        if up + low
    }


class _Lowered:
    """The sentences in lower case, readable many times."""

    def __init__(self, text: TokenTable) -> None:
        lowered = [word.lower() for word in text.words]
        self._text = TokenTable(lowered, text.word_ids, text.sentence_starts, text.document_starts)

    def __iter__(self) -> Iterator[list[str]]:
        return self._text.sentences()


def induce_clusters(text: TokenTable, seed: int) -> tuple[list[str], dict[int, list[str]]]:
    """Lower-cased words, and for each number of clusters, each word's: word2vec, then k-means."""
    from gensim.models import Word2Vec

    sentences = _Lowered(text)
    # A narrow window groups words by their role more than their topic. One worker is repeatable.
    model = Word2Vec(vector_size=64, window=2, min_count=_FEWEST_OCCURRENCES, workers=1, seed=seed)
    model.build_vocab(sentences)
    if len(model.wv) < 2:
        raise BlindnerError(
            f"The external text is too short for clusters, which need words that occur "
            f"{_FEWEST_OCCURRENCES} times. Give more text."
        )
    model.train(sentences, total_examples=model.corpus_count, epochs=model.epochs)
    vectors = RawVectors(model.wv.vectors).unit_rows(slice(None))
    points = directions(vectors - vectors.mean(axis=0))
    clusters = {count: nearest(points, fit_centres(points, count)) for count in CLUSTER_COUNTS}
    return model.wv.index_to_key, {n: list(map(str, ids.tolist())) for n, ids in clusters.items()}
