"""Fitting LDA and NER-LDA by Gibbs sampling."""

from __future__ import annotations

import numpy as np
import scipy.sparse

from ..arrays import Ints, Longs, starts_of
from ..data.table import TokenTable
from ..rng import seeded
from ..settings.sections import LdaSettings, NerLdaSettings
from .gibbs import Priors, Sampler
from .model import TopicModel
from .vocabulary import Vocabulary

# ξ and β are averaged over this many states, spread over the second half of the sweeps.
_SAMPLES = 10


def fit_lda(table: TokenTable, settings: LdaSettings, seed: int) -> TopicModel:
    vocabulary = Vocabulary.fit(table.documents(), settings.stop_words, settings.min_documents)
    ids = vocabulary.ids(table)
    words, starts = ids[ids >= 0], starts_of(ids >= 0)[table.document_starts]
    priors = Priors(settings.alpha, 1.0, settings.phi)
    shape = (1, settings.topics)
    return _fit(
        vocabulary, words, np.zeros_like(words), starts, shape, priors, settings.sweeps, seed
    )


def fit_ner_lda(
    table: TokenTable, labels: Ints, label_count: int, settings: NerLdaSettings, seed: int
) -> TopicModel:
    vocabulary = Vocabulary.fit(table.documents())
    words, starts = vocabulary.ids(table), table.document_starts
    priors = Priors(settings.alpha, settings.psi, settings.phi)
    shape = (label_count, settings.topics)
    return _fit(vocabulary, words, labels, starts, shape, priors, settings.sweeps, seed)


def _fit(
    vocabulary: Vocabulary,
    words: Ints,
    labels: Ints,
    starts: Longs,
    shape: tuple[int, int],
    priors: Priors,
    sweeps: int,
    seed: int,
) -> TopicModel:
    # ξ_tk = (n_tk + ψ) / (n_k + Tψ)        β_wtk = (n_wtk + φ) / (n_tk + Vφ)
    (label_count, topics), size = shape, len(vocabulary.words)
    sampler = Sampler(words, labels, starts, (size, *shape), priors, seeded(seed))
    stops = np.unique(np.linspace(sweeps, sweeps // 2 + 1, _SAMPLES).astype(int))
    label_mix, floor = np.zeros(shape), np.zeros(shape)
    counted = scipy.sparse.csr_array((size, label_count * topics))
    for more in np.diff(stops, prepend=0):
        sampler.sweep(more)
        n_tk = sampler.counts.by_label[:, :topics]
        label_mix += (n_tk + priors.psi) / (n_tk + priors.psi).sum(axis=0)
        per_token = 1 / (n_tk + size * priors.phi)
        floor += priors.phi * per_token
        cells = labels * topics + sampler.topics
        counted += scipy.sparse.csr_array((per_token.ravel()[cells], (words, cells)), counted.shape)
    # O is always a label, even where no token has it.
    shares = np.maximum(np.bincount(labels, minlength=label_count), 1) / len(labels)
    return TopicModel(
        vocabulary,
        priors.alpha,
        label_mix=(label_mix / len(stops)).astype(np.float32),
        label_shares=shares.astype(np.float32),
        floor=(floor / len(stops)).astype(np.float32),
        word_starts=counted.indptr.astype(np.int64),
        cells=counted.indices.astype(np.int32),
        values=(counted.data / len(stops)).astype(np.float32),
    )
