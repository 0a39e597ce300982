"""The engine: tune and fit each system on each fold, and tag the fold's test sets."""

from __future__ import annotations

import importlib.util
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from ..catalog.recipes import load_text_recipe, text_names
from ..data.document import Document
from ..data.marked_types import describe_marked_types
from ..errors import BlindnerError, inform, warn
from ..evaluation import Counts, count_spans
from ..execution.cache import ResumeCache
from ..execution.local import local_backend
from ..execution.scheduler import Backend, Scheduler
from ..execution.tasks import Task, digest, upstream
from ..runs.folder import Tagged
from ..runs.results import Failure, Trial
from ..systems.base import DomainSplit, Prediction, System, Tagger, documents_of
from ..systems.external import TextSummary, summaries_of
from ..systems.registry import Recipe
from ..systems.resources import Resources
from ..systems.update import predict_updated
from ..systems.user import WrongAnswer
from .config import ExperimentConfig, naming_system
from .folds import Fold, Folds, TestSet, domain_names
from .sources import external_without_copies, prepare_folds
from .tuning import Candidate, candidates_of, choose

# The number of words that a report shows of each topic.
TOPIC_WORDS = 8


class Job:
    """One system on one fold with one seed. Creating it declares its tasks, and trains nothing."""

    def __init__(
        self, name: str, recipe: Recipe, fold: Fold, seed: int, resources: Resources
    ) -> None:
        self.name, self.fold, self.seed = name, fold, seed
        with naming_system(name):
            self.candidates = candidates_of(recipe, fold.sources, seed, resources)
            systems = [candidate.system for candidate in self.candidates]
            #: Why the system is scored only where the domain is known; empty for most systems.
            self.refusal = next(filter(None, (system.needs.why_domain for system in systems)), "")
            self.tests = [t for t in fold.tests if t.setup.is_domain_known or not self.refusal]
            if fold.tests and not self.tests:
                raise BlindnerError(
                    f"{self.refusal} No label fits {fold.tests[0].domain!r}, which is left out of "
                    "training. `blindner multidomain` scores such a system where the domain is "
                    "known."
                )
            #: For each test set, the task that would predict it for each candidate.
            self.predictions = {t: [self._predict(s, t) for s in systems] for t in self.tests}
        #: For each test set, a key that changes with anything that could shape its result.
        self.keys = {test: self._key(test) for test in self.tests}

    @property
    def scoring_tasks(self) -> list[Task[list[float]]]:
        return [task for candidate in self.candidates for task in candidate.scoring]

    @property
    def prediction_tasks(self) -> list[Task[Prediction]]:
        return [task for tasks in self.predictions.values() for task in tasks]

    @property
    def draws_at_random(self) -> bool:
        """Whether another seed would give other tasks."""
        test, system = self.tests[0], self.candidates[0].system
        other = self._predict(replace(system, seed=self.seed + 1), test)
        return other.key != self.predictions[test][0].key

    def _predict(self, system: System, test: TestSet) -> Task[Prediction]:
        texts = test.unlabelled(with_domain=system.needs.domain != "ignored")
        if self.fold.updates:
            return predict_updated(system, self.fold.sources, self.fold.updates, texts, True)
        return system.predict(self.fold.sources, texts, confidences=True)

    def _key(self, test: TestSet) -> str:
        tasks = (*self.scoring_tasks, *self.predictions[test], *(s.labelled for s in test.splits))
        cell = self.name, test.setup.name, test.domain, str(self.seed)
        return digest(*cell, *(task.key for task in tasks))


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The prediction of a job's chosen candidate on one test set."""

    job: Job
    test: TestSet
    chosen: Candidate
    trials: list[Trial]
    task: Task[Prediction]
    prediction: Prediction

    @property
    def key(self) -> str:
        return self.job.keys[self.test]

    @cached_property
    def tagged(self) -> Tagged:
        """The gold and the predicted documents, in the order in which they are stored."""
        gold, predicted = self.test.tagged(self.prediction)
        return self.test.in_order(gold), self.test.in_order(predicted)

    @cached_property
    def counts(self) -> Counts:
        return count_spans(*self.tagged)


@dataclass(frozen=True)
class FittedSystem:
    """A system that was tuned and fitted on `sources`."""

    name: str
    tagger: Tagger
    sources: tuple[DomainSplit, ...]
    #: Every setting that it reads, with the values that tuning chose.
    settings: dict[str, Any]
    #: The names of the settings that tuning chose.
    tuned: list[str]
    #: The types that each partly labelled source marks.
    marked_types: Mapping[str, Sequence[str]]


