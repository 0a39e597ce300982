"""Decoding by segments' marginal probabilities, which suits F1 better than the best path does.

Naming an entity raises the expected F1 when its probability is above about half that F1.
"""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Doubles, Ints, Longs
from ..jit import kernel
from .chain import Chain


def likely_segments(
    chain: Chain, openers: Ints, continuers: Ints, threshold: float
) -> list[tuple[float, int, int, int]]:
    """The probability, start, end and kind of each segment above `threshold`. They may overlap.

    A segment of kind i is openers[i], then any number of continuers[i], which is -1 for none.
    """
    scores = (chain.unary, chain.transitions, chain.sentence_starts)
    return _candidates(*scores, *chain.messages, openers, continuers, math.log(threshold))


def likely_path(chain: Chain, openers: Ints, continuers: Ints, threshold: float) -> Ints:
    """The segments above `threshold`, likeliest first where they overlap; label 0 elsewhere."""
    found = likely_segments(chain, openers, continuers, threshold)
    path = np.zeros(len(chain.unary), np.int32)
    for _, start, end, kind in sorted(found, key=lambda segment: -segment[0]):
        if not path[start:end].any():
            path[start], path[start + 1 : end] = openers[kind], continuers[kind]
    return path


@kernel
def _candidates(
    unary: Doubles,
    transitions: Doubles,
    starts: Longs,
    forward: Doubles,
    backward: Doubles,
    log_partition: Doubles,
    openers: Ints,
    continuers: Ints,
    least: float,
) -> list[tuple[float, int, int, int]]:
    # P(the segment ends at t) = P(it reaches t) - P(it reaches t + 1)
    found = []
    for sentence in range(len(starts) - 1):
        for start in range(starts[sentence], starts[sentence + 1]):
            for kind in range(len(openers)):
                label, inside, end = openers[kind], continuers[kind], start + 1
                so_far = forward[start, label] - log_partition[sentence]
                reach = so_far + backward[start, label]
                while reach > least:
                    further = -np.inf
                    if inside >= 0 and end < starts[sentence + 1]:
                        so_far += transitions[label, inside] + unary[end, inside]
                        further = so_far + backward[end, inside]
                    chance = math.exp(reach) - math.exp(further)
                    if chance > math.exp(least):
                        found.append((chance, start, end, kind))
                    label, end, reach = inside, end + 1, further
    return found
