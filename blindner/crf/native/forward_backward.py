"""The negative log-likelihood of blocks of sentences, and its derivatives by their scores."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Doubles, Floats, Ints, Longs, positions_in, run_of
from ...jit import inline, kernel
from ...simd import LANES, exp, fma, larger, largest, load, splat, splat_at, store, total
from ..chain import log_messages
from ..ragged import sum_rows

# The scaled float32 pass is exact to rounding while no two transitions differ by more than this:
# a label under the floor, lifted on the way in and on the way out, stays under e^-14, and no
# product falls below the smallest normal number. Beyond it, the pass in logarithms takes over.
SAFE_RANGE = 24.0
_FLOOR = -62.0
# A block's tables fit in the first two levels of cache.
_BLOCK_TOKENS = 512
# Float32 sums of like terms drift, so they are moved into float64 this often.
_FLUSH_EVERY = 64


class Blocks(NamedTuple):
    """Fixed runs of sentences, whose sums are added in one order whatever the threads.

    `order` lists each block's tokens by their position in the sentence. Neighbours in that list
    do not wait for each other, so the processor overlaps their steps.
    """

    starts: Longs
    positions: Ints
    order: Ints

    @classmethod
    def of(cls, sentence_starts: Longs) -> Blocks:
        marks = np.searchsorted(sentence_starts, np.arange(0, sentence_starts[-1], _BLOCK_TOKENS))
        starts = np.unique(np.append(sentence_starts[marks], sentence_starts[-1]))
        positions, block = positions_in(sentence_starts), run_of(starts)
        order = np.lexsort((positions, block)) - starts[block]
        return cls(starts, positions, order.astype(np.int32))


@kernel
def scaled_blocks(
    blocks: Blocks,
    first: int,
    end: int,
    row_starts: Longs,
    rows: Ints,
    table: Floats,
    factors: Floats,
    reverse: Floats,
    gold: Ints,
    importance: Floats,
    residuals: Floats,
    losses: Doubles,
    pairs: Doubles,
) -> None:
    """Fill, for blocks `first` to `end`: P(label) less the gold indicator; the sum of
    log Z less the gold unary scores; and the expected transition counts over their `factors`.
    In each, a token counts `importance` times.

    `factors` is exp(transitions) on any scale, padded with zeros; `reverse` is its transpose.
    """
    labels, width = pairs.shape[1], len(factors)
    longest = 0
    for block in range(first, end):
        longest = max(longest, blocks.starts[block + 1] - blocks.starts[block])
    emit = np.empty((longest, width), np.float32)
    alpha = np.empty((longest, width), np.float32)
    beta = np.empty((longest, width), np.float32)
    partial = np.zeros((width, width), np.float32)
    padding = np.zeros(width, np.float32)
    padding[labels:] = -np.inf
    for block in range(first, end):
        a, b = blocks.starts[block], blocks.starts[block + 1]
        order, positions = blocks.order[a:b], blocks.positions[a:b]
        counts = importance[a:b]
        sum_rows(row_starts[a : b + 1], rows, table, emit)
        losses[block] = _exponentiate(emit, padding, gold[a:b], counts, beta)
        losses[block] += _forward(order, positions, counts, factors, emit, alpha)
        _backward(order, positions, counts, reverse, emit, alpha, beta, partial, pairs[block])
        for t in range(b - a):
            for i in range(t * width, (t + 1) * width, LANES):
                chances = load(alpha, i) * load(beta, i)
                store(residuals, a * width + i, chances * splat_at(counts, t))
        for t in range(a, b):
            residuals[t, gold[t]] -= importance[t]


@inline
def _exponentiate(emit: Floats, padding: Floats, gold: Ints, counts: Floats, beta: Floats) -> float:
    """Turn scores into exp(score - the token's best), and start beta at one."""
    width = emit.shape[1]
    loss = 0.0
    for t in range(len(gold)):
        tops = splat(-np.inf)
        for lanes in range(0, width, LANES):
            tops = larger(tops, load(emit, t * width + lanes) + load(padding, lanes))
        top = largest(tops)
        loss += counts[t] * (top - emit[t, gold[t]])
        for lanes in range(0, width, LANES):
            below = load(emit, t * width + lanes) + load(padding, lanes) - splat(top)
            store(emit, t * width + lanes, exp(larger(below, splat(_FLOOR))))
            store(beta, t * width + lanes, splat(1.0))
    return loss


@inline
def _row_times(rows: Floats, t: int, matrix: Floats, lanes: int) -> Any:
    """Eight entries, from `lanes` on, of rows[t] @ matrix."""
    width, result = len(matrix), splat(0.0)
    for eight in range(0, width, LANES):
        for i in range(LANES):
            entries = load(matrix, (eight + i) * width + lanes)
            result = fma(splat_at(rows, t * width + eight + i), entries, result)
    return result


@inline
def _forward(
    order: Ints, positions: Ints, counts: Floats, factors: Floats, emit: Floats, alpha: Floats
) -> float:
    # alpha[t, j] = emit[t, j] · Σ_i alpha[t-1, i] · factors[i, j] / scale[t]
    # The scales make each row sum to one, and multiply to Z. Each is folded into emit[t].
    width = len(factors)
    log_product, product, count = 0.0, 1.0, counts[0]
    for t in order:
        sums = splat(0.0)
        for lanes in range(0, width, LANES):
            row = load(emit, t * width + lanes)
            if positions[t] > 0:
                row = row * _row_times(alpha, t - 1, factors, lanes)
            store(alpha, t * width + lanes, row)
            sums = sums + row
        scale = total(sums)
        inverse = splat(np.float32(1) / scale)
        for at in range(t * width, (t + 1) * width, LANES):
            store(alpha, at, load(alpha, at) * inverse)
            store(emit, at, load(emit, at) * inverse)
        # One logarithm serves a run of tokens that count alike.
        if counts[t] != count or not 1e-250 < product < 1e250:
            log_product, product, count = log_product + count * math.log(product), 1.0, counts[t]
        product *= scale
    return float(log_product + count * math.log(product))


@inline
def _backward(
    order: Ints,
    positions: Ints,
    counts: Floats,
    reverse: Floats,
    emit: Floats,
    alpha: Floats,
    beta: Floats,
    partial: Floats,
    pairs: Doubles,
) -> None:
    # beta[t-1, i] = Σ_j factors[i, j] · emit[t, j] · beta[t, j]
    # pairs[i, j]  = Σ_t alpha[t-1, i] · emit[t, j] · beta[t, j]
    labels, width = len(pairs), len(reverse)
    pairs[:] = 0.0
    for step in range(len(order) - 1, -1, -1):
        t = order[step]
        if positions[t] > 0:
            for lanes in range(0, width, LANES):
                ahead = load(emit, t * width + lanes) * load(beta, t * width + lanes)
                store(emit, t * width + lanes, ahead)
                ahead = ahead * splat_at(counts, t)
                for eight in range(0, width, LANES):
                    for i in range(LANES):
                        behind = splat_at(alpha, (t - 1) * width + eight + i)
                        at = (eight + i) * width + lanes
                        store(partial, at, fma(behind, ahead, load(partial, at)))
            for lanes in range(0, width, LANES):
                store(beta, (t - 1) * width + lanes, _row_times(emit, t, reverse, lanes))
        if step % _FLUSH_EVERY == 0:
            for i in range(labels):
                for j in range(labels):
                    pairs[i, j] += partial[i, j]
                    partial[i, j] = 0.0


def in_logarithms(
    unary: Doubles,
    transitions: Doubles,
    sentence_starts: Longs,
    gold: Ints,
    importance: Floats,
    residuals: Floats,
) -> tuple[float, Doubles]:
    """Fill the residuals for any weights; return log Z less the gold unary scores, and the
    expected transition counts."""
    forward, backward, log_partition = log_messages(unary, transitions, sentence_starts)
    backward -= log_partition[run_of(sentence_starts), None]
    tokens = np.arange(len(gold))
    residuals[:, : len(transitions)] = np.exp(forward + backward)
    residuals[tokens, gold] -= 1
    residuals *= importance[:, None]
    inner = np.flatnonzero(positions_in(sentence_starts))
    ahead = (unary + backward)[inner]
    pairs = [
        (np.exp(forward[inner - 1, i, None] + leaving + ahead) * importance[inner, None]).sum(
            axis=0
        )
        for i, leaving in enumerate(transitions)
    ]
    every_path = (log_partition * importance[sentence_starts[:-1]]).sum()
    return float(every_path - (unary[tokens, gold] * importance).sum()), np.array(pairs)
