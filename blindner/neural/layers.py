"""The network's building blocks. Sequences are padded at their end, with axes [time, sequence]."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..arrays import Longs

_CHARACTER_EMBEDDING = 25
# Words of up to these lengths are read together, so that little of the work is padding.
_SPELLING_GROUPS = (4, 8)


def beside(array: NDArray[Any], other: Tensor) -> Tensor:
    """The array on the device of `other`, and if it holds floats, with its precision."""
    dtype = other.dtype if array.dtype.kind == "f" else None
    return torch.as_tensor(array, dtype=dtype, device=other.device)


def mirrored(lengths: Longs) -> Longs:
    """The flat places of a [time, sequence] grid, with each sequence reversed ahead of its pad."""
    time = np.arange(lengths.max())[:, None]
    places: Longs = np.where(time < lengths, lengths - 1 - time, time) * len(lengths)
    return places + np.arange(len(lengths))


class BiLstm(nn.Module):
    """Each direction reads its padding last, so no state depends on it.

    Packed sequences would do the same, but leave the CPU's fused LSTM kernel unused.
    """

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.ahead, self.back = nn.LSTM(inputs, size), nn.LSTM(inputs, size)

    def forward(self, inputs: Tensor, lengths: Longs) -> Tensor:
        mirror = beside(mirrored(lengths), inputs)
        back = self.back(embedding(mirror, inputs.flatten(0, 1)))[0]
        return torch.cat([self.ahead(inputs)[0], embedding(mirror, back.flatten(0, 1))], 2)


def final_states(states: Tensor, lengths: Longs) -> Tensor:
    """Each direction's state after the whole sequence."""
    size, last = states.shape[2] // 2, (lengths - 1) * len(lengths) + np.arange(len(lengths))
    ahead = embedding(beside(last, states), states.flatten(0, 1))
    return torch.cat([ahead[:, :size], states[0, :, size:]], 1)


class CharacterLstm(nn.Module):
    def __init__(self, characters: int, size: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(characters + 1, _CHARACTER_EMBEDDING))
        self.lstm = BiLstm(_CHARACTER_EMBEDDING, size)

    def forward(self, spellings: Longs, lengths: Longs) -> Tensor:
        order = np.argsort(lengths, kind="stable")
        cuts = np.searchsorted(lengths[order], _SPELLING_GROUPS, "right").tolist()
        found = []
        for first, end in pairwise(sorted({0, *cuts, len(order)})):
            batch = order[first:end]
            grid = beside(spellings[batch, : lengths[batch[-1]]].T, self.table)
            states = self.lstm(embedding(grid, self.table), lengths[batch])
            found.append(final_states(states, lengths[batch]))
        return embedding(beside(np.argsort(order), self.table), torch.cat(found))


class LockedDropout:
    """Drops the same units at every step of a sequence."""

    def __init__(self, rate: float, random: np.random.Generator) -> None:
        self._rate, self._random = rate, random

    def __call__(self, values: Tensor) -> Tensor:
        kept = self._random.random(values.shape[1:], np.float32) >= self._rate
        return values * beside(kept / np.float32(1 - self._rate), values)


def reverse_gradient(values: Tensor) -> Tensor:
    """The same values, through which the gradient passes with its sign flipped."""
    return 2 * values.detach() - values
