"""Gathering what a report shows beside the scores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from ...errors import warn
from ...execution.tasks import Task, upstream
from ...runs.evidence import Evidence, Shift, Split
from ...systems.base import TopicSummary
from ...systems.parts import Part
from ..job import Attempt, Job
from ..runner import Runner, reason_of
from ..study import Study
from .provenance import Provenance, versions
from .survey import TopicMixes, shifts, topic_mixes

_TOPIC_WORDS, _CONFIDENCE_DIGITS = 8, 3


def needed_later(jobs: Sequence[Job], earlier: Iterable[Task[Any]]) -> set[str]:
    """The keys to keep from the `earlier` work, so that `gather_evidence` repeats none of it."""
    done = upstream(earlier)
    later = upstream((task for job in jobs for task in _topics(job)), done)
    return {needed.key for task in later.values() for needed in task.inputs if needed.key in done}


def gather_evidence(
    study: Study, runner: Runner, parts: Sequence[Part], attempts: Sequence[Attempt]
) -> Evidence:
    """Call this after the last fit. Topics and confidences are those of the first seed."""
    in_tables = [attempt for attempt in attempts if not attempt.test.setup.is_aside]
    shown = [attempt for attempt in in_tables if attempt.job.is_first_seed]
    models = {attempt.key: _topics(attempt.job) for attempt in shown}
    work = {"reading the topics": [task for tasks in models.values() for task in tasks]}
    topics = runner.results(work, list[TopicSummary])
    # A curve trains on samples of the corpus's parts.
    sources = (part for attempt in attempts for part in attempt.job.fold.sources)
    provenance = Provenance(list(dict.fromkeys([*parts, *sources])), study.resources)
    return Evidence(
        versions=versions(),
        splits=[split_of(part) for part in parts],
        shifts=_shifts(runner, in_tables, parts, study.request.seed),
        fits={a.key: provenance.fits(a.task, a.job.tuning.tests, a.test.parts) for a in attempts},
        confidences={a.key: _confidences(a) for a in shown if a.prediction.confidences is not None},
        topic_models={
            key: [task.key for task in tasks if task.key in topics]
            for key, tasks in models.items()
            if tasks
        },
        topics=dict(sorted(topics.items())),
    )


def _topics(job: Job) -> list[Task[list[TopicSummary]]]:
    return job.tuning.best.system.topics(job.fold.sources, _TOPIC_WORDS)


def split_of(part: Part) -> Split:
    tokens = sum(document.token_count for document in part.documents)
    return Split(part.domain, part.split, len(part.documents), tokens, part.labelled.key)


def _confidences(attempt: Attempt) -> list[float]:
    """In the order of the stored predictions."""
    chances = iter(attempt.prediction.confidences or ())
    by_document = [
        list(islice(chances, sum(len(sentence.spans) for sentence in document.sentences)))
        for document in attempt.prediction.applied_to(attempt.test.gold)
    ]
    ordered = attempt.test.in_order(by_document)
    return [round(chance, _CONFIDENCE_DIGITS) for document in ordered for chance in document]


def _shifts(
    runner: Runner, attempts: Sequence[Attempt], parts: Sequence[Part], seed: int
) -> dict[str, Shift]:
    """A target's sources are all that any system could learn from when it tagged that target."""
    sides, predicted = {}, {}
    for name in dict.fromkeys(attempt.test.domain for attempt in attempts):
        on_it = [attempt for attempt in attempts if attempt.test.domain == name]
        taught = {(p.domain, p.split) for attempt in on_it for p in attempt.job.fold.sources}
        is_known = any(attempt.test.setup.is_domain_known for attempt in on_it)
        sources = [
            p for p in parts if (p.domain, p.split) in taught and (is_known or p.domain != name)
        ]
        sides[name] = tuple(sources), on_it[0].test.parts
        predicted[name] = [document for attempt in on_it for document in attempt.tagged[1]]
    used = [part for pair in sides.values() for side in pair for part in side]
    parts = list(dict.fromkeys([*parts, *used]))
    task = Task(topic_mixes, [part.table for part in parts], seed)
    mixes = runner.results({"describing the domains": [task]}, TopicMixes).get(task.key)
    if mixes is None:
        warn(f"The report will lack topic divergence. {reason_of(runner.failures[task.key])}")
    return shifts(sides, predicted, parts, mixes or TopicMixes([], [[] for _ in parts]))
