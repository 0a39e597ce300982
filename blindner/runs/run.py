"""All that a report is drawn from, fresh from an experiment or read back from its folder."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec

from ..data.document import Document, Sentence
from ..data.schemes import to_spans
from ..errors import InputError
from ..evaluation import count_spans
from ..io.formats.rows import DOCSTART
from ..protection import will_read
from .evidence import EVIDENCE, Evidence
from .folder import OWN_FILES, RunFolder, Tagged
from .results import Outcome, Results
from .views import from_tree, to_tree

_REMEDY = "The run's own command writes it again."


@dataclass(frozen=True)
class Run:
    """`tagged` gives the gold and predicted documents of the outcome with a key."""

    results: Results
    evidence: Evidence
    tagged: Callable[[str], Tagged]

    def files_read(self, system: str) -> dict[str, str]:
        """The digest of each outside file that reached the system, by name."""
        keys = (outcome.key for outcome in self.results.outcomes if outcome.system == system)
        fits = (fit for key in keys for fit in self.evidence.fits.get(key, ()))
        return {name: digest for fit in fits for name, digest in fit.files.items()}


def save_run(run: Run, folder: RunFolder, fresh: Collection[str]) -> None:
    """Only the outcomes with `fresh` keys are written. The others' files are there already."""
    predictions = {
        outcome.predictions: run.tagged(outcome.key) if outcome.key in fresh else None
        for outcome in run.results.outcomes
    }
    evidence = msgspec.to_builtins(run.evidence)
    del evidence["seconds"], evidence["jobs"]
    folder.write(to_tree(run.results), evidence, predictions)


def load_run(path: Path) -> Run:
    """To report on. No command may then write over its files."""
    run = open_run(path)
    predictions = (outcome.predictions for outcome in run.results.outcomes)
    for name in (*OWN_FILES, *predictions):
        will_read(path / name)
    return run


def open_run(path: Path, needs_evidence: bool = True) -> Run:
    """Predictions are read only when they are asked for."""
    folder = RunFolder(path)
    with _blaming(path / "results.json"):
        results = from_tree(folder.results())
    try:
        with _blaming(path / EVIDENCE):
            evidence = msgspec.convert(folder.read_json(EVIDENCE) | folder.timing(), Evidence)
    except InputError:
        if needs_evidence:
            raise
        evidence = Evidence({})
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
    truth, guess = (
        [Document(tuple(p[side] for p in pairs)) for pairs in documents] for side in (0, 1)
    )
    return truth, guess
