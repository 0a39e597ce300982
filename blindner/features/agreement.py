"""Letting a word's occurrences in one document vote on each other's type."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Ints
from ..crf.chain import Chain
from ..data.table import TokenTable
from ..jit import lean_kernel
from .labels import Labels

# That a word is no name elsewhere says less than that it is one.
_OUTSIDE_VOTE = 1 / 3


def with_agreement(chain: Chain, labels: Labels, table: TokenTable, weight: float) -> Chain:
    """Add to each label's score `weight` times the marginals of its type, summed over the word's
    other occurrences and divided by the number of all of them."""
    if not weight:
        return chain
    firsts = table.first_occurrences
    sizes = np.bincount(firsts)
    if np.count_nonzero(sizes) == len(firsts):
        return chain
    unary, totals = chain.unary.copy(), np.zeros((len(sizes), len(labels.types)))
    _vote(chain.marginals(), labels.type_numbers, firsts, sizes, float(weight), totals, unary)
    return Chain(unary, chain.transitions, chain.sentence_starts)


@lean_kernel
def _vote(
    marginals: Doubles,
    type_of: Ints,
    firsts: Ints,
    sizes: NDArray[np.intp],
    weight: float,
    totals: Doubles,
    unary: Doubles,
) -> None:
    # totals[word, type] = Σ P(type at t) over the word's occurrences t
    for t in range(len(firsts)):
        for label in range(len(type_of)):
            totals[firsts[t], type_of[label]] += marginals[t, label]
    for t in range(len(firsts)):
        if sizes[firsts[t]] > 1:
            for label in range(len(type_of)):
                elsewhere = totals[firsts[t], type_of[label]]
                for other in range(len(type_of)):
                    if type_of[other] == type_of[label]:
                        elsewhere -= marginals[t, other]
                strength = weight if label else weight * _OUTSIDE_VOTE
                unary[t, label] += strength * elsewhere / sizes[firsts[t]]