def make_jobs(
    config: ExperimentConfig,
    recipes: Mapping[str, Recipe],
    folds: Iterable[Fold],
    scored: Sequence[DomainSplit],
) -> list[Job]:
    """A job for each fold, system and seed. No job's external text has a copy of `scored`."""
    shared = external_without_copies(config.resources, () if config.target_text else scored)
    jobs = []
    for fold in folds:
        resources = replace(shared, target_text=[split.table for split in fold.target_text])
        for (name, recipe), seed in product(recipes.items(), config.all_seeds):
            jobs.append(Job(name, recipe, fold, seed, resources))
    return jobs


def refuse_text_of_a_target(config: ExperimentConfig, jobs: Iterable[Job]) -> None:
    """Refuse a job that reads a named text which is from the domain that its fold leaves out.

    Such text holds few copies of the target, so leaving those out does not make it blind.
    """
    text = config.resources.external_name
    if text is None or text not in text_names() or config.target_text:
        return
    by_corpus = load_text_recipe(text).domains
    corpora = (corpus for corpus in (config.corpus, config.zero_shot) if corpus is not None)
    names = (name for corpus in corpora for name in corpus.name.split("+"))
    own_domains = {domain for name in names for domain in by_corpus.get(name, ())}
    for job in jobs:
        left_out = {test.domain for test in job.tests} - set(domain_names(job.fold.training))
        if (targets := sorted(left_out & own_domains)) and summaries_of(job.prediction_tasks):
            raise BlindnerError(
                f"The text {text} has the same source as the domain {targets[0]!r}, so {job.name} "
                "would not be blind there. Give other text, or score only the other domains."
            )


def warn_of_unused(
    config: ExperimentConfig, jobs: Sequence[Job], tasks: Iterable[Task[Any]]
) -> None:
    """Warn of the files, plug-ins and grids that were given and that the jobs' tasks never read."""
    config.resources.warn_of_unused(tasks, config.named_files)
    for name in config.grid:
        if not any(name in job.candidates[0].choice for job in jobs):
            warn(f"No system here reads {name}, so its `grid=` changes nothing.")


@contextmanager
def open_scheduler(
    config: ExperimentConfig, cache: ResumeCache | None = None
) -> Iterator[Scheduler]:
    """A scheduler on this machine's cores, or on the cluster that the configuration names."""
    with _backend(config) as backend:
        yield Scheduler(backend, config.progress, cache)


def _backend(config: ExperimentConfig) -> AbstractContextManager[Backend]:
    if config.scheduler is None:
        return local_backend(config.jobs)
    if importlib.util.find_spec("distributed") is None:
        raise BlindnerError(
            "`scheduler=` needs dask.distributed. In blindner's checkout: pip install '.[cluster]'"
        )
    from ..execution.dask import cluster_backend

    return cluster_backend(config.scheduler)


def fit_systems(
    config: ExperimentConfig,
    training_sets: Sequence[tuple[DomainSplit, ...]],
    held_out: Sequence[DomainSplit] = (),
) -> list[FittedSystem]:
    """Tune and fit the configuration's one system on each set of splits. Any failure is raised.

    Copies of `held_out`, which the caller means to score, are left out of all that it reads.
    """
    name = config.only_system
    recipe = config.recipe(name)
    folds = [Fold(splits, tuple(map(TestSet.of_split, held_out))) for splits in training_sets]
    folds = [replace(fold, tests=()) for fold in prepare_folds(Folds(folds)).folds]
    for message in dict.fromkeys(describe_marked_types(fold.marked_types) for fold in folds):
        if message:
            inform(message)
    if copies := max(fold.copies_left_out for fold in folds):
        inform(f"Training sentences left out as copies of the test splits: {copies:,}.")
    jobs = make_jobs(config, {name: recipe}, folds, held_out)
    with naming_system(name):
        jobs[0].candidates[0].system.check_storable()
        fits = [c.system.fit(job.fold.sources) for job in jobs for c in job.candidates]
    warn_of_unused(config, jobs, fits)
    with open_scheduler(config) as scheduler:
        summaries = summaries_of(fits)
        scheduler.keep_inputs_of(summaries)
        scores = _score_candidates(jobs, fits, scheduler)
        scheduler.raise_any_failure()
        chosen = [choose(job.candidates, scores)[0] for job in jobs]
        fits = [c.system.fit(job.fold.sources) for job, c in zip(jobs, chosen, strict=True)]
        taggers = scheduler.run({"fitting": fits})
        scheduler.raise_any_failure()
        if copies := check_external_text(summaries, scheduler):
            inform(f"External sentences left out as copies of the test splits: {copies:,}.")
    return [
        FittedSystem(
            name,
            # A cluster's GPU is not this machine's.
            taggers[fit.key] if config.scheduler else taggers[fit.key].on(config.device),
            job.fold.sources,
            recipe.used_settings(candidate.choice),
            list(candidate.choice) if candidate.scoring else [],
            job.fold.marked_types,
        )
        for job, candidate, fit in zip(jobs, chosen, fits, strict=True)
    ]


