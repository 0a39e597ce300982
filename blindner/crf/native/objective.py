"""CRFsuite's objective less its L1 term: Σ weight · -log P(gold | sentence) + Σ penalty · w²."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bools, Doubles, Floats, Ints, Longs
from ...jit import kernel
from ...simd import LANES, aligned_zeros, larger, load, padded, smaller, splat, store
from ..dense import add_product, add_transposed_product
from ..design import Design
from ..ragged import Holders, add_rows, sum_rows
from .forward_backward import SAFE_RANGE, Blocks, in_logarithms, scaled_blocks
from .team import Team

# Penalty terms are summed over fixed stretches of the parameters.
_STRETCH = 16_384
# Derivatives flow back from this many of the tokens' values at a time, which stay in cache.
_TILE_VALUES = 2**21
# Keeps the scaling finite without a penalty.
_LEAST_CURVATURE = 1e-3


class Pairs(NamedTuple):
    """What has a weight, of attributes × labels and of previous label × label."""

    state: Bools
    transitions: Bools


class Objective:
    """The parameters are the free (attribute, label) cells, then every transition.
    `pairs` says which are free; True is all of them, and False the cells seen in the gold.

    Scores flow down the rows of `table`, from attributes through bundles to tokens.
    Derivatives flow back up the rows of `slopes`, which has the tokens' rows too.
    """

    def __init__(
        self,
        design: Design,
        gold: Ints,
        label_count: int,
        penalties: Doubles,
        transition_penalty: float,
        pairs: Pairs | bool,
        team: Team,
        sentence_weights: Doubles | None = None,
    ) -> None:
        self._design, self._gold, self._labels, self._team = design, gold, label_count, team
        self._blocks = Blocks.of(design.sentence_starts)
        self._importance = np.ones(len(gold), np.float32)
        if sentence_weights is not None:
            self._importance[:] = np.repeat(sentence_weights, np.diff(design.sentence_starts))
        attributes, rows, width = design.attribute_count, design.row_count, padded(label_count)
        self._table = aligned_zeros(rows, width)
        self._slopes = aligned_zeros(rows + len(gold), width)
        self._residuals = self._slopes[rows:]
        tile = max(1, _TILE_VALUES // width)
        self._users = [
            Holders.of(design.tokens, first, first + tile, rows, rows)
            for first in range(0, len(gold), tile)
        ]
        self._users.append(Holders.of(design.bundles, 0, rows - attributes, attributes, attributes))
        self._losses = np.zeros(len(self._blocks.starts) - 1)
        self._pairs = np.zeros((len(self._losses), label_count, label_count))

        inner = np.flatnonzero(self._blocks.positions)
        self._gold_pairs = np.zeros((label_count, label_count))
        np.add.at(
            self._gold_pairs, (gold[inner - 1], gold[inner]), self._importance[inner].astype(float)
        )
        self._expected_pairs = self._gold_pairs
        if not isinstance(pairs, Pairs):
            pairs = Pairs(self._free_cells(pairs), np.ones((label_count, label_count), bool))
        self._cells = np.flatnonzero(np.pad(pairs.state, ((0, 0), (0, width - label_count))))
        self._free_transitions = pairs.transitions
        self.size = len(self._cells) + label_count**2
        self._penalties = self.by_parameter(penalties, transition_penalty)
        self._stretches = -(-len(self._cells) // _STRETCH)

    def _free_cells(self, all_pairs: bool) -> Bools:
        self._residuals[np.arange(len(self._gold)), self._gold] = self._importance
        self._flow_back()
        free = (self._slopes[: self._design.attribute_count, : self._labels] > 0) | all_pairs
        for block in self._design.dense:
            free[block.attributes] = True
        return free

    def by_parameter(self, of_attributes: Doubles, of_transitions: float) -> Floats:
        """For each parameter, its attribute's value or the transitions'."""
        values = np.full(self.size, of_transitions, np.float32)
        values[: len(self._cells)] = of_attributes[self._cells // self._table.shape[1]]
        return values

    def weights(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The state weights, as a view that the next call overwrites, and the transitions."""
        cells, flat = self._cells, self._table.ravel()
        self._team.share(lambda a, b: _place(parameters[a:b], cells[a:b], flat), len(cells))
        transitions = parameters[len(cells) : self.size].reshape(self._labels, self._labels)
        return self._table[: self._design.attribute_count, : self._labels], transitions

    def evaluate(self, parameters: Floats, gradient: Floats) -> float:
        """The loss; its gradient is written to `gradient`."""
        transitions = self.weights(parameters)[1].astype(np.float64)
        self._score_bundles()
        passes = self._scaled if np.ptp(transitions) <= SAFE_RANGE else self._logarithmic
        loss, pairs = passes(transitions)
        self._expected_pairs = pairs
        self._flow_back()

        cells, flat, costs = self._cells, self._slopes.ravel(), np.zeros(self._stretches)
        self._team.share(
            lambda a, b: _collect(a, b, flat, cells, parameters, self._penalties, gradient, costs),
            self._stretches,
        )
        pull = self._penalties[-1] * transitions
        slopes = (pairs - self._gold_pairs + 2 * pull) * self._free_transitions
        gradient[len(cells) : self.size] = slopes.ravel()
        return float(loss + costs.sum() + ((pull - self._gold_pairs) * transitions).sum())

    def scaling(self) -> Floats:
        """The optimiser's diagonal: one over the geometric mean of the penalty's curvature and
        the Hessian's diagonal, at the last point evaluated.

        Attributes overlap so much that the diagonal alone overstates how stiff the common ones
        are, and takes a third more iterations.
        """
        _to_variances(self._residuals, self._importance)
        self._flow_back(squared=True)
        by_label = np.einsum("tl->l", self._residuals)[: self._labels]
        # By its gold count alone, an unused transition looks slack and is thrown out of range.
        counts = np.maximum(self._gold_pairs, self._expected_pairs) + 1
        pairs = np.minimum(np.minimum.outer(by_label, by_label), counts)
        data = np.concatenate((self._slopes.ravel()[self._cells], pairs.ravel()), dtype=np.float32)
        prior = np.maximum(2 * self._penalties, _LEAST_CURVATURE)
        return np.reciprocal(np.sqrt(prior * (prior + data))).astype(np.float32, copy=False)

    def _sum(self, starts: Longs, items: Ints, table: Floats, out: Floats) -> None:
        self._team.share_by_cost(
            lambda a, b: sum_rows(starts[a : b + 1], items, table, out[a:b]), starts - starts[0]
        )

    def _add(self, holders: Holders) -> None:
        rows, (starts, items) = holders
        self._team.share_by_cost(
            lambda a, b: add_rows(rows[a:b], starts[a : b + 1], items, self._slopes), starts
        )

    def _multiply(self, values: Any, table: Floats, out: Floats) -> None:
        if isinstance(values, np.ndarray):
            self._team.share(lambda a, b: add_product(values[a:b], table, out[a:b]), len(values))
        else:
            out += values @ table

    def _multiply_back(self, values: Any, squared: bool, table: Floats, out: Floats) -> None:
        if isinstance(values, np.ndarray):
            self._team.share(partial(add_transposed_product, values, squared, table, out), len(out))
        else:
            out += (values * values if squared else values).T @ table

    def _score_bundles(self) -> None:
        bundles = self._table[self._design.attribute_count :]
        self._sum(*self._design.bundles, self._table, bundles)
        for block in self._design.dense:
            self._multiply(block.values, self._table[block.attributes], bundles[block.bundles])

    def _flow_back(self, squared: bool = False) -> None:
        self._slopes[: self._design.row_count] = 0
        for holders in self._users:
            self._add(holders)
        bundles = self._slopes[self._design.attribute_count : self._design.row_count]
        for block in self._design.dense:
            tables = (bundles[block.bundles], self._slopes[block.attributes])
            self._multiply_back(block.values, squared, *tables)

    def _scaled(self, transitions: Doubles) -> tuple[float, Doubles]:
        labels, top = self._labels, transitions.max()
        factors = np.exp(transitions - top).astype(np.float32)
        wide = np.pad(factors, (0, self._table.shape[1] - labels))
        scores = (*self._design.tokens, self._table, wide, wide.T.copy())
        inputs = (*scores, self._gold, self._importance)
        outputs = (self._residuals, self._losses, self._pairs)
        eights = tuple(range(0, len(wide), LANES))
        self._team.share_by_cost(
            lambda a, b: scaled_blocks(self._blocks, a, b, *inputs, *outputs, eights),
            self._blocks.starts,
        )
        # Rounding a factor shifts every path that uses it. The gold path takes the same shift,
        # or the error would add up over the corpus and make the loss too rough to search.
        used = np.log(factors, dtype=np.float64)
        loss = self._losses.sum() + ((transitions - used) * self._gold_pairs).sum()
        return loss, self._pairs.sum(axis=0) * factors

    def _logarithmic(self, transitions: Doubles) -> tuple[float, Doubles]:
        self._sum(*self._design.tokens, self._table, self._residuals)
        starts, loss, pairs = self._design.sentence_starts, 0.0, np.zeros_like(transitions)
        for first, end in pairwise(self._blocks.starts):
            cuts = starts[np.searchsorted(starts, first) : np.searchsorted(starts, end) + 1] - first
            residuals = self._residuals[first:end]
            unary = residuals[:, : self._labels].astype(np.float64)
            tokens = (self._gold[first:end], self._importance[first:end])
            found = in_logarithms(unary, transitions, cuts, *tokens, residuals)
            loss, pairs = loss + found[0], pairs + found[1]
        return loss, pairs


