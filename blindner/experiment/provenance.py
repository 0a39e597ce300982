"""What each fitted part saw. It is read off the graph of tasks, which is all that a fit gets."""

from __future__ import annotations

import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ..catalog import sample_text
from ..execution.tasks import Given, LocalFiles, Task, source_digest, upstream
from ..io.text.unlabelled import ExternalText
from ..lexicons.sources import VectorSource
from ..systems.parts import Part
from ..systems.resources import Resources
from ..version import __version__

# A fitted part goes by its task's label. These have none, or have one and fit nothing.
_NAMES = {
    "FromVectors.fit": "vector clusters",
    "Gazetteer.read": "gazetteers",
    "PredictedPos.read": "part-of-speech tagger",
    "_cluster_file": "cluster file",
    "_external_case": "usual case",
    "_read_external": "",
}
_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "gensim",
    "sklearn-crfsuite",
    "python-crfsuite",
    "tokenizers",
    "torch",
)


@dataclass(frozen=True)
class Fit:
    """All that reached one fitted part, directly or through other parts.

    `text` and `labels` give splits by domain, and `files` a digest by name. `saw_target` says
    whether any of that is text that the outcome is scored on.
    """

    name: str
    text: dict[str, list[str]]
    labels: dict[str, list[str]]
    files: dict[str, str]
    saw_target: bool


class Provenance:
    def __init__(self, parts: Sequence[Part], resources: Resources) -> None:
        self._parts, self._resources = parts, resources

    def fits(
        self, prediction: Task[Any], tuning: Sequence[Task[Any]], target: Sequence[Part]
    ) -> list[Fit]:
        """The parts behind a prediction, and the tuning that chose their settings."""
        named = [(_name(task), [task]) for task in upstream([prediction]).values()]
        groups = (*named, ("tuning", tuning))
        return [self._fit(name, own, target) for name, own in groups if name and own]

    def _fit(self, name: str, tasks: Iterable[Task[Any]], target: Sequence[Part]) -> Fit:
        given = {key: task for key, task in upstream(tasks).items() if isinstance(task, Given)}
        # Keys follow content, so a target that is a copy of a source shows as seen.
        saw_target = any(p.text.key in given or p.labelled.key in given for p in target)
        fit = Fit(name, {}, {}, {}, saw_target)
        for part in self._parts:
            if part.labelled.key in given:
                fit.labels.setdefault(part.domain, []).append(part.split)
            if part.labelled.key in given or part.text.key in given:
                fit.text.setdefault(part.domain, []).append(part.split)
        for task in given.values():
            if isinstance(task, LocalFiles):
                fit.files.update(self._files(task))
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
            "the sample's text" if name == str(sample_text()) else name: own
            for name, own in digests.items()
            if Path(name).absolute() == path
        } or {str(path): task.key}


def _name(task: Task[Any]) -> str:
    return "" if isinstance(task, Given) else _NAMES.get(task.function.__qualname__, task.label)


def versions() -> dict[str, str]:
    found = {
        "blindner": __version__,
        "blindner's source": source_digest(),
        "Python": platform.python_version(),
    }
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
