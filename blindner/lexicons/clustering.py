"""Spherical k-means.

Directions are rounded to whole numbers so small that float32 holds every dot product exactly.
No BLAS can then make a word's cluster depend on the other words in its batch.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints

CLUSTER_COUNTS = (64, 256, 1024)

# By Cauchy-Schwarz, no partial sum passes about this number squared, far below 2^24.
_LENGTH = 1000
_ROUNDS = 8
_ROWS_AT_ONCE = 1024


def directions(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return np.asarray(np.rint(vectors * (_LENGTH / np.maximum(lengths, 1e-12))), np.float32)


def nearest(points: Floats, centres: Floats) -> Ints:
    """The centre closest in angle to each direction, or -1 for a zero vector."""
    best = np.empty(len(points), np.int32)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        chunk = slice(first, first + _ROWS_AT_ONCE)
        best[chunk] = (points[chunk] @ centres.T).argmax(axis=1)
    best[~points.any(axis=1)] = -1
    return best


def fit_centres(points: Floats, count: int) -> Floats:
    """At most `count` centres. The clusters belong to the table, so their seed is fixed."""
    import scipy.sparse

    first = np.random.default_rng(0).choice(len(points), min(count, len(points)), replace=False)
    centres = points[first]
    for _ in range(_ROUNDS):
        members = (np.maximum(nearest(points, centres), 0), np.arange(len(points)))
        shape = (len(centres), len(points))
        sums = scipy.sparse.csr_array((np.ones(len(points), np.float32), members), shape) @ points
        centres = np.where(sums.any(axis=1, keepdims=True), directions(sums), centres)
    return centres
