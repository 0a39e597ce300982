"""One system on one fold with one seed: a single training, and what it tags."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from ..errors import BlindnerError
from ..evaluation import Counts, count_spans
from ..execution.keys import digest
from ..execution.tasks import Task
from ..runs.folder import Tagged, file_names
from ..runs.results import Outcome
from ..systems.base import System
from ..systems.parts import Prediction
from ..systems.recipes import Recipe
from .folds import Fold, TestSet
from .study import Study, on_behalf_of
from .tuning import Tuning


class Job:
    def __init__(self, study: Study, name: str, recipe: Recipe, fold: Fold, seed: int) -> None:
        self.name, self.fold, self.seed = name, fold, seed
        self.is_first_seed = seed == study.request.seed
        with on_behalf_of(name):
            resources = study.resources
            if fold.unlabelled:
                resources = replace(resources, target_text=[p.table for p in fold.unlabelled])
            self.tuning = Tuning(recipe, fold.sources, seed, resources)
            systems = [candidate.system for candidate in self.tuning.candidates]
            #: Why it takes part only where the domain is known.
            self.refusal = next(filter(None, (system.needs.why_domain for system in systems)), "")
            self.tests = [t for t in fold.tests if t.setup.is_domain_known or not self.refusal]
            if fold.tests and not self.tests:
                raise BlindnerError(
                    f"{self.refusal} No label fits {fold.tests[0].domain!r}, which is left out of "
                    "training. `blindner multidomain` scores such a system where the domain is "
                    "known."
                )
            #: For each test set, what each candidate would predict.
            self.possible = {t: [self.predict(system, t) for system in systems] for t in self.tests}
        self.keys = {test: self._key(test) for test in self.tests}

    @property
    def title(self) -> str:
        return self.fold.name or self.name

    def predict(self, system: System, test: TestSet) -> Task[Prediction]:
        texts = test.texts(tell_domain=system.needs.domain != "ignored")
        return system.predict(self.fold.sources, texts, confidences=True)

    def file_of(self, test: TestSet, file_name: str) -> str:
        """Where its predictions go, inside the run folder."""
        seed_folder = "" if self.is_first_seed else f"seeds/{self.seed}"
        folder = test.setup.folder.format(system=file_names([self.name])[self.name])
        return str(PurePosixPath(seed_folder, folder, f"{file_name}.conll"))

    def _key(self, test: TestSet) -> str:
        tasks = (*self.tuning.tests, *self.possible[test], *(part.labelled for part in test.parts))
        place = self.name, test.setup.name, test.domain, str(self.seed)
        return digest(*place, *(task.key for task in tasks))


@dataclass(frozen=True, eq=False)
class Attempt:
    """What a job's chosen candidate said of one test set."""

    job: Job
    test: TestSet
    task: Task[Prediction]
    prediction: Prediction

    @property
    def key(self) -> str:
        return self.job.keys[self.test]

    @cached_property
    def tagged(self) -> Tagged:
        gold = self.test.gold
        return self.test.in_order(gold), self.test.in_order(self.prediction.applied_to(gold))

    @cached_property
    def counts(self) -> Counts:
        return count_spans(*self.tagged)

    def outcome(self, file_name: str) -> Outcome:
        job, setup = self.job, self.test.setup
        return Outcome(
            system=job.name,
            domain=self.test.domain,
            seed=job.seed,
            setup=setup.name,
            key=self.key,
            predictions=job.file_of(self.test, file_name),
            sources=list(dict.fromkeys(part.domain for part in job.fold.sources)),
            chosen=job.tuning.best.choice,
            trials=job.tuning.trials,
            overall=self.counts.overall,
            by_type=self.counts.by_type,
        )
