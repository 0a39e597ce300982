"""What a report needs beside results and predictions. This is the layout of evidence.json."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ..data.table import TokenTable
from ..errors import warn
from ..execution.tasks import Task, upstream
from ..runs.folder import Tagged
from ..runs.results import reason_of
from ..systems.base import TopicSummary
from ..systems.classical import topics_of
from ..systems.parts import Part, Prediction
from .protocol import Fold, documents_of
from .provenance import Fit, Provenance, versions
from .runner import Runner
from .study import Study
from .survey import Shift, TopicMixes, shifts, topic_mixes

EVIDENCE = "evidence.json"

_TOPIC_WORDS, _CONFIDENCE_DIGITS = 8, 3


@dataclass(frozen=True)
class Split:
    """`digest` covers the tokens, columns and spans."""

    domain: str
    split: str
    documents: int
    tokens: int
    digest: str


@dataclass(frozen=True)
class Evidence:
    """`shifts` are by target, and `fits`, `confidences` and `topic_models` by an outcome's key.

    Confidences follow the predicted spans of the outcome's file. `topic_models` names entries of
    `topics`, since outcomes share models.
    """

    versions: dict[str, str]
    splits: list[Split] = field(default_factory=list)
    shifts: dict[str, Shift] = field(default_factory=dict)
    fits: dict[str, list[Fit]] = field(default_factory=dict)
    confidences: dict[str, list[float]] = field(default_factory=dict)
    topic_models: dict[str, list[str]] = field(default_factory=dict)
    topics: dict[str, list[TopicSummary]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """How an outcome came about. A `reference` is an aside, and no cell of the main table."""

    key: str
    system: str
    domain: str
    seed: int
    fold: Fold
    task: Task[Prediction]
    prediction: Prediction
    tagged: Tagged
    tuning: Sequence[Task[Any]] = ()
    reference: bool = False


def needed_later(predictions: Collection[Task[Prediction]]) -> set[str]:
    """The keys of the results to keep for `gather_evidence`, so that nothing is computed twice."""
    kept = {needed.key for task in _topic_tasks(predictions) for needed in task.inputs}
    tasks = upstream(predictions).values()
    return kept | {t.key for t in tasks if getattr(t, "function", None) == TokenTable.of}


def gather_evidence(
    study: Study, runner: Runner, parts: Sequence[Part], attempts: Sequence[Attempt]
) -> Evidence:
    """Call this after the last fit. Topics and confidences are those of the first seed."""
    seed = study.request.seed
    shown = [own for own in attempts if own.seed == seed and not own.reference]
    models = {own.key: _topic_tasks([own.task]) for own in shown}
    work = {"reading the topics": [task for tasks in models.values() for task in tasks]}
    topics = runner.results(work, list[TopicSummary], {part.table.key for part in parts})
    provenance = Provenance(parts, study.resources)
    return Evidence(
        versions=versions(),
        splits=[split_of(part) for part in parts],
        shifts=_shifts(runner, [own for own in attempts if not own.reference], parts, seed),
        fits={own.key: provenance.fits(own.task, own.tuning, own.fold.target) for own in attempts},
        confidences={o.key: _confidences(o) for o in shown if o.prediction.confidences is not None},
        topic_models={
            key: [task.key for task in tasks if task.key in topics]
            for key, tasks in models.items()
            if tasks
        },
        topics=dict(sorted(topics.items())),
    )


def _topic_tasks(predictions: Iterable[Task[Prediction]]) -> list[Task[list[TopicSummary]]]:
    return [
        task for fit in upstream(predictions).values() if (task := topics_of(fit, _TOPIC_WORDS))
    ]


def split_of(part: Part) -> Split:
    tokens = sum(document.token_count for document in part.documents)
    return Split(part.domain, part.split, len(part.documents), tokens, part.labelled.key)


def _confidences(attempt: Attempt) -> list[float]:
    """From the order of the fold's parts to that of the tagged documents."""
    documents, chances = (
        documents_of(attempt.fold.target),
        iter(attempt.prediction.confidences or ()),
    )
    gold, predicted = attempt.tagged
    sizes = {
        id(g): sum(len(s.spans) for s in p.sentences) for g, p in zip(gold, predicted, strict=True)
    }
    by_document = {id(own): list(islice(chances, sizes[id(own)])) for own in documents}
    return [round(chance, _CONFIDENCE_DIGITS) for own in gold for chance in by_document[id(own)]]


def _shifts(
    runner: Runner, attempts: Sequence[Attempt], parts: Sequence[Part], seed: int
) -> dict[str, Shift]:
    """A target's sources are all that any system could learn from when it tagged that target."""
    folds, predicted = {}, {}
    for name in dict.fromkeys(own.domain for own in attempts):
        own = [attempt for attempt in attempts if attempt.domain == name]
        sources = dict.fromkeys(part for attempt in own for part in attempt.fold.sources)
        folds[name] = Fold(tuple(sources), own[0].fold.target)
        predicted[name] = [document for attempt in own for document in attempt.tagged[1]]
    used = [part for fold in folds.values() for part in (*fold.sources, *fold.target)]
    parts = list(dict.fromkeys([*parts, *used]))
    task = Task(topic_mixes, [part.table for part in parts], seed)
    mixes = runner.results({"describing the domains": [task]}, TopicMixes).get(task.key)
    if mixes is None:
        warn(f"The report will lack topic divergence. {reason_of(runner.failures[task.key])}")
    return shifts(folds, predicted, parts, mixes or TopicMixes([], [[] for _ in parts]))
