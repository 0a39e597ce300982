"""Where the processes of one run leave results for each other."""

from __future__ import annotations

import pickle
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import ResourceError
from .backend import substituted, with_warnings

# A process keeps the values that it used last, up to this many bytes as stored.
_REMEMBERED_BYTES = 200_000_000
_remembered: OrderedDict[Path, tuple[Any, int]] = OrderedDict()


@dataclass(frozen=True)
class Stored:
    """A value in the run's private temporary folder, whose pickles no one else can write."""

    path: Path

    def write(self, value: object) -> None:
        try:
            with self.path.open("wb") as stream:
                cloudpickle.dump(value, stream)
        except OSError as error:
            raise ResourceError(
                f"Cannot write to {self.path.parent}: {error.strerror}. "
                "Free some space, or set TMPDIR to another folder."
            ) from error

    def read(self) -> Any:
        if self.path not in _remembered:
            with self.path.open("rb") as stream:
                _remembered[self.path] = pickle.load(stream), stream.tell()
        _remembered.move_to_end(self.path)
        value = _remembered[self.path][0]
        while len(_remembered) > 1 and sum(n for _, n in _remembered.values()) > _REMEMBERED_BYTES:
            _remembered.popitem(last=False)
        return value


def forget_all() -> None:
    _remembered.clear()


def execute(
    function: Callable[..., Any], arguments: list[Any], named: dict[str, Any], output: Stored
) -> list[str]:
    """Run one task on stored inputs, store its result, and return its warnings."""
    value, messages = with_warnings(function, substituted(arguments, Stored, Stored.read), named)
    output.write(value)
    return messages
