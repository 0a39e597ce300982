"""All that a report is drawn from, fresh from an experiment or read back from its folder."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..data.document import Document, Sentence
from ..io.formats.rows import DOCSTART
from ..data.schemes import to_spans
from ..errors import InputError
from ..evaluation import count_spans
from .evidence import EVIDENCE, Evidence
from .results import Outcome, Results
from .views import from_tree
from .folder import RunFolder, Tagged

_REMEDY = "The run's pairs command writes it again."


@dataclass(frozen=True)
class Run:
    """`tagged` gives the gold and predicted documents of the outcome with a key."""

    results: Results
    evidence: Evidence
    tagged: Callable[[str], Tagged]


def load_run(path: Path) -> Run:
    """Predictions are read only when they are asked for."""
    folder = RunFolder(path)
    with _blaming(path / "results.json"):
        results = from_tree(folder.results())
    with _blaming(path / EVIDENCE):
        evidence = msgspec.convert(folder.read_json(EVIDENCE), Evidence)
    outcomes = {outcome.key: outcome for outcome in results.outcomes}
    return Run(results, evidence, partial(_stored, path, outcomes))


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        raise InputError(f"This is damaged: {error}. {_REMEDY}", file) from error


def _stored(folder: Path, outcomes: dict[str, Outcome], key: str) -> Tagged:
    path = folder / outcomes[key].predictions
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError("Its results.json names predictions outside the folder.", folder)
    tagged = _read_predictions(path)
    if count_spans(*tagged).overall != outcomes[key].overall:
        raise InputError(f"This no longer gives the scores in results.json. {_REMEDY}", path)
    return tagged


def _read_predictions(path: Path) -> Tagged:
    """A run wrote the file, so unlike a user's it needs no detection, and gets no repair."""
    try:
        lines = path.read_bytes().decode(errors="replace").replace("\r\n", "\n").split("\n")
    except OSError as error:
        raise InputError(f"This cannot be read: {error.strerror}. {_REMEDY}", path) from error
    documents: list[list[tuple[Sentence, Sentence]]] = []
    line = 1
    for filled, group in groupby(lines, bool):
        rows = [row.split("\t") for row in group]
        if rows[0][0] == DOCSTART and len(rows) == 1:
            documents.append([])
        elif filled:
            if not documents or set(map(len, rows)) != {3}:
                problem = "This sentence is not rows of a token and two tags in a document."
                raise InputError(f"{problem} {_REMEDY}", path, line)
            tokens, gold, predicted = zip(*rows, strict=True)
            sentence = Sentence(tokens, tuple(to_spans(gold)[0]))
            other = (
                sentence if predicted == gold else Sentence(tokens, tuple(to_spans(predicted)[0]))
            )
            documents[-1].append((sentence, other))
        line += len(rows)
    truth, guess = ([Document(tuple(p[side] for p in pairs)) for pairs in documents] for side in (0, 1))
    return truth, guess
