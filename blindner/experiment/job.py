"""One system on one fold with one seed, and the tables that such jobs add up to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from statistics import fmean

from ..evaluation import Counts
from ..execution.tasks import Task, digest
from ..runs.results import Failure, Gap, Outcome, Setup, reason_of
from ..systems.parts import Prediction
from ..systems.recipes import Recipe
from .evidence import Attempt
from .protocol import Domain, Fold, documents_of
from .study import Study, on_behalf_of
from .tuning import Tuning

#: The result of each tuning task that succeeded, by its key.
TuningScores = Mapping[str, list[float]]


class Job:
    def __init__(
        self, study: Study, system: str, recipe: Recipe, domain: Domain, fold: Fold, seed: int
    ) -> None:
        self.system, self.domain, self.fold, self.seed = system, domain, fold, seed
        self.setup: Setup = "blind" if fold.target == domain.parts else "in-domain"
        self._is_first_seed = seed == study.request.seed
        with on_behalf_of(system):
            self.tuning = Tuning(recipe, fold.sources, seed, study.resources)
            self.finals = {
                repr(c.choice): c.system.predict(fold.sources, fold.target, confidences=True)
                for c in self.tuning.candidates
            }
        tasks = (*self.tuning.tests, *self.finals.values(), *(p.labelled for p in fold.target))
        self.key = digest(system, domain.name, str(seed), *(task.key for task in tasks))

    def chosen(self, scores: TuningScores) -> Task[Prediction] | None:
        """None if a candidate failed, since a choice among the rest would be another system."""
        if any(test.key not in scores for test in self.tuning.tests):
            return None
        return self.finals[repr(self.tuning.best(scores).choice)]

    def attempt(self, task: Task[Prediction], prediction: Prediction) -> Attempt:
        gold = documents_of(self.fold.target)
        predicted = prediction.applied_to(gold)
        if self.setup == "blind":
            gold, predicted = self.domain.documents, self.domain.in_corpus_order(predicted)
        return Attempt(
            key=self.key,
            system=self.system,
            domain=self.domain.name,
            seed=self.seed,
            fold=self.fold,
            task=task,
            prediction=prediction,
            tagged=(gold, predicted),
            tuning=self.tuning.tests,
            reference=self.setup != "blind",
        )

    def outcome(self, scores: TuningScores, counts: Counts, file_name: str) -> Outcome:
        path = PurePosixPath(
            "" if self._is_first_seed else f"seeds/{self.seed}",
            "predictions" if self.setup == "blind" else "in-domain",
            self.system,
            f"{file_name}.conll",
        )
        return Outcome(
            system=self.system,
            domain=self.domain.name,
            seed=self.seed,
            setup=self.setup,
            key=self.key,
            predictions=str(path),
            sources=list(dict.fromkeys(part.domain for part in self.fold.sources)),
            chosen=self.tuning.best(scores).choice,
            trials=self.tuning.trials(scores),
            overall=counts.overall,
            by_type=counts.by_type,
        )

    def failure(self, scores: TuningScores, errors: Mapping[str, BaseException]) -> Failure:
        tasks = [*self.tuning.tests, self.chosen(scores)]
        error = next(errors[task.key] for task in tasks if task and task.key in errors)
        return Failure(self.system, self.domain.name, self.seed, self.setup, reason_of(error))


def blind_counts(
    work: Sequence[Job], counts: Mapping[str, Counts]
) -> dict[str, dict[str, list[Counts] | None]]:
    """By system and domain. A cell that lacks any of its seeds is a hole."""
    table: dict[str, dict[str, list[Counts] | None]] = {}
    for (domain, system, setup), jobs in _cells(work).items():
        if setup == "blind":
            whole = all(job.key in counts for job in jobs)
            table.setdefault(system, {})[domain] = [counts[j.key] for j in jobs] if whole else None
    return table


def gaps(work: Sequence[Job], counts: Mapping[str, Counts]) -> dict[str, dict[str, Gap]]:
    def f1(job: Job) -> float:
        own = counts[job.key]
        if job.setup == "blind":
            own = Counts(own.types, own.array[job.domain.test_numbers])
        return own.overall.f1

    cells = _cells(work)
    found: dict[str, dict[str, Gap]] = {}
    for (domain, system, setup), jobs in cells.items():
        blind = cells[domain, system, "blind"]
        if setup == "in-domain" and all(job.key in counts for job in (*blind, *jobs)):
            gap = Gap(fmean(map(f1, blind)), fmean(map(f1, jobs)))
            found.setdefault(domain, {})[system] = gap
    return found


def _cells(work: Sequence[Job]) -> dict[tuple[str, str, Setup], list[Job]]:
    cells = defaultdict(list)
    for job in work:
        cells[job.domain.name, job.system, job.setup].append(job)
    return cells
