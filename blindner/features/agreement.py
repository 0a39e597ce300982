"""Letting a word's occurrences in one document vote on each other's type."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..crf.chain import Chain
from ..data.table import TokenTable, intern
from .document import repeats
from .labels import Labels

# That a word is no name elsewhere says less than that it is one.
_OUTSIDE_VOTE = 1 / 3


def with_agreement(chain: Chain, labels: Labels, table: TokenTable, weight: float) -> Chain:
    """Add to each label's score `weight` times the marginals of its type, summed over the word's
    other occurrences and divided by the number of all of them."""
    if not weight:
        return chain
    types, type_of = intern(labels.types)
    marginals, same = chain.marginals(), repeats(table)
    sizes, votes = np.bincount(same)[same], np.zeros_like(marginals)
    for number in range(len(types)):
        chances = marginals[:, type_of == number].sum(axis=1)
        elsewhere = np.bincount(same, chances)[same] - chances
        votes[:, type_of == number] = (elsewhere / sizes)[:, None]
    votes[:, 0] *= _OUTSIDE_VOTE
    return replace(chain, unary=chain.unary + weight * votes)
