"""Random numbers whose state is passed in, so that no result depends on a thread or an order."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .jit import inline

State = NDArray[np.uint64]


def seeded(seed: int, text: Iterable[str] = ()) -> State:
    """A one-element state that depends on the seed and the text alone."""
    message = "\0".join((str(seed), *text)).encode("utf-8", "surrogatepass")
    return np.frombuffer(hashlib.blake2b(message, digest_size=8).digest(), "<u8").copy()


def seeded_each(seed: int, texts: Iterable[Iterable[str]]) -> State:
    return np.array([seeded(seed, text)[0] for text in texts], np.uint64)


@inline
def uniform_pair(states: State, which: int) -> tuple[np.float32, np.float32]:
    """Two numbers in [0, 1) from the next value of SplitMix64, of 24 bits each."""
    z = states[which] + np.uint64(0x9E3779B97F4A7C15)
    states[which] = z
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    high, low = np.int32(z >> np.uint64(40)), np.int32(z & np.uint64(0xFFFFFF))
    return np.float32(high) * np.float32(2.0**-24), np.float32(low) * np.float32(2.0**-24)
