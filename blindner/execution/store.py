"""Where the processes of one run leave results for each other."""

from __future__ import annotations

import pickle
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import ResourceError
from .backend import substituted, with_warnings
from .tasks import OnStep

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


@dataclass(frozen=True)
class StepFile:
    """How far a task in another process has got. A reading that is lost does no harm."""

    path: Path

    def __call__(self, done: int, total: int) -> None:
        with suppress(OSError):
            self.path.write_text(f"{done} {total}")

    def relay(self, on_step: OnStep) -> None:
        try:
            done, total = map(int, self.path.read_text().split())
            self.path.unlink()
        except (OSError, ValueError):
            return
        on_step(done, total)


def forget_all() -> None:
    _remembered.clear()


def execute(
    function: Callable[..., Any],
    arguments: list[Any],
    named: dict[str, Any],
    output: Stored,
    on_step: OnStep,
) -> list[str]:
    """Run one task on stored inputs, store its result, and return its warnings."""
    inputs = substituted(arguments, Stored, Stored.read)
    value, messages = with_warnings(function, inputs, named, on_step)
    output.write(value)
    return messages
