"""The CRF layer: one transition matrix a head, and a loss whose gradient is computed directly."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Bools, Doubles, Longs
from ..crf.chain import Chain, Constraints
from ..jit import kernel


class CrfLayer(nn.Module):
    """transitions[head, i, j] scores j after i. The last row and column are the sentence's edge."""

    def __init__(self, labels: int, heads: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.empty(heads, labels + 1, labels + 1))

    def loss(
        self, scores: Tensor, gold: Longs, lengths: Longs, heads: Longs, allowed: Constraints
    ) -> Tensor:
        """The summed negative log-likelihood among allowed paths. Axes are [time, sentence]."""
        permitted = np.ones(self.transitions.shape[1:], bool)
        permitted[:-1, :-1], permitted[-1, :-1] = allowed.follows, allowed.first
        arguments = scores, self.transitions, (permitted, gold, lengths, heads)
        loss: Tensor = _Loss.apply(*arguments)  # type: ignore[no-untyped-call]
        return loss

    def chain(self, scores: Doubles, starts: Longs, head: int) -> Chain:
        """The unconstrained chain of sentences whose tokens have these scores."""
        transitions, unary = _doubles(self.transitions[head]), scores.copy()
        unary[starts[:-1]] += transitions[-1, :-1]
        unary[starts[1:] - 1] += transitions[:-1, -1]
        return Chain(unary, transitions[:-1, :-1].copy(), starts)


def _doubles(tensor: Tensor) -> Doubles:
    return np.ascontiguousarray(tensor.numpy(force=True), np.float64)


class _Loss(torch.autograd.Function):
    """Autograd would record a dozen small operations for each token position."""

    @staticmethod
    def forward(
        context: Any, scores: Tensor, transitions: Tensor, paths: tuple[Any, ...]
    ) -> Tensor:
        loss, *slopes = _loss(_doubles(scores), _doubles(transitions), *paths)
        context.gradients = [torch.from_numpy(slope).to(scores) for slope in slopes]
        return scores.new_tensor(loss)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(outer * slope for slope in context.gradients), None


@kernel
def _loss(
    scores: Doubles,
    transitions: Doubles,
    permitted: Bools,
    gold: Longs,
    lengths: Longs,
    heads: Longs,
) -> tuple[float, Doubles, Doubles]:
    # With E = exp(scores) and M = exp(transitions), each step divided by its sum c[t]:
    #   forward[t, j]  = E[t, j] · Σ_i forward[t-1, i] · M[i, j] / c[t]
    #   backward[t, i] = Σ_j M[i, j] · E[t+1, j] · backward[t+1, j] / c[t+1]
    # A gradient is an expected count less the gold count.
    longest, sentences, edge = scores.shape
    factors = np.exp(transitions) * permitted
    by_score, by_transition = np.zeros(scores.shape), np.zeros(transitions.shape)
    emitted, forward = np.empty((longest, edge)), np.empty((longest, edge))
    backward, ahead, loss = np.empty(edge), np.empty(edge), 0.0
    for s in range(sentences):
        head, last = heads[s], lengths[s] - 1
        factor, counts, previous = factors[head], by_transition[head], edge
        for t in range(last + 1):
            for j in range(edge):
                ahead[j] = 0.0 if t else factor[edge, j]
            for i in range(edge if t else 0):
                for j in range(edge):
                    ahead[j] += forward[t - 1, i] * factor[i, j]
            top, total, label = scores[t, s].max(), 0.0, gold[t, s]
            for j in range(edge):
                emitted[t, j] = math.exp(scores[t, s, j] - top)
                total += ahead[j] * emitted[t, j]
            for j in range(edge):
                emitted[t, j] /= total
                forward[t, j] = ahead[j] * emitted[t, j]
            loss += top + np.log(total) - scores[t, s, label] - transitions[head, previous, label]
            by_score[t, s, label] -= 1
            counts[previous, label] -= 1
            previous = label

        total = (forward[last] * factor[:edge, edge]).sum()
        loss += np.log(total) - transitions[head, previous, edge]
        counts[previous, edge] -= 1
        for i in range(edge):
            backward[i] = factor[i, edge] / total
            counts[i, edge] += forward[last, i] * backward[i]
        for t in range(last, -1, -1):
            for j in range(edge):
                by_score[t, s, j] += forward[t, j] * backward[j]
                ahead[j] = emitted[t, j] * backward[j]
            for i in range(edge if t else 0):
                total = 0.0
                for j in range(edge):
                    total += factor[i, j] * ahead[j]
                    counts[i, j] += forward[t - 1, i] * factor[i, j] * ahead[j]
                backward[i] = total
        for j in range(edge):
            counts[edge, j] += forward[0, j] * backward[j]
    return loss, by_score, by_transition
