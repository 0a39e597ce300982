"""Products of real-valued attributes with tables of labels.

Each sum runs in one fixed order, which BLAS does not promise. Eight sums run at once, to hide
the latency of each, and the values are read where they lie, since they can take gigabytes.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..jit import kernel
from ..simd import (
    LANES,
    fma,
    fma_each,
    load,
    load_square,
    prefetch,
    splat_at,
    splat_each,
    store,
    store_square,
)

# The transposed product works on this many rows of values at a time, which stay in cache.
_ROWS_AT_ONCE = 16


@kernel
def add_product(values: Floats, table: Floats, out: Floats) -> None:
    """out += values @ table."""
    (rows, size), width = values.shape, table.shape[1]
    whole = rows - rows % LANES
    for lanes in range(0, width, LANES):
        for row in range(whole, rows):
            total = load(out, row * width + lanes)
            for k in range(size):
                total = fma(splat_at(values, row * size + k), load(table, k * width + lanes), total)
            store(out, row * width + lanes, total)
    for row in range(0, whole, LANES):
        for lanes in range(0, width, LANES):
            sums = load_square(out, row * width + lanes, width)
            for k in range(size):
                prefetch(values, (row + LANES) * size + k * LANES)
                column = splat_each(values, row * size + k, size)
                sums = fma_each(column, load(table, k * width + lanes), sums)
            store_square(out, row * width + lanes, width, sums)


@kernel
def add_transposed_product(
    values: Floats, squared: bool, table: Floats, out: Floats, first: int, end: int
) -> None:
    """out += values.T @ table, for rows `first` to `end` of `out`, the values perhaps squared."""
    (rows, size), width = values.shape, table.shape[1]
    whole = end - (end - first) % LANES
    squares = np.empty((_ROWS_AT_ONCE, size), np.float32)
    for top in range(0, rows, _ROWS_AT_ONCE):
        tile = values[top : top + _ROWS_AT_ONCE]
        if squared:
            for i in range(len(tile)):
                for k in range(np.uint64(first), np.uint64(end)):
                    squares[i, k] = tile[i, k] * tile[i, k]
            tile = squares[: len(tile)]
        for lanes in range(0, width, LANES):
            for k in range(first, whole, LANES):
                sums = load_square(out, k * width + lanes, width)
                for i in range(len(tile)):
                    prefetch(values, (top + _ROWS_AT_ONCE + i) * size + k)
                    row = splat_each(tile, i * size + k, 1)
                    sums = fma_each(row, load(table, (top + i) * width + lanes), sums)
                store_square(out, k * width + lanes, width, sums)
            for k in range(whole, end):
                total = load(out, k * width + lanes)
                for i in range(len(tile)):
                    value = splat_at(tile, i * size + k)
                    total = fma(value, load(table, (top + i) * width + lanes), total)
                store(out, k * width + lanes, total)
