"""Fitting LDA by gensim's online variational Bayes, holding one chunk of the text at a time."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import scipy.sparse
from gensim.models import LdaModel

from ..settings.sections import LdaSettings
from .model import TopicModel
from .vocabulary import Vocabulary

Text = Callable[[], Iterable[Iterable[str]]]

_CHUNK = 2000
# A small text is passed over again until the topics have had this many updates.
_FEWEST_UPDATES = 20
# A word with a smaller expected count in a topic is left at that topic's floor.
_NEGLIGIBLE = 1e-3


class _Bags:
    """The text as gensim wants it: readable many times, and of known length."""

    def __init__(self, text: Text, settings: LdaSettings) -> None:
        self._text, self._length = text, 0
        self.vocabulary = Vocabulary.fit(
            self._counted(), settings.stop_words, settings.min_documents
        )

    def _counted(self) -> Iterator[Iterable[str]]:
        for tokens in self._text():
            self._length += 1
            yield tokens

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        for tokens in self._text():
            ids = self.vocabulary.look_up(tokens)
            yield list(Counter(ids[ids >= 0].tolist()).items())


def fit_online_lda(text: Text, settings: LdaSettings, seed: int) -> TopicModel:
    """`text()` gives each document's tokens. Tagging then uses the same sampler as for Gibbs."""
    bags = _Bags(text, settings)
    fitted = LdaModel(
        bags,
        num_topics=settings.topics,
        id2word=dict(enumerate(bags.vocabulary.words)),
        chunksize=_CHUNK,
        passes=max(settings.passes, math.ceil(_FEWEST_UPDATES / math.ceil(len(bags) / _CHUNK))),
        alpha=settings.alpha,
        eta=settings.phi,
        eval_every=None,
        random_state=seed % 2**32,
        dtype=np.float64,
    )
    counts = fitted.state.sstats.T
    totals = counts.sum(axis=0) + len(counts) * settings.phi
    chances = scipy.sparse.csr_array(np.where(counts > _NEGLIGIBLE, counts / totals, 0))
    return TopicModel(
        bags.vocabulary,
        settings.alpha,
        label_mix=np.ones((1, settings.topics), np.float32),
        label_shares=np.ones(1, np.float32),
        floor=(settings.phi / totals[None]).astype(np.float32),
        word_starts=chances.indptr.astype(np.int64),
        cells=chances.indices.astype(np.int32),
        values=chances.data.astype(np.float32),
    )
