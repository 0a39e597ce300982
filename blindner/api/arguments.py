"""The keywords that every experiment takes, and the forms in which callers may give them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from ..catalog import CorpusSource
from ..errors import BlindnerError
from ..execution.scheduler import Progress
from ..experiment.runner import Execution
from ..experiment.study import PathLike, Request, Study
from ..features.loading import PluginSource
from ..io.options import ReadOptions
from ..lexicons.sources import Vectors
from ..neural.runtime import check_device
from ..protection import will_write

#: A system's name, or a class with `fit` and `predict`.
SystemLike: TypeAlias = str | type
Systems: TypeAlias = SystemLike | Sequence[SystemLike]

_NOT_OF_THE_REQUEST = ("jobs", "scheduler", "progress", "encoder")


class Shared(TypedDict, total=False):
    """The keywords that lodo, matrix, curve, ablate, multidomain and train all take.

    external: unlabelled text, as a file, folder, archive or known name.
    vectors: a file of word vectors, a spaCy pipeline, or hf:NAME. Neural systems also take a
        list of them to concatenate, or "none".
    encoder: the frozen encoder of contextual, as hf:NAME.
    config: an experiment file.
    plugins: feature functions, fitted features and taggers, or Python files that define some.
    settings: values by name, as in {"crf.c2": 0.3}. A setting that is given is not tuned.
    grid: values to choose among on source data, as in {"crf.c2": [0.1, 1.0]}.
    options: how to read the corpus, where detection is not enough.
    seed: one seed gives one result, whatever `jobs` is.
    device: where networks run: cpu, cuda or cuda:NUMBER. The default, auto, gives a frozen
        encoder a GPU where there is one, and every other network the CPU.
    jobs: the cores to use; by default all.
    scheduler: the address of a dask.distributed scheduler, whose workers do the work.
    progress: called with the name of a piece of work, its finished steps and all its steps.
    """

    external: PathLike | None
    vectors: Vectors | None
    encoder: str | None
    config: PathLike | None
    plugins: Iterable[PluginSource]
    settings: Mapping[str, object] | None
    grid: Mapping[str, Sequence[object]] | None
    options: ReadOptions | None
    seed: int
    device: str
    jobs: int | None
    scheduler: str | None
    progress: Progress | None


def study_of(corpus: CorpusSource | None, systems: Systems | None, shared: Shared) -> Study:
    if unknown := sorted(set(shared) - set(Shared.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    given: dict[str, Any] = {name: value for name, value in shared.items() if value is not None}
    classes = [system for system in listed(systems or ()) if not isinstance(system, str)]
    given["plugins"] = [*listed(given.get("plugins", ())), *classes]
    grid = given.get("grid", {})
    given["grid"] = {n: row if isinstance(row, str) else listed(row) for n, row in grid.items()}
    if "encoder" in given:
        given["settings"] = {**given.get("settings", {}), "encoder.name": given["encoder"]}
    given = {name: value for name, value in given.items() if name not in _NOT_OF_THE_REQUEST}
    request = Request(corpus=corpus, **given)
    check_device(request.device, here=shared.get("scheduler") is None)
    return Study(request, names_in(systems) or ())


def execution_of(shared: Shared, out: PathLike | None = None, overwrite: bool = False) -> Execution:
    if out is not None:
        will_write(out, folder=True)
    jobs, scheduler, progress = shared.get("jobs"), shared.get("scheduler"), shared.get("progress")
    return Execution(jobs, scheduler, progress, None if out is None else Path(out), overwrite)


def listed(given: Any) -> list[Any]:
    """One thing stands for a list of it."""
    is_one = isinstance(given, str | os.PathLike) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def name_of(system: object) -> str:
    return system if isinstance(system, str) else getattr(system, "__name__", repr(system))


def names_in(given: Systems | None) -> list[str] | None:
    """A list of names, which may also come as one string with commas."""
    if given is None:
        return None
    names = [n.strip() for n in given.split(",")] if isinstance(given, str) else listed(given)
    if not any(names):
        raise BlindnerError("A list of systems, domains or groups needs at least one name.")
    return [name for name in dict.fromkeys(map(name_of, names)) if name]


def numbers_in(given: Any, parameter: str) -> list[float]:
    """A list of numbers, which may also come as one string with commas."""
    try:
        numbers = list(map(float, given.split(",") if isinstance(given, str) else listed(given)))
    except (TypeError, ValueError):
        numbers = []
    if not numbers:
        raise BlindnerError(f"`{parameter}=` takes one or more numbers, not {given!r}.")
    return numbers
