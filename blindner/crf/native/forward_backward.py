"""The negative log-likelihood of blocks of sentences, and its derivatives by their scores."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Doubles, Floats, Ints, Longs, positions_in, run_of
from ...jit import inline, kernel
from ...simd import (
    LANES,
    exp,
    fma,
    fma_each,
    larger,
    largest,
    load,
    splat,
    splat_at,
    splat_each,
    splat_square,
    store,
    store_square,
    total,
)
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
    do not wait for each other, so the processor overlaps their steps. It opens with the first
    token of each of the block's `sentences`.
    """

    starts: Longs
    positions: Ints
    order: Ints
    sentences: Longs

    @classmethod
    def of(cls, sentence_starts: Longs) -> Blocks:
        marks = np.searchsorted(sentence_starts, np.arange(0, sentence_starts[-1], _BLOCK_TOKENS))
        starts = np.unique(np.append(sentence_starts[marks], sentence_starts[-1]))
        positions, block = positions_in(sentence_starts), run_of(starts)
        order = np.lexsort((positions, block)) - starts[block]
        sentences = np.bincount(block[positions == 0], minlength=len(starts) - 1)
        return cls(starts, positions, order.astype(np.int32), sentences)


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
    eights: tuple[int, ...],
) -> None:
    """Fill, for blocks `first` to `end`: P(label) less the gold indicator; the sum of
    log Z less the gold unary scores; and the expected transition counts over their `factors`.
    In each, a token counts `importance` times.

    `factors` is exp(transitions) on any scale, padded with zeros; `reverse` is its transpose.
    `eights` has an item for each eight of their columns. A tuple's length is part of its type,
    so the kernel is compiled for that width, and loses its innermost loops.
    """
    labels, width = pairs.shape[1], LANES * len(eights)
    longest = 0
    for block in range(first, end):
        longest = max(longest, blocks.starts[block + 1] - blocks.starts[block])
    emit = np.empty((longest, width), np.float32)
    alpha = np.empty((longest, width), np.float32)
    beta = np.empty((longest, width), np.float32)
    scales = np.empty(longest, np.float32)
    padding, partial = np.zeros(width, np.float32), np.empty((LANES, LANES), np.float32)
    padding[labels:] = -np.inf
    for block in range(first, end):
        a, b = blocks.starts[block], blocks.starts[block + 1]
        order, counts, tags = blocks.order[a:b], importance[a:b], gold[a:b]
        sentences = blocks.sentences[block]
        sum_rows(row_starts[a : b + 1], rows, table, emit)
        losses[block] = _exponentiate(width, emit, padding, tags, counts, beta)
        _forward(width, order, sentences, factors, emit, alpha, scales)
        losses[block] += _log_product(order, scales, counts)
        _backward(width, order, sentences, reverse, emit, beta)
        _count_pairs(width, order, sentences, counts, alpha, emit, partial, pairs[block])
        for t in range(b - a):
            for i in range(t * width, t * width + width, LANES):
                chances = load(alpha, i) * load(beta, i)
                store(residuals, a * width + i, chances * splat_at(counts, t))
        for t in range(b - a):
            residuals[np.uint64(a + t), np.uint64(tags[t])] -= counts[t]


@inline
def _exponentiate(
    width: int, emit: Floats, padding: Floats, gold: Ints, counts: Floats, beta: Floats
) -> float:
    """Turn scores into exp(score - the token's best), and start beta at one."""
    loss = 0.0
    for t in range(len(gold)):
        tops = splat(-np.inf)
        for lanes in range(0, width, LANES):
            tops = larger(tops, load(emit, t * width + lanes) + load(padding, lanes))
        top = largest(tops)
        loss += counts[t] * (top - emit[t, np.uint64(gold[t])])
        for lanes in range(0, width, LANES):
            below = load(emit, t * width + lanes) + load(padding, lanes) - splat(top)
            store(emit, t * width + lanes, larger(below, splat(_FLOOR)))
    # Short loops keep more tokens in flight than one long one would.
    for at in range(0, len(gold) * width, LANES):
        store(emit, at, exp(load(emit, at)))
        store(beta, at, splat(1.0))
    return loss


