"""Threads that share out ranges of work."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from ...arrays import Longs


class Team:
    """Each item of a range writes only its own output, so the cuts never change a result."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(max(1, threads - 1))

    def close(self) -> None:
        self._pool.shutdown()

    def share(self, work: Callable[[int, int], None], size: int) -> None:
        """Call work(first, end) on ranges of equal length that cover `size` items."""
        self._run(work, [size * i // self._threads for i in range(self._threads + 1)])

    def share_by_cost(self, work: Callable[[int, int], None], costs: Longs) -> None:
        """The same on ranges of equal cost; costs[i] is that of all the items before i."""
        shares = np.arange(1, self._threads) * costs[-1] // self._threads
        self._run(work, [0, *np.searchsorted(costs, shares).tolist(), len(costs) - 1])

    def _run(self, work: Callable[[int, int], None], cuts: list[int]) -> None:
        first_range, *others = pairwise(cuts)
        started = [self._pool.submit(work, *bounds) for bounds in others]
        work(*first_range)
        for future in started:
            future.result()
