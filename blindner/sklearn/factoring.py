"""From each token's flat list of attributes to a design in which shared work is done once.

Feature dicts do not say that a word's suffix follows from the word. That is found here, by
joining families of attributes while few combinations of them occur.
"""

from __future__ import annotations

from functools import cache
from itertools import combinations

import numpy as np
import scipy.sparse

from ..arrays import Bools, Floats, Ints, Longs, starts_of
from ..crf.design import Dense, Design
from ..crf.ragged import Ragged
from ..jit import kernel
from .features import Features, Words

# An attribute that takes only whole values up to this is listed that many times.
_MOST_REPEATS = 4
# A real-valued attribute on this share of the tokens is cheaper with its zeros stored.
_DENSE_SHARE = 0.2
# Families are joined by the evidence of this many tokens, and only the commonest are.
_SAMPLE, _MOST_FAMILIES = 12_000, 48
# What an attribute of a bundle costs, against one that a token lists itself.
_BUNDLED_COST = 1.5


def factored(features: Features, families: Words) -> tuple[Design, Longs]:
    """The design, and which of the given attributes each of its own is."""
    (starts, items), values, sentence_starts = features
    tokens = len(starts) - 1
    uses, is_real = _survey(items, values, len(families))
    # Counted attributes come first, then a sparse block and a dense one.
    kinds = np.where(is_real, np.where(uses > _DENSE_SHARE * tokens, 2, 1), 0)
    order = np.argsort(kinds, kind="stable")
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order))
    counted = Ragged(*_repeated(starts, items, values, np.where(is_real, np.int32(-1), numbers)))
    groups = _groups(counted, families[order], np.where(is_real, 0, uses)[order])

    columns, bundles, blocks, bundle = [], [], [], 0
    for group, digests in enumerate(_digests(*counted, groups, int(groups.max(initial=-1)) + 1)):
        examples, rows = _distinct(digests, len(order) + bundle)
        taken = np.where(groups == group, np.arange(len(order), dtype=np.int32), np.int32(-1))
        bundles.append(_lists(counted, examples).renumbered(taken))
        columns.append(rows)
        bundle += len(examples)
    for kind in np.unique(kinds[is_real]):
        members = np.flatnonzero(kinds == kind)
        matrix = scipy.sparse.csr_array((values, items, starts), (tokens, len(order)))[:, members]
        entries = (_random(len(members))[matrix.indices] * _scrambled(matrix.data)).cumsum()
        digests = np.diff(np.concatenate((np.zeros(1, np.uint64), entries))[matrix.indptr])
        examples, rows = _distinct(digests, len(order) + bundle)
        block = matrix[examples].toarray() if kind == 2 else matrix[examples]
        blocks.append(Dense(block, int(numbers[members[0]]), bundle))
        bundles.append(Ragged.from_columns([], len(examples)))
        columns.append(rows)
        bundle += len(examples)
    direct = np.where(groups < 0, np.arange(len(order), dtype=np.int32), np.int32(-1))
    listed = _side_by_side(counted.renumbered(direct), Ragged.from_columns(columns, tokens))
    design = Design(listed, Ragged.concatenate(bundles), len(order), sentence_starts, tuple(blocks))
    return design, order


