"""Turning the starts, steps and ends of tasks into progress."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .tasks import Task, upstream

#: Called with the name of a piece of work, its finished steps, and all its steps.
Progress = Callable[[str, int, int], None]


class Bars:
    """How many labelled tasks of each piece of work have ended, and how far the long ones are."""

    def __init__(
        self,
        work: Mapping[str, Sequence[Task[Any]]],
        pending: Mapping[str, Task[Any]],
        show: Progress,
    ) -> None:
        self._show = show
        self._steps: dict[str, tuple[str, int, int]] = {}
        shown = {key for key, task in pending.items() if task.label and task.role != "given"}
        self._left = {name: shown.intersection(upstream(tasks)) for name, tasks in work.items()}
        self._totals = {name: len(keys) for name, keys in self._left.items() if keys}
        for name, total in self._totals.items():
            show(name, 0, total)
        # Of the tasks that share a bar: by label their sizes, and by label and key what is done.
        self._sizes: Counter[str] = Counter()
        for task in pending.values():
            self._sizes[task.label] += task.size
        self._shares: dict[str, Counter[str]] = {label: Counter() for label in self._sizes}

    def step(self, task: Task[Any], done: int, total: int) -> None:
        if task.size:
            self._share(task, task.size * done // max(total, 1))
            return
        name = self._steps.get(task.key, (f"{task.label} #{len(self._steps) + 1}",))[0]
        self._steps[task.key] = name, done, total
        self._show(name, done, total)

    def advance(self, task: Task[Any]) -> None:
        if task.size:
            self._share(task, task.size)
        name, done, total = self._steps.get(task.key, ("", 0, 0))
        if done < total:
            # It stopped early, so what it did is all there is.
            self._show(name, done, done)
        for name, keys in self._left.items():
            if task.key in keys:
                keys.remove(task.key)
                self._show(name, self._totals[name] - len(keys), self._totals[name])

    def _share(self, task: Task[Any], done: int) -> None:
        shares = self._shares[task.label]
        if done > shares[task.key]:
            shares[task.key] = done
            self._show(task.label, shares.total(), self._sizes[task.label])
