"""Gibbs sampling of a new document's topics, with the fitted topics held fixed."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, Longs
from ..jit import kernel
from ..rng import State, uniform_pair
from ..simd import LANES, fma, load, padded, splat, store, total
from .drawing import choose, eights_of


def sampled_topic_weights(
    likelihoods: Floats, rows: Ints, starts: Longs, alpha: float, sweeps: int, states: State
) -> Floats:
    """P(topic | document) for each token, where likelihoods[rows[i], k] is P(token i | k).

    The label is summed out of the likelihood, which mixes faster than drawing labels and topics
    in turn. Each token's conditional is averaged over the second half of the sweeps.
    """
    topics = likelihoods.shape[1]
    if topics == 1:
        return np.ones((len(rows), 1), np.float32)
    wide = np.pad(likelihoods, ((0, 0), (0, padded(topics) - topics)))
    weights = np.zeros((len(rows), wide.shape[1]), np.float32)
    settings = topics, eights_of(topics), np.float32(alpha), sweeps
    _sample(wide, rows, starts, *settings, states.copy(), weights)
    return weights[:, :topics]


@kernel
def _sample(
    likelihoods: Floats,
    rows: Ints,
    starts: Longs,
    topic_count: int,
    eights: tuple[int, ...],
    alpha: np.float32,
    sweeps: int,
    states: State,
    weights: Floats,
) -> None:
    # Topic k has the weight (n_dk + α) · likelihood[k]. Sweep 0 starts from an empty document.
    width = len(eights) * LANES or likelihoods.shape[1]
    n_dk, sums = np.zeros(width, np.int32), np.zeros(width, np.float32)
    topics = np.zeros(len(rows), np.int32)
    burn_in = sweeps // 2
    share = np.float32(1 / (sweeps - burn_in))
    for document in range(len(starts) - 1):
        n_dk[:] = 0
        for sweep in range(sweeps + 1):
            for i in range(starts[document], starts[document + 1]):
                n_dk[topics[i]] -= sweep > 0
                at, running = rows[i] * width, splat(0.0)
                for k in range(0, width, LANES):
                    running = fma(load(n_dk, k) + splat(alpha), load(likelihoods, at + k), running)
                    store(sums, k, running)
                if sweep > burn_in:
                    scale = splat(share / total(running))
                    for k in range(0, width, LANES):
                        weight = (load(n_dk, k) + splat(alpha)) * load(likelihoods, at + k)
                        store(
                            weights, i * width + k, fma(weight, scale, load(weights, i * width + k))
                        )
                new = choose(sums, width, running, uniform_pair(states, document))
                if new < topic_count:
                    topics[i] = new
                n_dk[topics[i]] += 1
