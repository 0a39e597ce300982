"""Decoding by Gibbs sampling with simulated annealing."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Doubles, Ints, Longs
from ..jit import kernel
from ..rng import State, uniform_pair
from .chain import Chain


def annealed_path(chain: Chain, start: Ints, sweeps: int, states: State) -> Ints:
    """From the allowed path `start`, cool linearly from 1 to 0. `states` has one per sentence."""
    path = start.copy()
    temperatures = np.linspace(1.0, 0.0, sweeps + 1)
    sweep(chain.unary, chain.transitions, chain.sentence_starts, temperatures, states, path)
    return path


@kernel
def sweep(
    unary: Doubles,
    transitions: Doubles,
    starts: Longs,
    temperatures: Doubles,
    states: State,
    path: Ints,
) -> None:
    """Redraw each label given its neighbours, once for each temperature.

    At temperature zero the best label is taken, until no label changes.
    """
    scores = np.empty(unary.shape[1])
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for temperature in temperatures:
            repeat = True
            while repeat:
                repeat = False
                for t in range(first, end):
                    best = path[t]
                    for label in range(len(scores)):
                        before = transitions[path[t - 1], label] if t > first else 0.0
                        after = transitions[label, path[t + 1]] if t + 1 < end else 0.0
                        scores[label] = unary[t, label] + before + after
                    for label in range(len(scores)):
                        if scores[label] > scores[best] + 1e-9:
                            best = label
                    if temperature > 0:
                        chance = float(uniform_pair(states, sentence)[0])
                        best = _draw(scores, scores[best], temperature, chance)
                    elif best != path[t]:
                        repeat = True
                    path[t] = best


@kernel
def _draw(scores: Doubles, top: float, temperature: float, chance: float) -> int:
    total = 0.0
    for label in range(len(scores)):
        total += math.exp((scores[label] - top) / temperature)
        scores[label] = total
    label = 0
    while label < len(scores) - 1 and scores[label] <= chance * total:
        label += 1
    return label
