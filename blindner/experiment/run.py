"""Running an experiment: from its configuration to its results, and into its run folder."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path, PurePosixPath

from ..data.corpus import Corpus
from ..diagnostics import corpus_warnings
from ..errors import BlindnerError, InputError, inform, unknown_name
from ..execution.cache import ResumeCache
from ..execution.scheduler import Scheduler
from ..execution.tasks import digest
from ..files import file_names, will_write
from ..runs.folder import Run, RunFolder, open_run
from ..runs.merge import Disagreement
from ..runs.results import Outcome, Results, SetupResults, Signature
from ..runs.scoring import with_tables
from ..systems.archive import read_archive, write_archive
from ..systems.base import DomainSplit
from ..systems.external import summaries_of
from ..systems.registry import Recipe
from ..systems.resources import files_read
from ..version import __version__
from .analysis import in_domain_gaps, report_data
from .config import ExperimentConfig
from .fitting import (
    FoldResult,
    Job,
    check_external_text,
    make_jobs,
    open_scheduler,
    refuse_text_of_a_target,
    run_jobs,
    warn_of_unused,
)
from .folds import Folds, Setup, TestSet, domain_names, entity_types
from .multidomain import with_multidomain_analysis
from .protocols import KNOWN, PROTOCOLS, UNKNOWN
from .sources import prepare_folds
from .variants import ablation_variants, added_to, check_can_add


def run_experiment(config: ExperimentConfig) -> Run:
    """Run every system on every fold of the configuration's protocol.

    If `config.out` already holds a run, the result is that run and this one together.
    """
    folder = None
    if config.out is not None:
        will_write(config.out, folder=True)
        folder = RunFolder(Path(config.out))
    recipes, folds = recipes_of(config), prepare_folds(folds_of(config))
    jobs = make_jobs(config, recipes, folds.folds, folds.splits)
    refuse_text_of_a_target(config, jobs)
    warn_of_unused(config, jobs, (task for job in jobs for task in job.prediction_tasks))
    planned = _empty_results(config, recipes, folds, jobs)
    paths = _prediction_paths(config, folds, jobs)
    if folder is None or not folder.is_finished or config.overwrite:
        _check_baseline(config.baseline, planned.systems)

    with folder.claimed(paths.values()) if folder else nullcontext():
        earlier = _earlier_run(folder, planned) if folder and not config.overwrite else None
        if earlier:
            _check_baseline(config.baseline, [*earlier.results.systems, *planned.systems])
        cache = _resume_cache(folder) if folder else None
        with open_scheduler(config, cache) as scheduler:
            cores = None if config.scheduler else scheduler.capacity
            with _timed(folder, cores) as seconds:
                shown = whole = _run_folds(config, folds, jobs, planned, paths, scheduler)
                fresh = {outcome.key for outcome in shown.results.outcomes}
                if folder and earlier:
                    with _offering_to_overwrite(folder):
                        whole, shown = added_to(earlier, shown, config.baseline)
                timed = replace(shown.report_data, seconds=seconds(), jobs=cores)
                shown = replace(shown, report_data=timed)
                if folder:
                    folder.write(whole, fresh)
            if cache and not scheduler.failures:
                cache.remove_fits()
    return shown


def recipes_of(config: ExperimentConfig) -> dict[str, Recipe]:
    """The systems that an experiment compares, by name."""
    if config.protocol == "ablation":
        return ablation_variants(config)
    return {name: config.recipe(name) for name in config.system_names}


def folds_of(config: ExperimentConfig) -> Folds:
    """The protocol's folds. They come from the first seed, so that seeds vary only the systems."""
    if config.protocol not in PROTOCOLS:
        raise unknown_name("protocol", config.protocol, PROTOCOLS)
    return PROTOCOLS[config.protocol](config.corpus, config)


def _check_baseline(baseline: str | None, systems: Sequence[str]) -> None:
    if baseline and baseline not in systems:
        raise unknown_name("baseline", baseline, dict.fromkeys(systems))


