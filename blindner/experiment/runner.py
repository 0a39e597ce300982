"""Getting tasks' results: from the run folder where it has them, or else by running them."""

from __future__ import annotations

import importlib.util
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..data.corpus import Corpus
from ..data.document import Document
from ..data.notes import Notes, summarised
from ..diagnostics import external_warnings
from ..errors import BlindnerError, warn
from ..execution.backend import Backend
from ..execution.checkpoints import Checkpoints
from ..execution.scheduler import Progress, Scheduler
from ..execution.tasks import Given, Task, upstream
from ..execution.workers import local_backend
from ..io.text.unlabelled import ExternalText
from ..runs.folder import RunFolder
from ..systems.answers import WrongAnswer
from ..systems.archive import read_archive
from ..systems.parts import Part
from ..systems.target_text import TextWithTarget

Value = TypeVar("Value")


@dataclass(frozen=True)
class Execution:
    """Where a run works and what it keeps. None of this changes a result."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None
    out: Path | None = None
    overwrite: bool = False


@contextmanager
def running(execution: Execution, folder: RunFolder | None = None) -> Iterator[Runner]:
    """`folder` has been claimed. The time spent is added to it, even if the run is stopped."""
    checkpoints = Checkpoints(folder.unfinished, folder.save_fit, read_archive) if folder else None
    with _backend(execution) as backend:
        runner = Runner(Scheduler(backend, execution.progress, checkpoints), folder)
        runner.jobs = None if execution.scheduler else backend.capacity
        try:
            yield runner
        except BaseException:
            with suppress(BlindnerError):
                runner.record_time()
            raise
        if folder and not runner.failures:
            folder.remove_fits()


def _backend(execution: Execution) -> AbstractContextManager[Backend]:
    if execution.scheduler is None:
        return local_backend(execution.jobs)
    if importlib.util.find_spec("distributed") is None:
        raise BlindnerError(
            "`scheduler=` needs dask.distributed. In blindner's checkout: pip install '.[cluster]'"
        )
    from ..execution.cluster import cluster_backend

    return cluster_backend(execution.scheduler)


class Runner:
    def __init__(self, scheduler: Scheduler, folder: RunFolder | None) -> None:
        self._scheduler, self.folder = scheduler, folder
        self.warnings, self.failures = scheduler.warnings, scheduler.failures
        #: The keys of the tasks whose results were found in the run folder.
        self._reused: set[str] = set()
        #: The keys of the tasks whose results stay at hand until the run ends.
        self.kept: set[str] = set()
        self.jobs: int | None = None
        earlier = folder.timing().get("seconds", 0) if folder else 0
        self._started: float = time.monotonic() - earlier

    def record_time(self) -> float:
        """The seconds that this command and those before it in the folder have taken."""
        seconds = round(time.monotonic() - self._started, 1)
        if self.folder:
            self.folder.save_timing(seconds, self.jobs)
        return seconds

    def warn(self, message: str) -> None:
        """A warning that the run's results keep."""
        if message not in self.warnings:
            self.warnings.append(message)
            warn(message)

    def results(
        self,
        work: Mapping[str, Sequence[Task[Any]]],
        kind: type[Value],
        retain: Collection[str] = (),
    ) -> dict[str, Value]:
        """Each task's result by its key, saved as soon as it is there.

        A task that failed is missing, and its error is in `failures`.
        """
        found: dict[str, Value] = {}
        for key in {task.key for tasks in work.values() for task in tasks}:
            if self.folder and (saved := self.folder.recall(key, kind)) is not None:
                found[key] = saved
        self._reused.update(found)
        left = {name: [t for t in tasks if t.key not in found] for name, tasks in work.items()}
        for task, value in self._scheduler.run(left, self.kept.union(retain)):
            found[task.key] = value
            if self.folder:
                self.folder.save(task.key, value)
        return found

    def result(self, name: str, task: Task[Value]) -> Value:
        """One result of any type, which is not saved."""
        found = [value for _, value in self._scheduler.run({name: [task]})]
        self.raise_any_failure()
        value: Value = found[0]
        return value

    def warn_of_reuse(self, tasks: Iterable[Task[Any]], total: int) -> None:
        if self.folder and (reused := sum(task.key in self._reused for task in tasks)):
            held = f"{reused} of these {total} results"
            warn(f"{self.folder.path} already held {held}, which were reused.")

    def raise_any_failure(self) -> None:
        for error in self.failures.values():
            raise error

    def check_external_text(self, tasks: Iterable[Task[Any]], targets: Sequence[Part]) -> None:
        """Warn of what is amiss in any external text that `tasks` read, before they start."""
        needed = upstream(tasks)
        given = [task for task in needed.values() if isinstance(task, Given)]
        # The target's own text was asked for, so only what lies outside it is checked.
        given = [t.value.outside or t if isinstance(t.value, TextWithTarget) else t for t in given]
        texts = [task for task in given if type(task.value) is ExternalText]
        domains, parts = [part.domain for part in targets], [part.labelled for part in targets]
        checks = [Task(_check_external, text, domains, parts, label="check") for text in texts]
        found = self.results({"checking the external text": checks}, list[str], needed)
        self.raise_any_failure()
        for message in (message for task in checks for message in found[task.key]):
            self.warn(message)


def reason_of(error: BaseException, documents: Iterable[Document] = ()) -> str:
    if isinstance(error, WrongAnswer):
        return error.naming(documents)
    if isinstance(error, BlindnerError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _check_external(
    text: ExternalText, domains: Sequence[str], parts: Sequence[Sequence[Document]]
) -> list[str]:
    notes = Notes()
    named = (
        Document(d.sentences, domain=n) for n, p in zip(domains, parts, strict=True) for d in p
    )
    return [*external_warnings(Corpus(tuple(named)), text.documents(notes)), *summarised(notes)]