def run_jobs(
    jobs: Sequence[Job], scheduler: Scheduler, keep_models: bool = False
) -> tuple[list[FoldResult], list[Failure]]:
    """Tune, fit and tag. A job that fails gives a `Failure` for each test set, and stops no other.

    With `keep_models`, the scheduler keeps the fitted systems for later tasks.
    """
    predictions = [task for job in jobs for task in job.prediction_tasks]
    scores = _score_candidates(jobs, predictions, scheduler)
    # One failed candidate fails the job, since a choice among the rest is another system.
    tuned = {
        job: choose(job.candidates, scores)
        for job in jobs
        if all(task.key in scores for task in job.scoring_tasks)
    }
    tasks: dict[tuple[Job, TestSet], Task[Prediction]] = {}
    work: dict[str, list[Task[Prediction]]] = defaultdict(list)
    for job, (chosen, _) in tuned.items():
        index = next(i for i, candidate in enumerate(job.candidates) if candidate is chosen)
        for test in job.tests:
            tasks[job, test] = job.predictions[test][index]
            work[f"{job.fold.name or job.name}: fitting"].append(tasks[job, test])
        if keep_models:
            scheduler.keep(upstream([chosen.system.fit(job.fold.sources)]))
    topics = (c.system.topics(job.fold.sources, TOPIC_WORDS) for job, (c, _) in tuned.items())
    scheduler.keep(_shared_inputs(tasks.values(), (task for own in topics for task in own)))
    found = scheduler.run(work, saved_as=Prediction)

    results, failures = [], []
    for job in jobs:
        unscored = [task for task in job.scoring_tasks if task.key not in scores]
        for test in job.tests:
            task = tasks.get((job, test))
            if task and task.key in found:
                results.append(FoldResult(job, test, *tuned[job], task, found[task.key]))
            else:
                error = scheduler.failures[(task or unscored[0]).key]
                reason = failure_reason(error, documents_of([*test.texts, *job.fold.training]))
                failures.append(Failure(job.name, test.domain, job.seed, test.setup.name, reason))
    if not results:
        first = failures[0]
        raise BlindnerError(
            f"Every system failed on every domain. For {first.system} on {first.domain}: "
            f"{first.reason}"
        ) from next(iter(scheduler.failures.values()))
    return results, failures


def _score_candidates(
    jobs: Sequence[Job], later: Collection[Task[Any]], scheduler: Scheduler
) -> dict[str, list[float]]:
    """Run every scoring task, and keep the work that the `later` tasks share with them."""
    work: dict[str, list[Task[list[float]]]] = defaultdict(list)
    for job in jobs:
        work[f"{job.fold.name or job.name}: tuning"] += job.scoring_tasks
    return scheduler.run(work, retain=upstream(later), saved_as=list[float])


def _shared_inputs(earlier: Iterable[Task[Any]], later: Iterable[Task[Any]]) -> set[str]:
    """The keys to keep from the `earlier` tasks, so that the `later` ones repeat no work."""
    done = upstream(earlier)
    remaining = upstream(later, done).values()
    return {needed.key for task in remaining for needed in task.inputs if needed.key in done}


def failure_reason(error: BaseException, documents: Iterable[Document] = ()) -> str:
    """Word a task's error for a table's note. `documents` are those that it may be about."""
    if isinstance(error, WrongAnswer):
        return error.naming(documents)
    if isinstance(error, BlindnerError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def check_external_text(summaries: Sequence[Task[TextSummary]], scheduler: Scheduler) -> int:
    """Give the external text's warnings, and return how many sentences it lost as copies."""
    results = scheduler.run({"checking the external text": summaries}, saved_as=TextSummary)
    found = [results[task.key] for task in summaries if task.key in results]
    for message in (message for summary in found for message in summary.warnings):
        scheduler.warn(message)
    return max((summary.copies_left_out for summary in found), default=0)