def _prediction_paths(
    config: ExperimentConfig, folds: Folds, jobs: Sequence[Job]
) -> dict[tuple[Job, TestSet], str]:
    """The file inside the run folder for each job's predictions on each of its test sets."""
    files, paths = file_names(domain_names(folds.splits)), {}
    for job in jobs:
        seed_folder = "" if job.seed == config.seed else f"seeds/{job.seed}"
        for test in job.tests:
            folder = test.setup.folder.format(system=file_names([job.name])[job.name])
            paths[job, test] = str(
                PurePosixPath(seed_folder, folder, f"{files[test.domain]}.conll")
            )
    if len(set(paths.values())) < len(paths):
        raise BlindnerError(
            f"The protocol {config.protocol} scores one domain twice in one table or folder. "
            "Give each of those test sets a Setup with its own name and folder."
        )
    return paths


def _resume_cache(folder: RunFolder) -> ResumeCache:
    # In the model file's format, so that a run folder from someone else runs no code.
    write = partial(write_archive, compressed=False)
    return ResumeCache(folder.path / "cache", write, read_archive)


@contextmanager
def _timed(folder: RunFolder | None, cores: int | None) -> Iterator[Callable[[], float]]:
    """Yield a function that saves and returns the seconds spent by all the folder's commands.

    They are saved too if the run is stopped.
    """
    started = time.monotonic() - (folder.timing().get("seconds", 0) if folder else 0)

    def seconds() -> float:
        spent: float = round(time.monotonic() - started, 1)
        if folder:
            folder.save_timing(spent, cores)
        return spent

    try:
        yield seconds
    except BaseException:
        with suppress(BlindnerError):
            seconds()
        raise


def _run_folds(
    config: ExperimentConfig,
    folds: Folds,
    jobs: Sequence[Job],
    planned: Results,
    paths: Mapping[tuple[Job, TestSet], str],
    scheduler: Scheduler,
) -> Run:
    scheduler.keep(split.table.key for split in folds.splits)
    used = (replace(d, domain=split.domain) for split in folds.splits for d in split.documents)
    for message in (*folds.warnings, *corpus_warnings(Corpus(tuple(used)))):
        scheduler.warn(message)
    summaries = summaries_of(task for job in jobs for task in job.prediction_tasks)
    scheduler.keep_inputs_of(summaries)
    is_multidomain = config.protocol == "multidomain"
    fold_results, failures = run_jobs(jobs, scheduler, keep_models=is_multidomain)
    external_copies = check_external_text(summaries, scheduler)
    if reused := sum(result.task.key in scheduler.reused for result in fold_results):
        total = len(paths)
        inform(f"{config.out} already held {reused} of these {total} results, which were reused.")

    outcomes = [_outcome(result, paths[result.job, result.test]) for result in fold_results]
    results = replace(
        planned,
        outcomes=outcomes,
        failures=failures,
        external_copies_left_out=external_copies,
        gaps=in_domain_gaps(fold_results, config.seeds),
    )
    results = with_tables(results, {r.key: r.counts for r in fold_results}, _means(folds))
    if is_multidomain:
        results = with_multidomain_analysis(results, config, fold_results, scheduler)
    results = replace(results, warnings=list(scheduler.warnings))
    data = report_data(config, folds.splits, fold_results, scheduler)
    return Run(results, data, {r.key: r.tagged for r in fold_results}.__getitem__)


def _outcome(result: FoldResult, path: str) -> Outcome:
    fold, test = result.job.fold, result.test
    shots = sum(len(split.documents) for split in fold.training if split.domain == test.domain)
    return Outcome(
        system=result.job.name,
        domain=result.test.domain,
        seed=result.job.seed,
        setup=result.test.setup.name,
        key=result.key,
        predictions=path,
        sources=domain_names(fold.training),
        source_types=sorted(entity_types(fold.training)),
        copies_left_out=fold.copies_left_out,
        shots=None if test.setup.coordinates.shots is None else shots,
        chosen=result.chosen.choice,
        trials=result.trials,
        overall=result.counts.overall,
        by_type=result.counts.by_type,
    )


