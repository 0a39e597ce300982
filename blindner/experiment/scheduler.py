"""Running a graph of tasks, each once."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import warn
from ..tasks import Given, Task, upstream
from .store import Stored, execute, forget_all, substituted
from .workers import Submit, job_count, workers

#: Called with the name of a piece of work, its finished steps, and all its steps.
Progress = Callable[[str, int, int], None]


@contextmanager
def scheduler(jobs: int | None, progress: Progress | None = None) -> Iterator[Scheduler]:
    count = job_count(jobs)
    with TemporaryDirectory(prefix="blindner-") as folder, workers(count) as submit:
        try:
            yield Scheduler(Path(folder), submit, count, progress or (lambda *_: None))
        finally:
            forget_all()


class Scheduler:
    def __init__(self, folder: Path, submit: Submit, jobs: int, progress: Progress) -> None:
        self._folder, self._submit, self._jobs, self._progress = folder, submit, jobs, progress
        self._present: set[str] = set()
        #: Each warning that a task gave, once.
        self.warnings: list[str] = []

    def run(
        self, work: Mapping[str, Sequence[Task[Any]]], retain: Collection[str] = ()
    ) -> Iterator[tuple[Task[Any], Any]]:
        """Yield each task of `work` with its result, as it ends. The names are for progress.

        A result is deleted after its last use, unless its key is in `retain` for a later call.
        """
        wanted = {task.key: task for tasks in work.values() for task in tasks}
        graph = _Graph(wanted.values(), self._present)
        bars = {
            name: {k for k, t in upstream(tasks).items() if t.label and k in graph.tasks}
            for name, tasks in work.items()
        }
        left = {name: set(keys) for name, keys in bars.items() if keys}
        for name in left:
            self._progress(name, 0, len(bars[name]))
        for key in wanted.keys() & self._present:
            yield wanted[key], self._stored(key).read()
        for task in self._completions(graph):
            self._present.add(task.key)
            for name, keys in left.items():
                if task.key in keys:
                    keys.remove(task.key)
                    self._progress(name, len(bars[name]) - len(keys), len(bars[name]))
            if task.key in wanted:
                yield task, self._stored(task.key).read()
            for key in graph.finish(task):
                if key not in retain:
                    self._present.remove(key)
                    self._stored(key).path.unlink()

    def _stored(self, key: str) -> Stored:
        return Stored(self._folder / key)

    def _completions(self, graph: _Graph) -> Iterator[Task[Any]]:
        running: dict[Future[list[str]], Task[Any]] = {}
        while graph.ready or running:
            while graph.ready and len(running) < self._jobs:
                task = graph.take()
                if isinstance(task, Given):
                    self._stored(task.key).write(task.value)
                    yield task
                else:
                    # Nothing can start before a task that is alone has ended: it gets every core.
                    threads = 1 if running or graph.ready else self._jobs
                    running[self._start(task, threads)] = task
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                for message in future.result():
                    if message not in self.warnings:
                        self.warnings.append(message)
                        warn(message)
                yield running.pop(future)

    def _start(self, task: Task[Any], threads: int) -> Future[list[str]]:
        arguments = substituted(list(task.arguments), Task, lambda t: self._stored(t.key))
        named = {"threads": threads} if task.threaded else {}
        return self._submit(execute, task.function, arguments, named, self._stored(task.key))


class _Graph:
    """The tasks still to run. They are taken depth first, so that few results wait at a time."""

    def __init__(self, wanted: Collection[Task[Any]], present: Collection[str]) -> None:
        self.tasks = upstream(wanted, known=present)
        self._order = list(self.tasks.values())
        self._users: defaultdict[str, list[int]] = defaultdict(list)
        self._uses_left: Counter[str] = Counter()
        self._waiting = [0] * len(self._order)
        for place, task in enumerate(self._order):
            for key in {needed.key for needed in task.inputs}:
                self._uses_left[key] += 1
                if key in self.tasks:
                    self._users[key].append(place)
                    self._waiting[place] += 1
        self.ready = [place for place, count in enumerate(self._waiting) if not count]

    def take(self) -> Task[Any]:
        return self._order[heapq.heappop(self.ready)]

    def finish(self, task: Task[Any]) -> list[str]:
        """Release the task's users; return the keys whose results no task needs any more."""
        for place in self._users[task.key]:
            self._waiting[place] -= 1
            if not self._waiting[place]:
                heapq.heappush(self.ready, place)
        used = {needed.key for needed in task.inputs}
        self._uses_left.subtract(used)
        return [key for key in (*used, task.key) if not self._uses_left[key]]
