"""Leave one domain out: for each target, tune and fit on the other domains, then tag it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..diagnostics import corpus_warnings
from ..errors import unknown_name, warn
from ..evaluation import compare_systems, count_spans
from ..execution.tasks import Task, upstream
from ..runs.folder import file_names
from ..runs.results import Results, nothing_succeeded
from ..runs.run import Run
from ..systems.parts import Prediction
from ..systems.recipes import Recipe
from .evidence import EVIDENCE, Attempt, gather_evidence, needed_later
from .job import Job, TuningScores, blind_counts, gaps
from .protocol import Domain, Fold, blind_fold, documents_of, domains_of, in_domain_fold
from .runner import Execution, Runner, running
from .signature import signature
from .study import Study

MEAN, TEST_ONLY_MEAN = "mean", "mean, test-only"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`flags` are the command's own flags for the systems, for the signature."""

    kind: Literal["lodo", "ablation"]
    flags: Sequence[str]
    recipes: Mapping[str, Recipe]
    baseline: str
    targets: Sequence[str] | None
    seeds: int
    in_domain: bool = False


def run_lodo(study: Study, plan: Plan, execution: Execution) -> Run:
    if plan.baseline not in plan.recipes:
        raise unknown_name("baseline", plan.baseline, plan.recipes)
    seeds = study.seeds(plan.seeds)
    # Splits are drawn once, so that seeds vary the systems and not the data.
    domains = domains_of(study.corpus, seeds[0])
    targets = list(plan.targets or domains)
    folds = [(name, fold) for name in targets for fold in _folds(domains, name, plan.in_domain)]
    work = [
        Job(study, system, recipe, domains[name], fold, seed)
        for name, fold in folds
        for system, recipe in plan.recipes.items()
        for seed in seeds
    ]
    study.resources.warn_of_unused_plugins()
    with running(execution, {job.key for job in work}) as runner:
        return _carry_out(study, plan, domains, work, runner)


def _carry_out(
    study: Study, plan: Plan, domains: dict[str, Domain], work: list[Job], runner: Runner
) -> Run:
    seeds = list(dict.fromkeys(job.seed for job in work))
    targets = list(dict.fromkeys(job.domain.name for job in work))
    warnings = corpus_warnings(study.corpus)
    for message in warnings:
        warn(message)
    finals = [task for job in work for task in job.finals.values()]
    warnings += runner.external_warnings(finals, [p for n in targets for p in domains[n].parts])

    scores, attempts = _tune_and_tag(work, runner)
    failures = [job.failure(scores, runner.failures) for job in work if job.key not in attempts]
    if not attempts:
        raise nothing_succeeded(failures) from next(iter(runner.failures.values()))

    counts = {key: count_spans(*attempt.tagged) for key, attempt in attempts.items()}
    all_parts = [part for domain in domains.values() for part in domain.parts]
    files = file_names(targets)
    results = Results(
        kind=plan.kind,
        corpus=study.corpus.name,
        caveat=study.corpus.caveat,
        seeds=seeds,
        settings={name: recipe.fixed_settings() for name, recipe in plan.recipes.items()},
        grids={n: {k: list(v) for k, v in r.grid.items()} for n, r in plan.recipes.items()},
        comparison=compare_systems(
            blind_counts(work, counts),
            plan.baseline,
            plan.recipes[plan.baseline].settings.significance,
            seeds[0],
            _means([domains[name] for name in targets]),
        ),
        outcomes=[
            job.outcome(scores, counts[job.key], files[job.domain.name])
            for job in work
            if job.key in attempts
        ],
        unseen_types={
            job.domain.name: types
            for job in work
            if job.setup == "blind" and (types := _unseen(job.fold))
        },
        warnings=[*warnings, *runner.warnings],
        signature=signature(study, *_command(plan), all_parts),
        gaps=gaps(work, counts),
        failures=failures,
    )
    evidence = gather_evidence(study, runner, all_parts, list(attempts.values()))
    tagged = {key: attempt.tagged for key, attempt in attempts.items()}
    if runner.folder:
        predictions = {Path(own.predictions): tagged[own.key] for own in results.outcomes}
        runner.folder.write(results, predictions, {EVIDENCE: evidence})
    return Run(results, evidence, tagged.__getitem__)


def _tune_and_tag(work: list[Job], runner: Runner) -> tuple[TuningScores, dict[str, Attempt]]:
    """The attempts are by their jobs' keys. A job that failed has none."""
    tests: dict[str, list[Task[list[float]]]] = defaultdict(list)
    for job in work:
        tests[f"{job.domain.name}: tuning"] += job.tuning.tests
    finals = [task for job in work for task in job.finals.values()]
    scores = runner.results(tests, list[float], retain=upstream(finals))

    chosen = {job: task for job in work if (task := job.chosen(scores))}
    predictions: dict[str, list[Task[Prediction]]] = defaultdict(list)
    for job, task in chosen.items():
        predictions[f"{job.domain.name}: fitting"].append(task)
    found = runner.results(predictions, Prediction, retain=needed_later(chosen.values()))
    runner.warn_of_reuse(chosen.values(), len(work))
    return scores, {
        job.key: job.attempt(task, found[task.key])
        for job, task in chosen.items()
        if task.key in found
    }


def _folds(domains: dict[str, Domain], target: str, in_domain: bool) -> list[Fold]:
    blind = blind_fold(domains, target)
    reference = in_domain_fold(blind) if in_domain else None
    if in_domain and reference is None:
        warn(f"{target} has no in-domain reference: that takes a test split and another split.")
    return [blind, reference] if reference else [blind]


def _command(plan: Plan) -> tuple[str, list[str]]:
    flags = list(plan.flags)
    flags += ["--targets", ",".join(plan.targets)] if plan.targets else []
    flags += ["--seeds", str(plan.seeds)] if plan.seeds > 1 else []
    flags += ["--in-domain"] if plan.in_domain else []
    return "lodo" if plan.kind == "lodo" else "ablate", flags


def _means(targets: Sequence[Domain]) -> dict[str, list[str]]:
    """Domains with a test split only are never sources, so they get a mean of their own."""
    groups = {
        MEAN: [domain.name for domain in targets if domain.is_source],
        TEST_ONLY_MEAN: [domain.name for domain in targets if not domain.is_source],
    }
    return {name: members for name, members in groups.items() if members}


def _unseen(fold: Fold) -> list[str]:
    target, sources = (
        {span.type for d in documents_of(parts) for s in d.sentences for span in s.spans}
        for parts in (fold.target, fold.sources)
    )
    return sorted(target - sources)
