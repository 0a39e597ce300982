"""What each fitted part saw. It is read off the graph of tasks, which is all that a fit gets."""

from __future__ import annotations

import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from ...encoders.pretrained import PREFIX
from ...encoders.states import FrozenEncoder
from ...execution.keys import source_digest
from ...execution.tasks import Given, LocalFiles, Task, upstream
from ...features.userclass import UserClass
from ...io.text.unlabelled import ExternalText
from ...lexicons.sources import VectorSource
from ...runs.evidence import FittedPart
from ...systems.parts import Part
from ...systems.resources import Resources
from ...systems.target_text import TextWithTarget
from ...version import __version__

SOURCE = "blindner's source"
_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "gensim",
    "sklearn-crfsuite",
    "python-crfsuite",
    "tokenizers",
    "torch",
    "transformers",
)


class Provenance:
    def __init__(self, parts: Sequence[Part], resources: Resources) -> None:
        self._parts, self._resources = parts, resources

    def fits(
        self, prediction: Task[Any], tuning: Sequence[Task[Any]], target: Sequence[Part]
    ) -> list[FittedPart]:
        """The parts behind a prediction, and the tuning that chose their settings."""
        fits = [task for task in upstream([prediction]).values() if task.role == "fit"]
        parts = [self._fit(task.label, [task], target) for task in fits]
        return [*parts, self._fit("tuning", tuning, target)] if tuning else parts

    def _fit(self, name: str, tasks: Iterable[Task[Any]], target: Sequence[Part]) -> FittedPart:
        given = {key: task for key, task in upstream(tasks).items() if isinstance(task, Given)}
        for text in [t.value for t in given.values() if isinstance(t.value, TextWithTarget)]:
            given |= {task.key: task for task in (*text.target, text.outside) if task}
        given = {k: task for k, task in given.items() if not isinstance(task.value, TextWithTarget)}
        # Keys follow content, so a target that is a copy of a source shows as seen.
        saw_target = any(p.table.key in given or p.labelled.key in given for p in target)
        fit = FittedPart(name, {}, {}, {}, saw_target)
        for part in self._parts:
            if part.labelled.key in given:
                fit.labels.setdefault(part.domain, []).append(part.split)
            if part.labelled.key in given or part.table.key in given:
                fit.text.setdefault(part.domain, []).append(part.split)
        for task in given.values():
            if isinstance(task, LocalFiles):
                fit.files.update(self._files(task))
            elif isinstance(task.value, FrozenEncoder):
                pretrained = task.value.pretrained
                fit.files[PREFIX + pretrained.name] = pretrained.sha256
            elif isinstance(task.value, UserClass):
                fit.files[f"plug-in {task.value.name}"] = task.value.file_key or ""
            elif isinstance(task.value, Mapping):
                plugins = self._resources.plugins
                used = (name for name in task.value if name in plugins)
                fit.files.update({f"plug-in {name}": plugins[name].source_digest for name in used})
        return fit

    def _files(self, task: LocalFiles[Any]) -> dict[str, str]:
        digests, value = self._resources.digests, task.value
        if isinstance(value, VectorSource):
            return {value.name: digests[value.name]}
        path = value.path.absolute() if isinstance(value, ExternalText) else value
        return {
            self._resources.reported_name(name): digest
            for name, digest in digests.items()
            if Path(name).absolute() == path
        } or {str(path): task.key}


def versions() -> dict[str, str]:
    found = {
        "blindner": __version__,
        SOURCE: source_digest(),
        "Python": platform.python_version(),
    }
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
