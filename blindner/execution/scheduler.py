"""Running a graph of tasks, each once."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any

from ..errors import InputError, ResourceError, warn
from .backend import Backend
from .bars import Bars, Progress
from .checkpoints import Checkpoints
from .graph import Graph
from .tasks import Given, Task

__all__ = ["Progress", "Scheduler"]

_SECONDS_BETWEEN_POLLS = 0.5
# Each record holds its task as `task`.
_log = logging.getLogger("blindner.tasks")


class Scheduler:
    def __init__(
        self,
        backend: Backend,
        progress: Progress | None = None,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self._backend, self._checkpoints = backend, checkpoints
        self._progress = progress or (lambda *_: None)
        self._present: set[str] = set()
        #: Each warning that a task gave, once.
        self.warnings: list[str] = []
        #: By key, the error of each task that failed, or that needed one that did.
        self.failures: dict[str, BaseException] = {}

    def run(
        self, work: Mapping[str, Sequence[Task[Any]]], retain: Collection[str] = ()
    ) -> Iterator[tuple[Task[Any], Any]]:
        """Yield each task of `work` that succeeds, with its result. The names are for progress.

        A result is deleted after its last use, unless its key is in `retain` for a later call.
        """
        wanted = {task.key: task for tasks in work.values() for task in tasks}
        if self._checkpoints:
            self._checkpoints.expect(wanted.values(), retain)
            self._restore(self._checkpoints, wanted.values(), set())
        graph = Graph(wanted.values(), self._present)
        bars = Bars(work, graph.tasks, self._progress)
        for key in wanted.keys() & self._present:
            yield from self._deliver(wanted[key])
        for task in self._completions(graph, bars):
            if task.key not in self.failures:
                self._present.add(task.key)
                if self._checkpoints and task.saved_as:
                    self._checkpoints.save(task, self._backend.get(task.key))
                if task.key in wanted:
                    yield from self._deliver(task)
            bars.advance(task)
            for key in graph.finish(task):
                if key in self._present and key not in retain:
                    self._present.remove(key)
                    self._backend.drop(key)

    def _restore(self, saved: Checkpoints, tasks: Iterable[Task[Any]], seen: set[str]) -> None:
        for task in tasks:
            if task.key not in seen and task.key not in self._present:
                seen.add(task.key)
                if (value := saved.recall(task)) is None:
                    self._restore(saved, task.inputs, seen)
                else:
                    self._backend.put(Given.in_place_of(task, value))
                    self._present.add(task.key)

    def _deliver(self, task: Task[Any]) -> Iterator[tuple[Task[Any], Any]]:
        yield task, self._backend.get(task.key)
        if self._checkpoints:
            self._checkpoints.delivered(task)

    def _completions(self, graph: Graph, bars: Bars) -> Iterator[Task[Any]]:
        running: dict[Future[list[str]], Task[Any]] = {}
        while graph.ready or running:
            while graph.ready and len(running) < self._backend.capacity:
                task = graph.take()
                _log.debug(
                    "Starting %s %s %s", task.role, task.label, task.key, extra={"task": task}
                )
                if failed := [t.key for t in (task, *task.inputs) if t.key in self.failures]:
                    self.failures[task.key] = self.failures[failed[0]]
                    yield task
                elif isinstance(task, Given):
                    self._backend.put(task)
                    yield task
                else:
                    # Nothing can start before a task that is alone has ended: it gets every core.
                    alone = not running and not graph.ready
                    running[self._backend.start(task, alone, partial(bars.step, task))] = task
            ended = wait(running, _SECONDS_BETWEEN_POLLS, FIRST_COMPLETED).done
            self._backend.poll()
            for future in ended:
                self._record(running[future], future)
                yield running.pop(future)

    def _record(self, task: Task[Any], future: Future[list[str]]) -> None:
        # A bad input or a full disk must be mended first; any other error costs only its users.
        if isinstance(error := future.exception(), InputError | ResourceError):
            raise error
        if error is not None:
            self.failures[task.key] = error
            return
        for message in future.result():
            if message not in self.warnings:
                self.warnings.append(message)
                warn(message)
