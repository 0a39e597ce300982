"""Train once on several domains; tag with the domain known, with it unknown, and on new domains."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.corpus import Corpus
from ..errors import unknown_name, warn
from ..evaluation import Counts, compare_systems, count_spans
from ..execution.tasks import Task, upstream
from ..runs.folder import file_names
from ..runs.results import Failure, nothing_succeeded, reason_of
from ..runs.run import Run
from ..systems.parts import Prediction
from .evidence import EVIDENCE, Attempt, gather_evidence, needed_later
from .multidomain_analysis import Analysis, domain_scores
from .multidomain_job import SetupJob
from .multidomain_results import MultidomainResults, SetupName, SetupResults
from .multidomain_setups import Setups
from .runner import Execution, Runner, running
from .signature import signature
from .study import PathLike, Study

MACRO = "macro"


@dataclass(frozen=True, kw_only=True)
class MultidomainPlan:
    systems: Sequence[str]
    baseline: str
    domains: Sequence[str] | None
    zero_shot: Corpus | PathLike | None
    seeds: int

    @property
    def flags(self) -> list[str]:
        flags = ["--systems", ",".join(self.systems)]
        flags += ["--baseline", self.baseline] if self.baseline != self.systems[0] else []
        flags += ["--domains", ",".join(self.domains)] if self.domains else []
        if (given := self.zero_shot) is not None:
            flags += ["--zero-shot", given.name if isinstance(given, Corpus) else os.fspath(given)]
        return flags + (["--seeds", str(self.seeds)] if self.seeds > 1 else [])


def run_multidomain(study: Study, plan: MultidomainPlan, execution: Execution) -> Run:
    if plan.baseline not in plan.systems:
        raise unknown_name("baseline", plan.baseline, plan.systems)
    seeds = study.seeds(plan.seeds)
    second = None if plan.zero_shot is None else study.read(plan.zero_shot)
    setups = Setups.of(study.corpus, plan.domains, second, seeds[0])
    work = [
        SetupJob(study, name, study.recipe(name), setups, seed)
        for name in plan.systems
        for seed in seeds
    ]
    study.resources.warn_of_unused_plugins()
    with running(execution, {key for job in work for key in job.keys.values()}) as runner:
        return _Experiment(study, plan, setups, work, runner).carry_out(second)


class _Experiment:
    def __init__(
        self,
        study: Study,
        plan: MultidomainPlan,
        setups: Setups,
        work: list[SetupJob],
        runner: Runner,
    ) -> None:
        self._study, self._plan, self._setups = study, plan, setups
        self._work, self._runner = work, runner
        self._attempts: dict[str, Attempt] = {}
        self._counts: dict[str, Counts] = {}
        self._failures: list[Failure] = []

    def carry_out(self, second: Corpus | None) -> Run:
        study, setups, runner = self._study, self._setups, self._runner
        for message in setups.warnings:
            warn(message)
        possible = [task for job in self._work for own in job.possible for task in own.values()]
        warnings = [*setups.warnings, *runner.external_warnings(possible, setups.tested)]
        tests: dict[str, list[Task[list[float]]]] = defaultdict(list)
        for job in self._work:
            tests[f"{job.name}: tuning"] += job.tuning.tests
        scores = runner.results(tests, list[float], retain=upstream(possible))

        analysis = self._fit_and_tag(scores)
        in_domain, oracles = analysis.in_domain()
        confusions = [*analysis.confusions(), *oracles]
        milliseconds, fits = analysis.milliseconds(study.resources.device), analysis.fits(scores)
        recipes = {name: study.recipe(name) for name in self._plan.systems}
        parts = [*setups.sources, *setups.tested]
        files = file_names([part.domain for part in setups.tested])
        caveats = dict.fromkeys(own.caveat for own in (study.corpus, second) if own and own.caveat)
        results = MultidomainResults(
            kind="multidomain",
            corpus=study.corpus.name,
            zero_shot_corpus=second.name if second else None,
            caveat=" ".join(caveats) or None,
            seeds=study.seeds(self._plan.seeds),
            systems=list(recipes),
            baseline=self._plan.baseline,
            settings={name: recipe.fixed_settings() for name, recipe in recipes.items()},
            grids={n: {k: list(v) for k, v in r.grid.items()} for n, r in recipes.items()},
            setups={name: self._table(name) for name in setups.targets},
            in_domain=in_domain,
            confusions=confusions,
            milliseconds=milliseconds,
            fits=fits,
            outcomes=[
                job.outcome(cell, self._counts[key], files[cell[1].domain])
                for job in self._work
                for cell, key in job.keys.items()
                if key in self._counts
            ],
            unseen_types=setups.unseen_types(),
            warnings=[*warnings, *runner.warnings],
            signature=signature(study, "multidomain", self._plan.flags, parts),
        )
        evidence = gather_evidence(study, runner, parts, list(self._attempts.values()))
        tagged = {key: attempt.tagged for key, attempt in self._attempts.items()}
        if runner.folder:
            predictions = {Path(own.predictions): tagged[own.key] for own in results.outcomes}
            runner.folder.write(results, predictions, {EVIDENCE: evidence})
        return Run(results, evidence, tagged.__getitem__)

    def _fit_and_tag(self, scores: Mapping[str, list[float]]) -> Analysis:
        runner = self._runner
        chosen = {job: own for job in self._work if (own := job.chosen(scores))}
        tasks = {job: job.predictions(own.system) for job, own in chosen.items()}
        named: dict[str, list[Task[Prediction]]] = defaultdict(list)
        for job, by_cell in tasks.items():
            named[f"{job.name}: fitting"] += by_cell.values()
        finals = [task for own in named.values() for task in own]
        fitted = upstream(own.system.fit(self._setups.sources) for own in chosen.values())
        kept = {*fitted, *needed_later(finals)}
        found = runner.results(named, Prediction, kept)
        runner.warn_of_reuse(finals, len(finals))

        for job in self._work:
            for cell, key in job.keys.items():
                task = tasks[job][cell] if job in tasks else None
                if task and task.key in found:
                    self._attempts[key] = job.attempt(cell, task, found[task.key])
                    self._counts[key] = count_spans(*self._attempts[key].tagged)
                else:
                    lost = task or next(t for t in job.tuning.tests if t.key not in scores)
                    why = reason_of(runner.failures[lost.key])
                    self._failures.append(Failure(job.name, cell[1].domain, job.seed, cell[0], why))
        if not self._attempts:
            raise nothing_succeeded(self._failures) from next(iter(runner.failures.values()))
        broken = {failure.system for failure in self._failures}
        trained = {job: own for job, own in chosen.items() if job.name not in broken}
        return Analysis(runner, self._setups, trained, kept)

    def _table(self, setup: SetupName) -> SetupResults:
        """A system with any hole has no scores, since an average of the rest would mislead."""
        parts = self._setups.targets[setup]
        refused = {job.name: job.refusal for job in self._work if job.refusal and setup != "known"}
        failed = {own.system: own.reason for own in self._failures if own.setup == setup}
        counts: dict[str, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
        for job in self._work:
            if job.name not in refused | failed:
                for part in parts:
                    counts[job.name][part.domain].append(self._counts[job.keys[setup, part]])
        domains, comparison = [part.domain for part in parts], None
        if counts:
            baseline = self._plan.baseline if self._plan.baseline in counts else next(iter(counts))
            settings = self._study.recipe(baseline).settings.significance
            seed = self._study.request.seed
            comparison = compare_systems(counts, baseline, settings, seed, {MACRO: domains})
        scores = {name: domain_scores(own) for name, own in counts.items()}
        return SetupResults(domains, scores, refused, failed, comparison)
