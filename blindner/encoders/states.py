"""Each word's states, and their cache on disk."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..arrays import require
from ..catalog.cache import cache_folder
from ..errors import BlindnerError
from ..files import atomic_write
from ..neural.runtime import AUTO
from ..settings.sections import EncoderSettings
from .pretrained import Pretrained, require_extra

if TYPE_CHECKING:
    from .network import Network

Halves = NDArray[np.float16]
Sentences = Sequence[Sequence[str]]

# Raise this whenever the same text, weights and layers would give other states.
_METHOD = 1


def states_folder() -> Path:
    return cache_folder() / "states"


@dataclass(frozen=True)
class FrozenEncoder:
    """A word's state is the mean over its pieces and over `layers`.

    It depends on the word's document alone.
    """

    pretrained: Pretrained
    layers: tuple[int, ...]
    precision: str = "auto"
    device: str = AUTO

    def __post_init__(self) -> None:
        require(self.layers and min(self.layers) >= 0, "encoder layers")
        require(self.precision in ("auto", "float32", "bfloat16"), "encoder precision")

    @classmethod
    def of(cls, settings: EncoderSettings, device: str) -> FrozenEncoder:
        pretrained = Pretrained.named(settings.name)
        from .network import depth_of

        depth = depth_of(pretrained)
        layers = settings.layers or tuple(round(depth * sixths / 6) for sixths in (2, 3, 4))
        if max(layers) > depth:
            raise BlindnerError(
                f"encoder.layers asks for layer {max(layers)}, and {settings.name} has {depth}."
            )
        return cls(pretrained, tuple(sorted(set(layers))), settings.precision, device)

    def states(self, document: Sentences) -> Halves:
        """From the cache if they are there. Only `keep` adds to that."""
        cached = _read(self._path(document))
        return self.network.states(document) if cached is None else np.array(cached)

    def keep(self, document: Sentences) -> None:
        """See that the cache has the document's states."""
        if _read(path := self._path(document)) is None:
            states = self.network.states(document)
            with atomic_write(path) as stream:
                np.save(stream, states)

    @property
    def network(self) -> Network:
        return _network(self.pretrained, self.layers, *self.arithmetic)

    @cached_property
    def arithmetic(self) -> tuple[str, str]:
        """The device and the precision on this machine."""
        require_extra()
        from .network import resolved

        return resolved(self.device, self.precision)

    def _path(self, document: Sentences) -> Path:
        device, precision = self.arithmetic
        layers = "_".join(map(str, self.layers))
        kind = device.partition(":")[0]
        folder = f"{self.pretrained.sha256[:24]}-{layers}-{precision}-{kind}-{_METHOD}"
        text = hashlib.sha256(json.dumps(document).encode()).hexdigest()
        return states_folder() / folder / f"{text[:32]}.npy"


def _read(path: Path) -> Halves | None:
    """A file that is missing or cut short is as good as none."""
    try:
        states: Halves = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError):
        return None
    return states


@lru_cache(maxsize=1)
def _network(
    pretrained: Pretrained, layers: tuple[int, ...], device: str, precision: str
) -> Network:
    from .network import Network

    return Network(pretrained.folder(), layers, device, precision)
