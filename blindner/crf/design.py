"""The features of a run of sentences, and the weights that score them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Doubles, Floats, Longs, require
from ..simd import padded
from .dense import add_product
from .ragged import Ragged, sum_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Dense(NamedTuple):
    """Real-valued attributes: values[i, k] is attribute `attribute + k` of bundle `bundle + i`.

    Where most values are zero, they may come as a sparse array of scipy's.
    """

    values: Floats | csr_array
    attribute: int
    bundle: int

    @property
    def attributes(self) -> slice:
        return slice(self.attribute, self.attribute + self.values.shape[1])

    @property
    def bundles(self) -> slice:
        return slice(self.bundle, self.bundle + self.values.shape[0])


@dataclass(frozen=True)
class Design:
    """A tokens × attributes matrix in factored form.

    A bundle is a set of attributes that many tokens share, such as all that follows from the
    previous word being "of". It is scored once, however often it occurs. A token lists rows:
    numbers below `attribute_count` are attributes, and the rest count bundles from there.
    """

    tokens: Ragged
    bundles: Ragged
    attribute_count: int
    sentence_starts: Longs
    dense: tuple[Dense, ...] = ()

    @property
    def row_count(self) -> int:
        return self.attribute_count + self.bundles.size


@dataclass(frozen=True)
class Weights:
    """What every trainer returns: attributes × labels, and previous label × label."""

    state: Floats
    transitions: Floats
    loss: float = 0.0
    iterations: int = 0

    def __post_init__(self) -> None:
        require(self.state.ndim == 2, "CRF weights")
        require(self.transitions.shape == (self.state.shape[1],) * 2, "CRF transitions")
        require(np.isfinite(self.state).all() and np.isfinite(self.transitions).all(), "weights")

    @cached_property
    def padded(self) -> Floats:
        labels = self.state.shape[1]
        return np.pad(self.state, ((0, 0), (0, padded(labels) - labels)))

    def unary(self, design: Design) -> Doubles:
        """Each token's score for each label."""
        attributes = design.attribute_count
        require(attributes == len(self.state), "number of attributes")
        bundles = _sums(design.bundles, self.padded)
        for block in design.dense:
            if isinstance(block.values, np.ndarray):
                add_product(block.values, self.padded[block.attributes], bundles[block.bundles])
            else:
                bundles[block.bundles] += block.values @ self.padded[block.attributes]
        direct, bundled = design.tokens.split(attributes)
        scores = _sums(direct, self.padded) + _sums(bundled, bundles)
        return scores[:, : self.state.shape[1]].astype(np.float64)


def _sums(lists: Ragged, table: Floats) -> Floats:
    out = np.empty((lists.size, table.shape[1]), np.float32)
    sum_rows(*lists, table, out)
    return out
