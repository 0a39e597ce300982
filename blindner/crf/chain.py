"""Exact inference on linear chains, given their scores. A score of -inf forbids."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Doubles, Ints, Longs, require, run_of
from ..jit import kernel


class Constraints(NamedTuple):
    """Which labels may open a sentence, and which may follow which."""

    first: Bools
    follows: Bools


@dataclass(frozen=True)
class Chain:
    """A path's score is the sum of unary[t, y_t] and transitions[y_t-1, y_t] in its sentence."""

    unary: Doubles
    transitions: Doubles
    sentence_starts: Longs

    def weighted_product(self, other: Doubles, weight: float) -> Chain:
        """P_chain^weight · Π exp(other[t, y_t])^(1 - weight). Constrain afterwards."""
        unary = weight * self.unary + (1 - weight) * other
        return Chain(unary, weight * self.transitions, self.sentence_starts)

    def constrained(self, allowed: Constraints) -> Chain:
        unary = self.unary.copy()
        unary[self.sentence_starts[:-1]] += np.where(allowed.first, 0, -np.inf)
        transitions = np.where(allowed.follows, self.transitions, -np.inf)
        return Chain(unary, transitions, self.sentence_starts)

    def best_path(self) -> Ints:
        return _viterbi(self.unary, self.transitions, self.sentence_starts)

    @cached_property
    def messages(self) -> tuple[Doubles, Doubles, Doubles]:
        return log_messages(self.unary, self.transitions, self.sentence_starts)

    @cached_property
    def _sentence_of(self) -> Ints:
        return run_of(self.sentence_starts)

    def log_partition(self) -> Doubles:
        """log Σ exp(score) over the paths of each sentence."""
        return self.messages[2]

    def marginals(self) -> Doubles:
        forward, backward, log_partition = self.messages
        marginals: Doubles = np.exp(forward + backward - log_partition[self._sentence_of, None])
        return marginals

    def segment_probability(self, start: int, labels: Ints, may_follow: Bools) -> float:
        """P(`labels` from token `start` on, then one of `may_follow` or the sentence's end)."""
        forward, backward, log_partition = self.messages
        sentence, end = self._sentence_of[start], start + len(labels)
        score = forward[start, labels[0]] - log_partition[sentence]
        score += self.transitions[labels[:-1], labels[1:]].sum()
        score += self.unary[np.arange(start + 1, end), labels[1:]].sum()
        if end < self.sentence_starts[sentence + 1]:
            ahead = self.transitions[labels[-1]] + self.unary[end] + backward[end]
            score = score + ahead[may_follow]
        chance = float(np.exp(score).sum())
        require(math.isfinite(chance), "scores")
        return min(1.0, chance)


@kernel
def _viterbi(unary: Doubles, transitions: Doubles, starts: Longs) -> Ints:
    # best[t, j] = unary[t, j] + max_i (best[t-1, i] + transitions[i, j])
    labels = unary.shape[1]
    best = unary.copy()
    path = np.zeros(len(unary), np.int32)
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for t in range(first + 1, end):
            for j in range(labels):
                top = -np.inf
                for i in range(labels):
                    top = max(top, best[t - 1, i] + transitions[i, j])
                best[t, j] += top
        for t in range(end - 1, first - 1, -1):
            top = -np.inf
            for i in range(labels):
                score = best[t, i] + (transitions[i, path[t + 1]] if t + 1 < end else 0.0)
                if score > top:
                    top, path[t] = score, i
    return path


@kernel
def _log_sum_exp(scores: Doubles) -> float:
    top = -np.inf
    for score in scores:
        top = max(top, score)
    if top == -np.inf:
        return top
    total = 0.0
    for score in scores:
        total += math.exp(score - top)
    return top + math.log(total)


@kernel
def log_messages(
    unary: Doubles, transitions: Doubles, starts: Longs
) -> tuple[Doubles, Doubles, Doubles]:
    """The forward and backward messages, and each sentence's log partition."""
    # forward[t, j]  = unary[t, j] + log Σ_i exp(forward[t-1, i] + transitions[i, j])
    # backward[t, i] = log Σ_j exp(transitions[i, j] + unary[t+1, j] + backward[t+1, j])
    labels = unary.shape[1]
    forward, backward = unary.copy(), np.zeros(unary.shape)
    log_partition, terms = np.empty(len(starts) - 1), np.empty(labels)
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for t in range(first + 1, end):
            for j in range(labels):
                for i in range(labels):
                    terms[i] = forward[t - 1, i] + transitions[i, j]
                forward[t, j] += _log_sum_exp(terms)
        for t in range(end - 2, first - 1, -1):
            for i in range(labels):
                for j in range(labels):
                    terms[j] = transitions[i, j] + unary[t + 1, j] + backward[t + 1, j]
                backward[t, i] = _log_sum_exp(terms)
        log_partition[sentence] = _log_sum_exp(forward[end - 1])
    return forward, backward, log_partition
