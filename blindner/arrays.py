"""Names for the array types that pass between layers, and checks on them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]


def starts_of(lengths: Iterable[int] | NDArray[Any]) -> Longs:
    """Where each of consecutive runs starts, and last, where the final one ends."""
    if isinstance(lengths, np.ndarray):
        return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))
    return np.fromiter(accumulate(lengths, initial=0), np.int64)


def run_of(starts: Longs) -> Ints:
    """The number of the run that each item belongs to."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def positions_in(starts: Longs) -> Ints:
    """Each item's place inside its run."""
    return (np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))).astype(np.int32)


def require(condition: object, what: str) -> None:
    """Kernels check no bounds, so whatever can come from a file checks its own shape."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


def within(indices: NDArray[Any], low: int, high: int) -> bool:
    return indices.size == 0 or bool(low <= indices.min() and indices.max() < high)
