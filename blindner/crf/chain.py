"""Exact inference on linear chains, given their scores. A score of -inf forbids."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Doubles, Ints, Longs, require, starts_of
from ..jit import lean_kernel

# A sum of products loses nothing to underflow while it is above the first, and no transition is
# above the second. Any other sum, which a NaN marks, is taken in logarithms.
_SMALLEST, _LARGEST_LINK = 1e-200, 100.0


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

    @classmethod
    def join(cls, chains: Sequence[Chain]) -> Chain:
        """The sentences of chains that have the same transitions, one after another."""
        if len(chains) == 1:
            return chains[0]
        lengths = np.concatenate([np.diff(chain.sentence_starts) for chain in chains])
        unary = np.concatenate([chain.unary for chain in chains])
        return cls(unary, chains[0].transitions, starts_of(lengths))

    def weighted_product(self, other: Doubles, weight: float) -> Chain:
        """P_chain^weight · Π exp(other[t, y_t])^(1 - weight). Constrain afterwards."""
        unary = weight * self.unary + (1 - weight) * other
        return Chain(unary, weight * self.transitions, self.sentence_starts)

    def constrained(self, allowed: Constraints) -> Chain:
        unary, transitions = self.unary.copy(), self.transitions.copy()
        require(allowed.follows.shape == transitions.shape == unary.shape[1:] * 2, "labels")
        _forbid(*allowed, self.sentence_starts, unary, transitions)
        return Chain(unary, transitions, self.sentence_starts)

    def best_path(self) -> Ints:
        path = np.zeros(len(self.unary), np.int32)
        _viterbi(self.unary.copy(), self.transitions, self.sentence_starts, path)
        return path

    @cached_property
    def messages(self) -> tuple[Doubles, Doubles, Doubles]:
        return log_messages(self.unary, self.transitions, self.sentence_starts)

    def log_partition(self) -> Doubles:
        """log Σ exp(score) over the paths of each sentence."""
        return self.messages[2]

    def marginals(self) -> Doubles:
        forward, backward, log_partition = self.messages
        lengths = self.sentence_starts[1:] - self.sentence_starts[:-1]
        marginals: Doubles = np.exp(forward + backward - log_partition.repeat(lengths)[:, None])
        return marginals


def log_messages(
    unary: Doubles, transitions: Doubles, starts: Longs
) -> tuple[Doubles, Doubles, Doubles]:
    """The forward and backward messages, and each sentence's log partition."""
    labels = len(transitions)
    messages = unary.copy(), np.zeros(unary.shape), np.zeros(len(starts) - 1)
    scratch = np.empty((3, 2, labels, labels)), np.empty((2, labels))
    _pass_messages(unary, transitions, starts, *messages, *scratch)
    return messages


@lean_kernel
def _forbid(
    first: Bools, follows: Bools, starts: Longs, unary: Doubles, transitions: Doubles
) -> None:
    for label in range(len(first)):
        for before in range(len(first)):
            if not follows[before, label]:
                transitions[before, label] = -np.inf
        if not first[label]:
            for sentence in range(len(starts) - 1):
                unary[starts[sentence], label] = -np.inf


@lean_kernel
def _viterbi(best: Doubles, transitions: Doubles, starts: Longs, path: Ints) -> None:
    # best[t, j] = unary[t, j] + max_i (best[t-1, i] + transitions[i, j])
    labels = best.shape[1]
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for t in range(first + 1, end):
            for j in range(labels):
                top = -np.inf
                for i in range(labels):
                    score = best[t - 1, i] + transitions[i, j]
                    top = score if score > top else top
                best[t, j] += top
        for t in range(end - 1, first - 1, -1):
            top = -np.inf
            for i in range(labels):
                score = best[t, i] + (transitions[i, path[t + 1]] if t + 1 < end else 0.0)
                if score > top:
                    top, path[t] = score, i


@lean_kernel
def _pass_messages(
    unary: Doubles,
    transitions: Doubles,
    starts: Longs,
    forward: Doubles,
    backward: Doubles,
    log_partition: Doubles,
    links: Doubles,
    scratch: Doubles,
) -> None:
    # forward[t, j]  = unary[t, j] + log Σ_i exp(forward[t-1, i] + transitions[i, j])
    # backward[t, i] = log Σ_j exp(transitions[i, j] + unary[t+1, j] + backward[t+1, j])
    labels, ahead, shares = unary.shape[1], scratch[0], scratch[1]
    into, out_of, onto_end = links[0], links[1], links[2]
    for i in range(labels):
        for j in range(labels):
            is_mild = transitions[i, j] < _LARGEST_LINK
            into[0, j, i] = out_of[0, i, j] = transitions[i, j]
            into[1, j, i] = out_of[1, i, j] = math.exp(transitions[i, j]) if is_mild else np.nan
            onto_end[0, i, j], onto_end[1, i, j] = 0.0, 1.0
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for t in range(first + 1, end):
            _add_log_sums(forward[t - 1], into, shares, forward[t])
        for t in range(end - 2, first - 1, -1):
            for j in range(labels):
                ahead[j] = unary[t + 1, j] + backward[t + 1, j]
            _add_log_sums(ahead, out_of, shares, backward[t])
        _add_log_sums(forward[end - 1], onto_end, shares, log_partition[sentence : sentence + 1])


@lean_kernel
def _add_log_sums(scores: Doubles, links: Doubles, shares: Doubles, out: Doubles) -> None:
    """out[j] += log Σ_i exp(scores[i] + links[0, j, i]), where links[1] is exp(links[0]).

    Each term is a product of two exponentials, so this takes one for each label, not each pair.
    """
    top = -np.inf
    for i in range(len(scores)):
        top = scores[i] if scores[i] > top else top
    for i in range(len(scores)):
        shares[i] = math.exp(scores[i] - top)
    for j in range(len(out)):
        total = 0.0
        for i in range(len(scores)):
            total += shares[i] * links[1, j, i]
        if total > _SMALLEST:
            out[j] += top + math.log(total)
            continue
        highest, total = -np.inf, 0.0
        for i in range(len(scores)):
            highest = (
                scores[i] + links[0, j, i] if scores[i] + links[0, j, i] > highest else highest
            )
        for i in range(len(scores)):
            total += math.exp(scores[i] + links[0, j, i] - highest)
        out[j] += highest + math.log(total) if highest > -np.inf else highest
