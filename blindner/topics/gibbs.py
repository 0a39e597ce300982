"""Collapsed Gibbs sampling for NER-LDA. With one label it is LDA, so one kernel serves both.

With n the counts less the current token, topic k has the weight

    (n_dk + α) / (n_k + Tψ)  ·  (n_tk + ψ) / (n_tk + Vφ)  ·  (n_wtk + φ)
      by_document[k]               by_label[t, k]

A move changes two entries of the first two factors, so they are kept and not recomputed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..arrays import Floats, Ints, Longs, run_of, starts_of
from ..jit import kernel
from ..rng import State, uniform_pair
from ..simd import LANES, fma, load, padded, prefetch, splat, store
from .drawing import choose, eights_of

# A (word, label) pair has a row of counts only if it has a token for every so many topics.
# A rarer pair lists its tokens' topics. Counts thus take at most 32 bytes a token.
_TOPICS_PER_TOKEN = 8
_LOOKAHEAD = 3


class Priors(NamedTuple):
    alpha: float
    psi: float
    phi: float


class _Counts(NamedTuple):
    """Pairs are numbered with the common ones, which have a row of `common`, first."""

    common: Ints
    rare_starts: Longs
    rare_topics: Ints
    by_label: Ints


class Sampler:
    """The state of one chain: a topic for each token, and the counts that follow from that."""

    def __init__(
        self,
        words: Ints,
        labels: Ints,
        document_starts: Longs,
        shape: tuple[int, int, int],
        priors: Priors,
        state: State,
    ) -> None:
        """`shape` is the numbers of words, labels and topics."""
        self.word_count, self.label_count, self.topic_count = shape
        self._labels, self._document_starts = labels, document_starts
        self._priors, self._state = Priors(*map(float, priors)), state.copy()
        _, pairs, sizes = np.unique(
            words.astype(np.int64) * self.label_count + labels,
            return_inverse=True,
            return_counts=True,
        )
        order = np.argsort(-sizes, kind="stable")
        self.pairs: Ints = np.argsort(order).astype(np.int32)[pairs]
        self._pair_sizes = sizes[order]
        random = np.random.default_rng(state)
        self.topics: Ints = random.integers(self.topic_count, size=len(words), dtype=np.int32)
        self.counts = self.recount()

    def recount(self) -> _Counts:
        width = padded(self.topic_count)
        common = int((self._pair_sizes * _TOPICS_PER_TOKEN >= width).sum())
        is_rare = self.pairs >= common
        return _Counts(
            _tally(self.pairs[~is_rare], self.topics[~is_rare], common, width),
            starts_of(self._pair_sizes[common:]),
            self.topics[is_rare][np.argsort(self.pairs[is_rare], kind="stable")],
            _tally(self._labels, self.topics, self.label_count, width),
        )

    def sweep(self, times: int = 1) -> None:
        alpha, psi, phi = self._priors
        constants = np.array([alpha, psi, phi, self.label_count * psi, self.word_count * phi], "f4")
        tokens = (self.pairs, self._labels, self._document_starts, self.topics)
        eights = eights_of(self.topic_count)
        for _ in range(times if self.topic_count > 1 else 0):
            _sweep(*tokens, *self.counts, self.topic_count, constants, self._state, eights)

    def log_likelihood(self) -> float:
        """log P(words, labels, topics), with θ, ξ and β integrated out."""
        alpha, psi, phi = self._priors
        topics, documents = self.topics.astype(np.int64), run_of(self._document_starts)
        label_topics = topics * self.label_count + self._labels
        pair_topics = topics * len(self._pair_sizes) + self.pairs
        document_topics = topics * len(self._document_starts) + documents
        return (
            _dirichlet_multinomial(document_topics, documents, alpha, self.topic_count)
            + _dirichlet_multinomial(label_topics, topics, psi, self.label_count)
            + _dirichlet_multinomial(pair_topics, label_topics, phi, self.word_count)
        )


def _tally(rows: Ints, topics: Ints, height: int, width: int) -> Ints:
    counts = np.zeros((height, width), np.int32)
    np.add.at(counts, (rows, topics), 1)
    return counts


def _dirichlet_multinomial(cells: Longs, rows: Longs | Ints, prior: float, size: int) -> float:
    in_cell, in_row = (np.unique(ids, return_counts=True)[1] for ids in (cells, rows))
    above = gammaln(in_cell + prior) - gammaln(prior)
    below = gammaln(in_row + size * prior) - gammaln(size * prior)
    return float(above.sum() - below.sum())


@kernel
def _sweep(  # noqa: C901  (its steps share too many arrays to be split at no cost)
    pairs: Ints,
    labels: Ints,
    document_starts: Longs,
    topics: Ints,
    common: Ints,
    rare_starts: Longs,
    rare_topics: Ints,
    n_tk: Ints,
    topic_count: int,
    constants: Floats,
    state: State,
    eights: tuple[int, ...],
) -> None:
    alpha, psi, phi, all_psi, all_phi = constants
    width = len(eights) * LANES or n_tk.shape[1]
    n_k, n_dk, row = np.zeros(width, np.int32), np.zeros(width, np.int32), np.zeros(width, np.int32)
    by_document, sums = np.zeros(width, np.float32), np.zeros(width, np.float32)
    by_label = np.zeros(n_tk.shape, np.float32)
    for t in range(len(n_tk)):
        for k in range(topic_count):
            n_k[k] += n_tk[t, k]
            by_label[t, k] = (np.float32(n_tk[t, k]) + psi) / (np.float32(n_tk[t, k]) + all_phi)

    def count(t: np.uint64, k: np.uint64, change: int) -> None:
        n_dk[k] += change
        n_k[k] += change
        n_tk[t, k] += change
        by_document[k] = (np.float32(n_dk[k]) + alpha) / (np.float32(n_k[k]) + all_psi)
        by_label[t, k] = (np.float32(n_tk[t, k]) + psi) / (np.float32(n_tk[t, k]) + all_phi)

    def draw(n_wtk: Ints, at: int, i: np.uint64) -> int:
        running, label_at = splat(0.0), labels[i] * width
        for k in range(0, width, LANES):
            of_word = (load(n_wtk, at + k) + splat(phi)) * load(by_label, label_at + k)
            running = fma(of_word, load(by_document, k), running)
            store(sums, k, running)
        new = choose(sums, width, running, uniform_pair(state, 0))
        return new if new < topic_count else int(topics[i])

    for document in range(len(document_starts) - 1):
        first, end = document_starts[document], document_starts[document + 1]
        n_dk[:] = 0
        for topic in topics[first:end]:
            n_dk[topic] += 1
        for k in range(topic_count):
            by_document[k] = (np.float32(n_dk[k]) + alpha) / (np.float32(n_k[k]) + all_psi)
        for signed in range(first, end):
            i = np.uint64(signed)
            pair, label, old = pairs[i], np.uint64(labels[i]), np.uint64(topics[i])
            soon = pairs[np.uint64(min(signed + _LOOKAHEAD, len(pairs) - 1))]
            if soon < len(common):
                for k in range(0, width, 2 * LANES):
                    prefetch(common, soon * width + k)
            else:
                prefetch(rare_topics, rare_starts[soon - len(common)])
            count(label, old, -1)
            if pair < len(common):
                common[np.uint64(pair), old] -= 1
                new = draw(common, pair * width, i)
                common[np.uint64(pair), np.uint64(new)] += 1
            else:
                low, high = rare_starts[pair - len(common)], rare_starts[pair - len(common) + 1]
                place = low
                for j in range(low, high):
                    row[np.uint64(rare_topics[j])] += 1
                    place = j if rare_topics[j] == topics[i] else place
                row[old] -= 1
                new = draw(row, 0, i)
                for k in range(0, width, LANES):
                    store(row, k, splat(0.0))
                rare_topics[place] = new
            topics[i] = new
            count(label, np.uint64(new), 1)
