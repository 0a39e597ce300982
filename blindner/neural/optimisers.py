"""Adam for a large table of which each step uses a few rows."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..arrays import Longs
from .layers import beside

_BETAS, _EPSILON = (0.9, 0.999), 1e-8


class RowAdam:
    """torch's SparseAdam with weight decay, and without its sparse tensors. Row 0 is left alone."""

    def __init__(self, table: Tensor, rate: float, decay: float) -> None:
        self._tables = table.detach(), torch.zeros_like(table), torch.zeros_like(table)
        self._rate, self._decay, self._steps = rate, decay, 0

    def step(self, rows: Longs, gradient: Tensor) -> None:
        """No row but 0 may occur twice."""
        self._steps += 1
        trained = np.flatnonzero(rows)
        places = beside(rows[trained], gradient)
        values, mean, square = (table.index_select(0, places) for table in self._tables)
        gradient = gradient.index_select(0, beside(trained, gradient))
        gradient.add_(values, alpha=self._decay)
        mean.lerp_(gradient, 1 - _BETAS[0])
        square.lerp_(gradient.square_(), 1 - _BETAS[1])
        first, second = (1 - beta**self._steps for beta in _BETAS)
        values.addcdiv_(mean, square.sqrt().add_(_EPSILON), value=-self._rate * second**0.5 / first)
        for table, new in zip(self._tables, (values, mean, square), strict=True):
            table.index_copy_(0, places, new)
