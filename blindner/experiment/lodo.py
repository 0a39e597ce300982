"""Leave one domain out: for each target, tune and fit on the other domains, then tag it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from ..diagnostics import corpus_warnings
from ..errors import BlindnerError, unknown_name, warn
from ..evaluation import Counts, compare_systems, count_spans
from ..settings.access import flattened
from ..systems.parts import Prediction
from ..systems.recipes import Recipe
from ..tasks import Task, digest, upstream
from .protocol import Domain, Fold, blind_fold, documents_of, domains_of, in_domain_fold
from .results import Gap, Outcome, Results, Setup
from .runfolder import Tagged, file_names
from .runner import Execution, Runner, running
from .signature import signature
from .study import Study, on_behalf_of
from .tuning import Tuning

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


class _Job:
    """One system on one fold with one seed."""

    def __init__(
        self, study: Study, plan: Plan, system: str, domain: Domain, fold: Fold, seed: int
    ) -> None:
        self.system, self.domain, self.fold, self.seed = system, domain, fold, seed
        self.setup: Setup = "blind" if fold.target == domain.parts else "in-domain"
        with on_behalf_of(system):
            self.tuning = Tuning(plan.recipes[system], fold.sources, seed, study.resources)
            self.finals = {
                repr(c.choice): c.system.predict(fold.sources, fold.target)
                for c in self.tuning.candidates
            }
        tasks = (*self.tuning.tests, *self.finals.values(), *(p.labelled for p in fold.target))
        self.key = digest(system, domain.name, str(seed), *(task.key for task in tasks))

    def tagged(self, prediction: Prediction) -> Tagged:
        """The gold and the predicted documents, in the corpus's order."""
        gold = documents_of(self.fold.target)
        predicted = prediction.applied_to(gold)
        if self.setup == "in-domain":
            return gold, predicted
        return self.domain.documents, self.domain.in_corpus_order(predicted)


def run_lodo(study: Study, plan: Plan, execution: Execution) -> Results:
    if plan.baseline not in plan.recipes:
        raise unknown_name("baseline", plan.baseline, plan.recipes)
    if plan.seeds < 1:
        raise BlindnerError("A run takes at least one seed.")
    seeds = list(range(study.request.seed, study.request.seed + plan.seeds))
    # Splits are drawn once, so that seeds vary the systems and not the data.
    domains = domains_of(study.corpus, seeds[0])
    targets = list(plan.targets or domains)
    folds = [(name, fold) for name in targets for fold in _folds(domains, name, plan.in_domain)]
    work = [
        _Job(study, plan, system, domains[name], fold, seed)
        for name, fold in folds
        for system in plan.recipes
        for seed in seeds
    ]
    study.resources.warn_of_unused_plugins()
    with running(execution, {job.key for job in work}) as runner:
        return _carry_out(study, plan, domains, work, runner)


def _carry_out(
    study: Study, plan: Plan, domains: dict[str, Domain], work: list[_Job], runner: Runner
) -> Results:
    seeds = list(dict.fromkeys(job.seed for job in work))
    targets = list(dict.fromkeys(job.domain.name for job in work))
    warnings = corpus_warnings(study.corpus)
    for message in warnings:
        warn(message)

    finals = [task for job in work for task in job.finals.values()]
    warnings += runner.external_warnings(finals, [p for n in targets for p in domains[n].parts])
    tests: dict[str, list[Task[list[float]]]] = defaultdict(list)
    predictions: dict[str, list[Task[Prediction]]] = defaultdict(list)
    for job in work:
        tests[f"{job.domain.name}: tuning"] += job.tuning.tests
    scores = runner.results(tests, list[float], retain=upstream(finals))
    runner.raise_any_failure()
    chosen = {job.key: job.finals[repr(job.tuning.best(scores).choice)] for job in work}
    for job in work:
        predictions[f"{job.domain.name}: fitting"].append(chosen[job.key])
    found = runner.results(predictions, Prediction)
    runner.raise_any_failure()
    if runner.folder and (reused := sum(task.key in runner.reused for task in chosen.values())):
        held = f"{reused} of these {len(work)} results"
        warn(f"{runner.folder.path} already held {held}, which were reused.")

    tagged = {job.key: job.tagged(found[chosen[job.key].key]) for job in work}
    counts = {job.key: count_spans(*tagged[job.key]) for job in work}
    all_parts = [part for domain in domains.values() for part in domain.parts]
    results = Results(
        kind=plan.kind,
        corpus=study.corpus.name,
        caveat=study.corpus.caveat,
        seeds=seeds,
        settings={name: _fixed(recipe) for name, recipe in plan.recipes.items()},
        grids={n: {k: list(v) for k, v in r.grid.items()} for n, r in plan.recipes.items()},
        comparison=compare_systems(
            _blind_counts(work, counts),
            plan.baseline,
            plan.recipes[plan.baseline].settings.significance,
            seeds[0],
            _means([domains[name] for name in targets]),
        ),
        outcomes=[_outcome(job, scores, counts[job.key]) for job in work],
        unseen_types={
            job.domain.name: types
            for job in work
            if job.setup == "blind" and (types := _unseen(job.fold))
        },
        warnings=[*warnings, *runner.warnings],
        signature=signature(study, *_command(plan), all_parts),
        gaps=_gaps(work, counts),
    )
    if runner.folder:
        paths = prediction_paths(results)
        runner.folder.write(results, {paths[key]: own for key, own in tagged.items()})
    return results


def prediction_paths(results: Results) -> dict[str, Path]:
    """Where in the run folder each outcome's predictions are, by its key."""
    files = file_names(sorted({outcome.domain for outcome in results.outcomes}))
    return {
        own.key: Path(
            "" if own.seed == results.seeds[0] else f"seeds/{own.seed}",
            "predictions" if own.setup == "blind" else "in-domain",
            own.system,
            f"{files[own.domain]}.conll",
        )
        for own in results.outcomes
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


def _fixed(recipe: Recipe) -> dict[str, object]:
    return {name: value for name, value in flattened(recipe.settings) if name not in recipe.grid}


def _outcome(job: _Job, scores: Mapping[str, list[float]], counts: Counts) -> Outcome:
    return Outcome(
        system=job.system,
        domain=job.domain.name,
        seed=job.seed,
        setup=job.setup,
        key=job.key,
        sources=list(dict.fromkeys(part.domain for part in job.fold.sources)),
        chosen=job.tuning.best(scores).choice,
        trials=job.tuning.trials(scores),
        overall=counts.overall,
        by_type=counts.by_type,
    )


def _blind_counts(
    work: Sequence[_Job], counts: Mapping[str, Counts]
) -> dict[str, dict[str, list[Counts]]]:
    table: dict[str, dict[str, list[Counts]]] = {}
    for job in work:
        if job.setup == "blind":
            table.setdefault(job.system, {}).setdefault(job.domain.name, []).append(counts[job.key])
    return table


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


def _gaps(work: Sequence[_Job], counts: Mapping[str, Counts]) -> dict[str, dict[str, Gap]]:
    f1s: defaultdict[tuple[str, str, Setup], list[float]] = defaultdict(list)
    for job in work:
        own = counts[job.key]
        if job.setup == "blind":
            own = Counts(own.types, own.array[job.domain.test_numbers])
        f1s[job.domain.name, job.system, job.setup].append(own.overall.f1)
    gaps: dict[str, dict[str, Gap]] = {}
    for (domain, system, setup), values in f1s.items():
        if setup == "in-domain":
            gap = Gap(fmean(f1s[domain, system, "blind"]), fmean(values))
            gaps.setdefault(domain, {})[system] = gap
    return gaps
