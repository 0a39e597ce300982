"""The one engine: tune, fit and tag each system on each of a protocol's folds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import BlindnerError, unknown_name
from ..execution.tasks import Task, upstream
from ..runs.evidence import EVIDENCE
from ..runs.folder import file_names
from ..runs.results import Failure, Kind, Results
from ..runs.run import Run
from ..runs.views import to_tree
from ..systems.parts import Part, Prediction, documents_of
from ..systems.recipes import Recipe
from .analysis.evidence import gather_evidence, needed_later
from .folds import Design, Protocol
from .job import Attempt, Job
from .runner import Execution, Runner, reason_of, running
from .setups import setup_tables
from .signature import signature
from .study import Study

#: Adds to the results what only some protocols report.
Analysis = Callable[[Results, Sequence[Attempt], Runner], Results]


@dataclass(frozen=True)
class Plan:
    """`arguments` are the command's own, for the signature.

    With `keeps_models`, fitted systems stay at hand for the analysis.
    """

    kind: Kind
    arguments: Mapping[str, object]
    protocol: Protocol
    recipes: Mapping[str, Recipe]
    baseline: str | None = None
    seeds: int = 1
    analysis: Analysis | None = None
    keeps_models: bool = False


def run_experiment(study: Study, plan: Plan, execution: Execution) -> Run:
    if plan.baseline and plan.baseline not in plan.recipes:
        raise unknown_name("baseline", plan.baseline, plan.recipes)
    seeds = study.seeds(plan.seeds)
    # Splits are drawn once, so that seeds vary the systems and not the data.
    design = plan.protocol(study.corpus, seeds[0])
    jobs = [
        Job(study, name, recipe, fold, seed)
        for fold in design.folds
        for name, recipe in plan.recipes.items()
        for seed in seeds
    ]
    study.resources.warn_of_unused_plugins()
    with running(execution, {key for job in jobs for key in job.keys.values()}) as runner:
        runner.kept |= {part.table.key for part in design.parts}
        for message in design.warnings:
            runner.warn(message)
        possible = [task for job in jobs for tasks in job.possible.values() for task in tasks]
        tested = dict.fromkeys(p for job in jobs for test in job.tests for p in test.parts)
        tune(jobs, possible, list(tested), runner)
        attempts, failures = _fit_and_tag(jobs, runner, plan.keeps_models)
        results = _results(study, plan, design, jobs, attempts, failures)
        if plan.analysis:
            results = plan.analysis(results, attempts, runner)
        results.warnings.extend(runner.warnings)
        evidence = gather_evidence(study, runner, design.parts, attempts)
        tagged = {attempt.key: attempt.tagged for attempt in attempts}
        if runner.folder:
            files = {Path(outcome.predictions): tagged[outcome.key] for outcome in results.outcomes}
            runner.folder.write(to_tree(results), files, {EVIDENCE: evidence})
        return Run(results, evidence, tagged.__getitem__)


def tune(
    jobs: Sequence[Job], later: Collection[Task[Any]], tested: Sequence[Part], runner: Runner
) -> None:
    """Score each job's candidates, keeping what the `later` tasks share with that."""
    runner.check_external_text(later, tested)
    tests: dict[str, list[Task[list[float]]]] = defaultdict(list)
    for job in jobs:
        tests[f"{job.title}: tuning"] += job.tuning.tests
    scores = runner.results(tests, list[float], retain=upstream(later))
    for job in jobs:
        job.tuning.scores = scores


def _fit_and_tag(
    jobs: Sequence[Job], runner: Runner, keep_models: bool
) -> tuple[list[Attempt], list[Failure]]:
    tuned = [job for job in jobs if not job.tuning.unscored]
    tasks = {(j, test): j.predict(j.tuning.best.system, test) for j in tuned for test in j.tests}
    work: dict[str, list[Task[Prediction]]] = defaultdict(list)
    for (job, _), task in tasks.items():
        work[f"{job.title}: fitting"].append(task)
    runner.kept |= needed_later(tuned)
    if keep_models:
        runner.kept |= set(upstream(j.tuning.best.system.fit(j.fold.sources) for j in tuned))
    found = runner.results(work, Prediction)
    runner.warn_of_reuse(tasks.values(), sum(len(job.tests) for job in jobs))

    attempts, failures = [], []
    for job, test in [(j, t) for j in jobs for t in j.tests]:
        # One failed candidate loses the job, since a choice among the rest is another system.
        last = tasks.get((job, test)) or job.tuning.unscored[0]
        if last.key in found:
            attempts.append(Attempt(job, test, tasks[job, test], found[last.key]))
        else:
            reason = reason_of(runner.failures[last.key])
            failures.append(Failure(job.name, test.domain, job.seed, test.setup.name, reason))
    if not attempts:
        first = failures[0]
        raise BlindnerError(
            f"Every system failed on every domain. For {first.system} on {first.domain}: "
            f"{first.reason}"
        ) from next(iter(runner.failures.values()))
    return attempts, failures


def _results(
    study: Study,
    plan: Plan,
    design: Design,
    jobs: Sequence[Job],
    attempts: Sequence[Attempt],
    failures: list[Failure],
) -> Results:
    rows = [(fold, t) for fold in design.folds for t in fold.tests if not t.setup.is_aside]
    files = file_names(list(dict.fromkeys(test.domain for _, test in rows)))
    unseen = {test.domain: _types(test.parts) - _types(fold.sources) for fold, test in rows}
    arguments = {**plan.arguments, "seeds": plan.seeds if plan.seeds > 1 else None}
    baseline = plan.baseline or next(iter(plan.recipes))
    return Results(
        kind=plan.kind,
        corpus=study.corpus.name,
        caveat=study.corpus.caveat,
        seeds=study.seeds(plan.seeds),
        systems=list(plan.recipes),
        baseline=baseline,
        settings={name: recipe.fixed_settings() for name, recipe in plan.recipes.items()},
        grids={n: {k: list(v) for k, v in r.grid.items()} for n, r in plan.recipes.items()},
        setups=setup_tables(jobs, attempts, failures, plan.recipes, baseline),
        outcomes=[attempt.outcome(files[attempt.test.domain]) for attempt in attempts],
        unseen_types={domain: sorted(types) for domain, types in unseen.items() if types},
        warnings=[],
        signature=signature(study, plan.kind, arguments, design.parts),
        failures=failures,
    )


def _types(parts: Sequence[Part]) -> set[str]:
    return {span.type for d in documents_of(parts) for s in d.sentences for span in s.spans}
