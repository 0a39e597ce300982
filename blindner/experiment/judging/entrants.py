"""What the arguments of `score` and `compare` stand for: named systems, each with its seeds."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from ...data.corpus import Corpus
from ...data.document import Document, Sentence
from ...errors import InputError
from ...io.layouts import stem
from ...runs.results import Outcome
from ...runs.run import Run, load_run

#: A path, a corpus, documents, sentences, or a list of tags for each sentence.
Labelled: TypeAlias = (
    str | os.PathLike[str] | Corpus | Document | Sequence[Document | Sentence | Sequence[str]]
)
# How far below a run its folders of predictions lie, at most.
_DEPTH = 4


@dataclass(frozen=True)
class Entrant:
    """One system's predictions by seed. Those from outside a run have one, under None.

    Only a run's system has `gold`, which holds the domains that it finished with every seed.
    """

    name: str
    seeds: Mapping[int | None, Labelled]
    gold: Corpus | None = None
    not_blind: str = ""


def path_of(source: Labelled | None) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def is_run(source: Labelled) -> bool:
    path = path_of(source)
    return path is not None and (path / "run.json").is_file() and (path / "predictions").is_dir()


def entrants_of(sources: Sequence[Labelled]) -> list[Entrant]:
    """A run folder stands for all its systems, and a folder of predictions in it for one."""
    found: list[tuple[str, Entrant]] = []
    for name, source in zip(_names_of(sources), sources, strict=True):
        stored = stored_entrants(source)
        if is_run(source):
            found += [(f"{name}/{entrant.name}", entrant) for entrant in stored]
        else:
            entrant = stored[0] if stored else Entrant(name, {None: source})
            found.append((name, replace(entrant, name=name)))
    short = [entrant.name for _, entrant in found]
    names = [long if short.count(entrant.name) > 1 else entrant.name for long, entrant in found]
    return [
        replace(entrant, name=f"{name} ({turn})" if turn > 1 else name)
        for place, (name, (_, entrant)) in enumerate(zip(names, found, strict=True))
        for turn in [names[: place + 1].count(name)]
    ]


def stored_entrants(source: Labelled) -> list[Entrant]:
    """The systems of a run that `source` names. None, if it is no run and no folder of one."""
    if (path := path_of(source)) is None or not path.is_dir():
        return []
    if (path / "run.json").is_file():
        run = load_run(path)
        folders = dict.fromkeys(_folder(outcome) for outcome in run.results.outcomes)
        main = [f for f in folders if f.parent == PurePosixPath("predictions")]
        if found := [entrant for folder in main for entrant in _in_folder(run, folder)]:
            return found
        problem = f"This run has several tables. Name one of its folders, such as {min(folders)}."
        raise InputError(problem, path)
    for root in path.resolve().parents[:_DEPTH]:
        with suppress(InputError):
            run = load_run(root)
            break
    else:
        return []
    return _in_folder(run, PurePosixPath(path.resolve().relative_to(root).as_posix()))


def _folder(outcome: Outcome) -> PurePosixPath:
    return PurePosixPath(outcome.predictions).parent


def _in_folder(run: Run, folder: PurePosixPath) -> list[Entrant]:
    """The system whose first seed lies in `folder`, if there is one, with all its seeds."""
    results = run.results
    by_domain: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in results.outcomes:
        seeded = PurePosixPath("seeds", str(outcome.seed), folder)
        if _folder(outcome) in (folder, seeded):
            by_domain[outcome.domain].append(outcome)
    whole = [seeds for _, seeds in sorted(by_domain.items()) if len(seeds) == len(results.seeds)]
    gold: list[Document] = []
    predicted: dict[int | None, list[Document]] = {seed: [] for seed in results.seeds}
    for seeds in whole:
        for outcome in seeds:
            truth, guess = (
                [replace(document, domain=outcome.domain) for document in side]
                for side in run.tagged(outcome.key)
            )
            predicted[outcome.seed] += guess
        gold += truth
    if not whole:
        return []
    corpus = Corpus(tuple(gold), results.corpus, caveat=results.caveat)
    first = whole[0][0]
    setup = results.setups.get(first.setup)
    # A set-up without a table is the in-domain reference.
    reason = setup.not_blind if setup else "it was trained on the target's other splits"
    return [Entrant(first.system, predicted, corpus, reason)]


def _names_of(sources: Sequence[Labelled]) -> list[str]:
    """Each path's last part, or where two would be alike, the parts in which the paths differ."""
    paths = [
        Path(os.path.abspath(path) if (path := path_of(source)) else f"system {number}")  # noqa: PTH100
        for number, source in enumerate(sources, 1)
    ]
    names = [path.name if path.is_dir() else stem(path) for path in paths]
    if len(set(names)) < len(set(paths)):
        shared = set.intersection(*(set(path.parts) for path in paths))
        differing = ("/".join(p for p in path.parts if p not in shared) for path in paths)
        names = [parts or name for parts, name in zip(differing, names, strict=True)]
    return names
