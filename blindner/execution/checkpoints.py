"""Finished fits, kept in the run folder until the results that they lead to are there too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError
from .tasks import Task, upstream


class Checkpoints:
    """`write` takes a value and a path, and `read` a path and the type of its value."""

    def __init__(
        self, folder: Path, write: Callable[[Any, Path], None], read: Callable[[Path, Any], Any]
    ) -> None:
        self._folder, self._write, self._read = folder, write, read
        self._behind: dict[str, list[str]] = {}
        self._awaited: Counter[str] = Counter()

    def save(self, task: Task[Any], value: object) -> None:
        self._write(value, self._folder / task.key)

    def recall(self, task: Task[Any]) -> Any | None:
        """One that is damaged is simply computed again."""
        if task.saved_as and (path := self._folder / task.key).exists():
            with suppress(InputError):
                return self._read(path, task.saved_as)
        return None

    def expect(self, wanted: Collection[Task[Any]], retain: Collection[str]) -> None:
        self._behind = {
            task.key: [k for k, fit in upstream([task]).items() if fit.saved_as and k not in retain]
            for task in wanted
        }
        self._awaited = Counter(key for keys in self._behind.values() for key in keys)

    def delivered(self, task: Task[Any]) -> None:
        """An expected result is safely stored: remove the fits that nothing else waits for."""
        for key in self._behind[task.key]:
            self._awaited[key] -= 1
            if not self._awaited[key]:
                (self._folder / key).unlink(missing_ok=True)