@kernel
def _to_variances(residuals: Floats, importance: Floats) -> None:
    # A residual is w·p or w·(p - 1), and either gives w·p(1 - p).
    width = residuals.shape[1]
    for t, weight in enumerate(importance):
        inverse = np.float32(1) / weight if weight else weight
        for at in range(t * width, (t + 1) * width, LANES):
            residual = load(residuals, at)
            size = smaller(larger(residual, splat(0.0) - residual), splat(weight))
            store(residuals, at, size - size * smaller(size * splat(inverse), splat(1.0)))


@kernel
def _place(parameters: Floats, cells: Longs, table: Floats) -> None:
    for i in range(len(cells)):
        table[np.uint64(cells[i])] = parameters[i]


@kernel
def _collect(
    first: int,
    end: int,
    slopes: Floats,
    cells: Longs,
    parameters: Floats,
    penalties: Floats,
    gradient: Floats,
    costs: Doubles,
) -> None:
    for stretch in range(first, end):
        cost = 0.0
        for signed in range(stretch * _STRETCH, min((stretch + 1) * _STRETCH, len(cells))):
            i = np.uint64(signed)
            pull = penalties[i] * parameters[i]
            gradient[i] = slopes[np.uint64(cells[i])] + pull + pull
            cost += pull * parameters[i]
        costs[stretch] = cost
