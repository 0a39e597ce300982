"""Segments' marginal probabilities. Decoding by them suits F1 better than the best path does.

Naming an entity raises the expected F1 when its probability is above about half that F1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Doubles, Ints, Longs, require
from ..jit import lean_kernel
from .chain import Chain


def likely_segments(
    chain: Chain, openers: Ints, continuers: Ints, threshold: float
) -> list[tuple[float, int, int, int]]:
    """The probability, start, end and kind of each segment above `threshold`. They may overlap.

    A segment of kind i is openers[i], then any number of continuers[i], which is -1 for none.
    """
    scores = chain.unary, chain.transitions, chain.sentence_starts, *chain.messages
    room, count = -1, len(chain.unary)
    # Only at a low threshold are there more segments than tokens, and a second search.
    while room < count:
        room, chances, places = count, np.empty(count), np.empty((3, count), np.int64)
        count = _search(*scores, openers, continuers, math.log(threshold), chances, places)
    return list(zip(chances[:count].tolist(), *places[:, :count].tolist(), strict=True))


def likely_path(chain: Chain, openers: Ints, continuers: Ints, threshold: float) -> Ints:
    """The segments above `threshold`, likeliest first where they overlap; label 0 elsewhere."""
    found = likely_segments(chain, openers, continuers, threshold)
    path, is_taken = np.zeros(len(chain.unary), np.int32), bytearray(len(chain.unary))
    for _, start, end, kind in sorted(found, key=lambda segment: -segment[0]):
        if not any(is_taken[start:end]):
            is_taken[start:end] = b"\1" * (end - start)
            path[start:end] = continuers[kind]
            path[start] = openers[kind]
    return path


def segment_probabilities(
    chain: Chain, path: Ints, bounds: Sequence[Sequence[int]], continues: Bools
) -> list[float]:
    """For each (start, end), in order: P(the path's labels there, then none that `continues`)."""
    if not bounds:
        return []
    scores = chain.unary, chain.transitions, chain.sentence_starts, *chain.messages
    chances = np.zeros(len(bounds))
    _probabilities(*scores, path, np.array(bounds, np.int64), continues, chances)
    listed = chances.tolist()
    require(math.isfinite(sum(listed)), "scores")
    return [min(1.0, chance) for chance in listed]


@lean_kernel
def _search(
    unary: Doubles,
    transitions: Doubles,
    starts: Longs,
    forward: Doubles,
    backward: Doubles,
    log_partition: Doubles,
    openers: Ints,
    continuers: Ints,
    least: float,
    chances: Doubles,
    places: Longs,
) -> int:
    """Count the segments, and record as many as there is room for."""
    # P(the segment ends at t) = P(it reaches t) - P(it reaches t + 1)
    count = 0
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
                        if count < len(chances):
                            chances[count] = chance
                            places[0, count], places[1, count], places[2, count] = start, end, kind
                        count += 1
                    label, end, reach = inside, end + 1, further
    return count


@lean_kernel
def _probabilities(
    unary: Doubles,
    transitions: Doubles,
    starts: Longs,
    forward: Doubles,
    backward: Doubles,
    log_partition: Doubles,
    path: Ints,
    bounds: Longs,
    continues: Bools,
    chances: Doubles,
) -> None:
    sentence = 0
    for i in range(len(bounds)):
        start, end = bounds[i, 0], bounds[i, 1]
        while starts[sentence + 1] <= start:
            sentence += 1
        score = forward[start, path[start]] - log_partition[sentence]
        for t in range(start + 1, end):
            score += transitions[path[t - 1], path[t]] + unary[t, path[t]]
        if end == starts[sentence + 1]:
            chances[i] = math.exp(score)
            continue
        for label in range(len(continues)):
            if not continues[label]:
                ahead = transitions[path[end - 1], label] + unary[end, label] + backward[end, label]
                chances[i] += math.exp(score + ahead)
