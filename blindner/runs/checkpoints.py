"""Finished fits, kept in the run folder until the results that they lead to are there too."""

from __future__ import annotations

import dataclasses
import shutil
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, get_type_hints

from ..components import Component
from ..errors import InputError
from ..systems.archive import read_archive, write_archive
from ..execution.tasks import Task, upstream


class Checkpoints:
    """They are in the model file's format, so a run folder from someone else runs no code."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._behind: dict[str, list[str]] = {}
        self._awaited: Counter[str] = Counter()

    @staticmethod
    def covers(task: Task[Any]) -> bool:
        """Tasks without a label are quicker to repeat than to store."""
        kind = _result_type(task) if task.label else None
        return isinstance(kind, type) and (
            dataclasses.is_dataclass(kind) or issubclass(kind, Component)
        )

    def save(self, task: Task[Any], value: object) -> None:
        write_archive(value, self._folder / task.key, compressed=False)

    def recall(self, task: Task[Any]) -> Any | None:
        """One that is damaged is simply computed again."""
        if self.covers(task) and (path := self._folder / task.key).exists():
            with suppress(InputError):
                return read_archive(path, _result_type(task))
        return None

    def expect(self, wanted: Collection[Task[Any]], retain: Collection[str]) -> None:
        self._behind = {
            task.key: [k for k, own in upstream([task]).items() if own.label and k not in retain]
            for task in wanted
        }
        self._awaited = Counter(key for keys in self._behind.values() for key in keys)

    def delivered(self, task: Task[Any]) -> None:
        """An expected result is safely stored: remove the fits that nothing else waits for."""
        for key in self._behind[task.key]:
            self._awaited[key] -= 1
            if not self._awaited[key]:
                (self._folder / key).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _result_type(task: Task[Any]) -> Any:
    try:
        return get_type_hints(task.function).get("return")
    except (NameError, TypeError):
        return None