@inline
def _row_times(width: int, rows: Floats, t: int, matrix: Floats, lanes: int) -> Any:
    """Eight entries, from `lanes` on, of rows[t] @ matrix."""
    result = splat(0.0)
    for eight in range(0, width, LANES):
        for i in range(LANES):
            entries = load(matrix, (eight + i) * width + lanes)
            result = fma(splat_at(rows, t * width + eight + i), entries, result)
    return result


@inline
def _forward(
    width: int,
    order: Ints,
    sentences: int,
    factors: Floats,
    emit: Floats,
    alpha: Floats,
    scales: Floats,
) -> None:
    # alpha[t, j] = emit[t, j] · Σ_i alpha[t-1, i] · factors[i, j] / scale[t]
    # The scales make each row sum to one, and multiply to Z. Each is folded into emit[t].
    for step, t in enumerate(order):
        sums = splat(0.0)
        for lanes in range(0, width, LANES):
            row = load(emit, t * width + lanes)
            if step >= sentences:
                row = row * _row_times(width, alpha, t - 1, factors, lanes)
            store(alpha, t * width + lanes, row)
            sums = sums + row
        scales[step] = scale = total(sums)
        inverse = splat(np.float32(1) / scale)
        for lanes in range(0, width, LANES):
            at = t * width + lanes
            store(alpha, at, load(alpha, at) * inverse)
            store(emit, at, load(emit, at) * inverse)


@inline
def _log_product(order: Ints, scales: Floats, counts: Floats) -> float:
    """Σ count · log scale. One logarithm serves a run of tokens that count alike."""
    logs, product, count = 0.0, 1.0, counts[0]
    for step, t in enumerate(order):
        if counts[np.uint64(t)] != count or not 1e-250 < product < 1e250:
            logs, product, count = logs + count * math.log(product), 1.0, counts[np.uint64(t)]
        product *= scales[step]
    return float(logs + count * math.log(product))


@inline
def _backward(
    width: int, order: Ints, sentences: int, reverse: Floats, emit: Floats, beta: Floats
) -> None:
    # beta[t-1, i] = Σ_j factors[i, j] · emit[t, j] · beta[t, j], and emit[t] takes in beta[t].
    for step in range(len(order) - 1, sentences - 1, -1):
        t = order[np.uint64(step)]
        for lanes in range(0, width, LANES):
            at = t * width + lanes
            store(emit, at, load(emit, at) * load(beta, at))
        for lanes in range(0, width, LANES):
            store(beta, (t - 1) * width + lanes, _row_times(width, emit, t, reverse, lanes))


@inline
def _count_pairs(
    width: int,
    order: Ints,
    sentences: int,
    counts: Floats,
    alpha: Floats,
    ahead: Floats,
    partial: Floats,
    pairs: Doubles,
) -> None:
    # pairs[i, j] = Σ_t count[t] · alpha[t-1, i] · ahead[t, j], eight by eight at a time.
    labels = len(pairs)
    pairs[:] = 0.0
    for low in range((len(order) - 1) // _FLUSH_EVERY * _FLUSH_EVERY, -1, -_FLUSH_EVERY):
        high = min(low + _FLUSH_EVERY, len(order))
        for eight in range(0, width, LANES):
            for lanes in range(0, width, LANES):
                sums = splat_square(0.0)
                for step in range(high - 1, max(low, sentences) - 1, -1):
                    t = order[np.uint64(step)]
                    behind = splat_each(alpha, (t - 1) * width + eight, 1)
                    sums = fma_each(
                        behind, load(ahead, t * width + lanes) * splat_at(counts, t), sums
                    )
                store_square(partial, 0, LANES, sums)
                for i in range(min(LANES, labels - eight)):
                    for j in range(min(LANES, labels - lanes)):
                        pairs[np.uint64(eight + i), np.uint64(lanes + j)] += partial[i, j]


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