def _groups(tokens: Ragged, families: Words, uses: Longs) -> Ints:
    """For each attribute, the group of families whose bundles hold it, or -1."""
    _, family_of = np.unique(families, return_inverse=True)
    shares = np.bincount(family_of, uses) / max(1, tokens.size)
    common = np.argsort(-shares, kind="stable")[: min(_MOST_FAMILIES, (shares > 0.05).sum())]
    ranks = np.full(len(shares), -1, np.int32)
    ranks[common] = np.arange(len(common))
    sample = _lists(tokens, np.arange(0, tokens.size, tokens.size // _SAMPLE + 1))
    digests = _digests(*sample, ranks[family_of], len(common))

    @cache
    def bundled_cost(group: frozenset[int]) -> float:
        ordered = np.sort(digests[list(group)].sum(axis=0))
        variety = (1 + np.count_nonzero(ordered[1:] != ordered[:-1])) / sample.size
        return float(1 + _BUNDLED_COST * variety * direct_cost(group))

    @cache
    def direct_cost(group: frozenset[int]) -> float:
        return float(shares[common[list(group)]].sum())

    @cache
    def saving(pair: tuple[frozenset[int], frozenset[int]]) -> float:
        apart = sum(
            bundled_cost(group) if len(group) > 1 else min(bundled_cost(group), direct_cost(group))
            for group in pair
        )
        return apart - bundled_cost(pair[0] | pair[1])

    groups = [frozenset([rank]) for rank in range(len(common))]
    while len(groups) > 1 and saving(best := max(combinations(groups, 2), key=saving)) > 0:
        groups = [*(group for group in groups if group not in best), best[0] | best[1]]
    numbers = np.full(len(shares), -1, np.int32)
    for number, group in enumerate(g for g in groups if bundled_cost(g) < direct_cost(g)):
        numbers[common[list(group)]] = number
    return numbers[family_of]


def _random(count: int) -> Words:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def _scrambled(values: Floats) -> Words:
    bits = values.view(np.uint32).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(32)
    return bits


def _digests(starts: Longs, items: Ints, groups: Ints, count: int) -> Words:
    """For each group and list, the sum of a random number over the list's items in the group."""
    return _sums_by_group(starts, items, groups, _random(len(groups)), count)[:, :-1].T.copy()


def _distinct(digests: Words, first_row: int) -> tuple[Longs, Ints]:
    """The first token with each distinct digest, and each token's row among those."""
    _, firsts, inverse = np.unique(digests, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], (first_row + np.argsort(order)[inverse]).astype(np.int32)


def _lists(ragged: Ragged, chosen: Longs) -> Ragged:
    sizes = np.diff(ragged.starts)[chosen]
    starts = starts_of(sizes)
    shifts = np.repeat(ragged.starts[chosen] - starts[:-1], sizes)
    return Ragged(starts, ragged.items[np.arange(starts[-1]) + shifts])


def _side_by_side(left: Ragged, right: Ragged) -> Ragged:
    ends = np.repeat(left.starts[1:], np.diff(right.starts))
    return Ragged(left.starts + right.starts, np.insert(left.items, ends, right.items))


@kernel
def _survey(items: Ints, values: Floats, count: int) -> tuple[Longs, Bools]:
    """How often each attribute is not zero, and whether any of its values is no small count."""
    uses, is_real = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    for item, value in zip(items, values):  # noqa: B905  (numba's zip takes no keyword)
        uses[item] += value != 0
        if value != np.floor(value) or not 0 <= value <= _MOST_REPEATS:
            is_real[item] = True
    return uses, is_real


@kernel
def _repeated(starts: Longs, items: Ints, values: Floats, numbers: Ints) -> tuple[Longs, Ints]:
    """Each item under its new number, as often as its value says; dropped if that is negative."""
    total = 0
    for j in range(len(items)):
        total += int(values[j]) if numbers[items[j]] >= 0 else 0
    new_starts, new_items, used = np.zeros(len(starts), np.int64), np.empty(total + 1, np.int32), 0
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            new_items[used] = number = numbers[items[j]]
            times = int(values[j]) if number >= 0 else 0
            for again in range(1, times):
                new_items[used + again] = number
            used += times
        new_starts[i + 1] = used
    return new_starts, new_items[:used]


@kernel
def _sums_by_group(starts: Longs, items: Ints, groups: Ints, random: Words, count: int) -> Words:
    """The last column takes the items of group -1."""
    sums = np.zeros((len(starts) - 1, count + 1), np.uint64)
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            sums[i, groups[items[j]]] += random[items[j]]
    return sums
