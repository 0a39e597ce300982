"""Getting tasks' results: from the run folder where it has them, or else by running them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ..data.corpus import Corpus
from ..data.document import Document
from ..data.notes import Notes, summarised
from ..data.unlabelled import ExternalText
from ..diagnostics import external_warnings
from ..errors import warn
from ..systems.parts import Part
from ..tasks import Given, Task, upstream
from .runfolder import RunFolder
from .scheduler import Scheduler

Value = TypeVar("Value")


class Runner:
    def __init__(self, scheduler: Scheduler, folder: RunFolder | None) -> None:
        self._scheduler, self._folder = scheduler, folder
        #: The keys of the tasks whose results were found in the run folder.
        self.reused: set[str] = set()

    def results(
        self,
        work: Mapping[str, Sequence[Task[Any]]],
        kind: type[Value],
        retain: Collection[str] = (),
    ) -> dict[str, Value]:
        """Each task's result by its key. Each is saved as soon as it is there."""
        found: dict[str, Value] = {}
        for key in {task.key for tasks in work.values() for task in tasks}:
            if self._folder and (saved := self._folder.recall(key, kind)) is not None:
                found[key] = saved
        self.reused.update(found)
        left = {name: [t for t in tasks if t.key not in found] for name, tasks in work.items()}
        for task, value in self._scheduler.run(left, retain):
            found[task.key] = value
            if self._folder:
                self._folder.save(task.key, value)
        return found

    def external_warnings(self, tasks: Iterable[Task[Any]], targets: Sequence[Part]) -> list[str]:
        """Warn of what is amiss in any external text that `tasks` read, before they start."""
        needed = upstream(tasks)
        texts = [
            t for t in needed.values() if isinstance(t, Given) and isinstance(t.value, ExternalText)
        ]
        domains, parts = [part.domain for part in targets], [part.text for part in targets]
        checks = [Task(_check_external, text, domains, parts, label="check") for text in texts]
        found = self.results({"checking the external text": checks}, list[str], needed)
        messages = list(dict.fromkeys(message for task in checks for message in found[task.key]))
        for message in messages:
            warn(message)
        return messages


def _check_external(
    text: ExternalText, domains: Sequence[str], parts: Sequence[Sequence[Document]]
) -> list[str]:
    notes = Notes()
    named = (
        Document(d.sentences, domain=n) for n, p in zip(domains, parts, strict=True) for d in p
    )
    return [*external_warnings(Corpus(tuple(named)), text.documents(notes)), *summarised(notes)]