def _empty_results(
    config: ExperimentConfig, recipes: Mapping[str, Recipe], folds: Folds, jobs: Sequence[Job]
) -> Results:
    """All of the results that is known before any training: no outcomes and no scores."""
    setups, first_jobs = {}, {job.name: job for job in reversed(jobs)}
    unseen: dict[str, set[str]] = {}
    for setup, rows in folds.tables().items():
        refused = {j.name: j.refusal for j in jobs if j.refusal and not setup.is_domain_known}
        domains, why = [test.domain for _, test in rows], _why_not_blind(setup, folds)
        coordinates = asdict(setup.coordinates)
        setups[setup.name] = SetupResults(domains, {}, refused, {}, None, why, **coordinates)
        for fold, test in rows:
            lacking = entity_types(test.splits) - entity_types(fold.training)
            unseen[test.domain] = unseen.get(test.domain, lacking) & lacking
    return Results(
        **asdict(folds.conditions),
        kind=config.protocol,
        description=(inspect.getdoc(PROTOCOLS[config.protocol]) or "").partition("\n")[0],
        corpus=config.corpus.name,
        caveat=config.corpus.caveat,
        seeds=config.all_seeds,
        systems=list(recipes),
        # A baseline may also be a system of the run that this one is added to.
        baseline=next((name for name in recipes if name == config.baseline), next(iter(recipes))),
        settings={name: recipe.fixed_settings() for name, recipe in recipes.items()},
        grids={n: {k: list(v) for k, v in r.grid.items()} for n, r in recipes.items()},
        setups=setups,
        outcomes=[],
        unseen_types={domain: sorted(types) for domain, types in unseen.items() if types},
        warnings=[],
        notes=list(folds.notes),
        random_systems=[name for name in recipes if first_jobs[name].draws_at_random],
        signature=_signature(config, folds.splits, jobs),
    )


def _signature(
    config: ExperimentConfig, splits: Sequence[DomainSplit], jobs: Sequence[Job]
) -> Signature:
    files = files_read(task for job in jobs for task in job.prediction_tasks)
    return Signature(
        config.command(), __version__, corpus_digest(splits), files | config.code_digests()
    )


def corpus_digest(splits: Sequence[DomainSplit]) -> str:
    """A hash of the splits' names, text and labels."""
    return digest(*(word for s in splits for word in (s.domain, s.split, s.labelled.key)))


def _means(folds: Folds) -> dict[str, dict[str, list[str]]]:
    """For each set-up, the domains of each of its means."""
    return {
        setup.name: {
            mean: [test.domain for _, test in rows if test.mean == mean]
            for mean in sorted({test.mean for _, test in rows})
        }
        for setup, rows in folds.tables().items()
    }


def _why_not_blind(setup: Setup, folds: Folds) -> str:
    """The reason why a table is not blind, read off its folds. Empty if it is blind."""
    rows, reasons = folds.tables()[setup], []
    # The set-ups of multidomain are named for what they know, and claim no blindness.
    claims_blindness = setup not in (KNOWN, UNKNOWN)
    if claims_blindness and any(test.domain in domain_names(f.training) for f, test in rows):
        reasons.append("training includes labelled documents of the target")
    if any(fold.target_text for fold, _ in rows):
        reasons.append("systems may read the target's unlabelled text")
    return ", and ".join(reasons)


def _earlier_run(folder: RunFolder, planned: Results) -> Run | None:
    """Open the folder's run, if it has one, and refuse before any work if this cannot join it."""
    if not folder.is_finished:
        return None
    earlier = open_run(folder.path, needs_report_data=False)
    with _offering_to_overwrite(folder):
        check_can_add(earlier.results, planned)
    return earlier


@contextmanager
def _offering_to_overwrite(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except Disagreement as error:
        raise InputError(
            f"This folder holds results that this run would change. {error} Choose another "
            "`out=`, or pass `overwrite=True` to replace all of them; unchanged work is still "
            "reused.",
            folder.path,
        ) from error
