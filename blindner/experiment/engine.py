"""The one engine: tune, fit and tag each system on each of a protocol's folds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from ..errors import BlindnerError, unknown_name
from ..execution.tasks import Task, upstream
from ..runs.folder import RunFolder, file_names
from ..runs.results import Failure, Results
from ..runs.run import Run, save_run
from ..runs.tabulation import with_tables
from ..systems.parts import Part, Prediction, documents_of
from .adding import added_to, earlier_run
from .analysis.evidence import gather_evidence, needed_later
from .folds import Design
from .job import Attempt, Job
from .plan import Plan, means_of, outline
from .runner import Execution, Runner, reason_of, running
from .study import Study
from .tuning import warn_of_idle_grid


def run_experiment(study: Study, plan: Plan, execution: Execution) -> Run:
    """With a folder that holds a run, the result is that run and this one together."""
    seeds = study.seeds(plan.seeds)
    # Splits are drawn once, so that seeds vary the systems and not the data.
    design = plan.protocol(study.corpus, seeds[0])
    jobs = [
        Job(study, name, recipe, fold, seed)
        for fold in design.folds
        for name, recipe in plan.recipes.items()
        for seed in seeds
    ]
    study.resources.warn_of_unused()
    warn_of_idle_grid(study.request.grid, [job.tuning for job in jobs])
    planned = outline(study, plan, design, jobs)
    files = file_names(list(dict.fromkeys(part.domain for part in design.parts)))
    paths = [job.file_of(test, files[test.domain]) for job in jobs for test in job.tests]
    folder = None if execution.out is None else RunFolder(execution.out)
    if folder is None or not folder.is_finished or execution.overwrite:
        _check_baseline(plan.baseline, planned.systems)
    with folder.claimed(paths) if folder else nullcontext():
        earlier = earlier_run(folder, planned, jobs) if folder and not execution.overwrite else None
        if earlier:
            _check_baseline(plan.baseline, [*earlier.results.systems, *planned.systems])
        with running(execution, folder) as runner:
            run = whole = _carry_out(study, plan, design, jobs, planned, files, runner)
            if folder and earlier:
                whole = added_to(earlier, run, folder, plan.baseline)
            timed = replace(whole.evidence, seconds=runner.record_time(), jobs=runner.jobs)
            whole = replace(whole, evidence=timed)
            if folder:
                save_run(whole, folder, {outcome.key for outcome in run.results.outcomes})
    # An ablation that was added to another kind of run is still shown as an ablation.
    return whole if whole.results.kind == plan.kind else run


def _check_baseline(baseline: str | None, systems: Sequence[str]) -> None:
    if baseline and baseline not in systems:
        raise unknown_name("baseline", baseline, dict.fromkeys(systems))


def _carry_out(
    study: Study,
    plan: Plan,
    design: Design,
    jobs: Sequence[Job],
    planned: Results,
    files: Mapping[str, str],
    runner: Runner,
) -> Run:
    runner.kept |= {part.table.key for part in design.parts}
    for message in design.warnings:
        runner.warn(message)
    possible = [task for job in jobs for tasks in job.possible.values() for task in tasks]
    tested = {part for job in jobs for test in job.tests for part in test.parts}
    tune(jobs, possible, [part for part in design.parts if part in tested], runner)
    attempts, failures = _fit_and_tag(jobs, runner, plan.keeps_models)
    outcomes = [attempt.outcome(files[attempt.test.domain]) for attempt in attempts]
    counts = {attempt.key: attempt.counts for attempt in attempts}
    results = replace(planned, outcomes=outcomes, failures=failures)
    results = with_tables(results, counts, means_of(design))
    if plan.analysis:
        results = plan.analysis(results, attempts, runner)
    results = replace(results, warnings=list(runner.warnings))
    evidence = gather_evidence(study, runner, design.parts, attempts)
    return Run(results, evidence, {a.key: a.tagged for a in attempts}.__getitem__)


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
    runner.kept |= needed_later(tuned, tasks.values())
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
            documents = documents_of([*test.parts, *job.fold.sources])
            reason = reason_of(runner.failures[last.key], documents)
            failures.append(Failure(job.name, test.domain, job.seed, test.setup.name, reason))
    if not attempts:
        first = failures[0]
        raise BlindnerError(
            f"Every system failed on every domain. For {first.system} on {first.domain}: "
            f"{first.reason}"
        ) from next(iter(runner.failures.values()))
    return attempts, failures
