"""What a multidomain run reports beside its tables. None of it feeds a system."""

from __future__ import annotations

import random
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ...data.corpus import Corpus
from ...data.document import Document
from ...data.table import TokenTable
from ...evaluation import Counts, count_spans
from ...execution.tasks import Task
from ...runs.analyses import Confusion, DomainScores, InDomainScores, NetworkFit, SystemFit
from ...runs.results import Results
from ...runs.tabulation import domain_scores
from ...systems.base import Tagger
from ...systems.neural_fitting import divided
from ...systems.parts import Part, Prediction, Text, documents_of
from ..folds import TestSet
from ..job import Attempt
from ..protocols.multidomain import KNOWN, UNKNOWN
from ..runner import Runner, reason_of
from .oracle import oracle_choice

Name = TypeVar("Name")
Value = TypeVar("Value")
# Tagging is timed on an even sample of about this size, as the best of a few passes.
_TIMED_TOKENS, _PASSES = 10_000, 3


def with_domain_analysis(
    results: Results,
    attempts: Sequence[Attempt],
    runner: Runner,
    device: str,
    zero_shot: Corpus | None,
) -> Results:
    analysis = _Analysis(results, attempts, runner)
    in_domain, oracles = analysis.in_domain()
    caveats = dict.fromkeys((results.caveat, zero_shot.caveat if zero_shot else None))
    return replace(
        results,
        zero_shot_corpus=zero_shot.name if zero_shot else None,
        caveat=" ".join(filter(None, caveats)) or None,
        in_domain=in_domain,
        confusions=[*analysis.confusions(), *oracles],
        milliseconds=analysis.milliseconds(device),
        fits=analysis.fits(),
    )


class _Analysis:
    """Of the systems that have no hole, on the run's one fold."""

    def __init__(self, results: Results, attempts: Sequence[Attempt], runner: Runner) -> None:
        broken, fold = {failure.system for failure in results.failures}, attempts[0].job.fold
        jobs = (attempt.job for attempt in attempts if attempt.job.name not in broken)
        self._systems = {job: job.tuning.best.system for job in jobs}
        self._runner, self._sources = runner, fold.sources
        self._source_names = list(dict.fromkeys(part.domain for part in fold.sources))
        self._parts_by_setup = _by_setup([test for test in fold.tests if test.setup != UNKNOWN])
        self._tested = [part for parts in self._parts_by_setup.values() for part in parts]
        self._texts = [Text(part.table) for part in self._tested]

    def in_domain(self) -> tuple[dict[str, InDomainScores], list[Confusion]]:
        """Of the first system with in-domain models: each on each domain, and the oracle."""
        taggers = {job: s.taggers_by_domain(self._sources) for job, s in self._systems.items()}
        name = next((job.name for job in taggers if taggers[job]), "")
        models, tested = self._source_names, self._tested
        tasks = {
            (job.seed, model): system.tagging(tagger, self._texts)
            for job, system in self._systems.items()
            if job.name == name
            for model, tagger in taggers[job].items()
        }
        found = self._results("the in-domain matrix", tasks, Prediction)
        if not tasks or len(found) < len(tasks):
            return {}, []
        # The oracle stands under None.
        counts: dict[str | None, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
        choices = np.zeros((len(tested), len(models)), np.int64)
        for seed in dict.fromkeys(seed for seed, _ in tasks):
            tagged = [_by_part(found[seed, model], tested) for model in models]
            for row, (part, *versions) in enumerate(zip(tested, *tagged, strict=True)):
                draws = random.Random(f"{seed} {part.domain}")
                gold = [document.as_gold() for document in part.documents]
                best, times = oracle_choice(gold, versions, draws)
                choices[row] += times
                for model, version in zip([*models, None], [*versions, best], strict=True):
                    counts[model][part.domain].append(count_spans(gold, version))

        def scores(model: str | None, parts: Sequence[Part]) -> DomainScores:
            return domain_scores({part.domain: counts[model][part.domain] for part in parts})

        tables = {
            setup: InDomainScores(name, {m: scores(m, parts) for m in models}, scores(None, parts))
            for setup, parts in self._parts_by_setup.items()
        }
        return tables, [self._confusion(name, choices, oracle=True)]

    def confusions(self) -> list[Confusion]:
        tasks = {
            job: task
            for job, system in self._systems.items()
            if (task := system.guess_domains(self._sources, self._texts))
        }
        by_system = defaultdict(list)
        for job, counts in self._results("the domain predictions", tasks, list[list[int]]).items():
            by_system[job.name].append(counts)
        return [self._confusion(name, np.sum(seeds, axis=0)) for name, seeds in by_system.items()]

    def milliseconds(self, device: str) -> dict[str, dict[str, float]]:
        tasks = {}
        for job, system in self._systems.items():
            for setup, parts in _by_setup(job.tests if job.is_first_seed else []).items():
                told = setup == KNOWN.name and system.needs.domain != "ignored"
                placed = [(d, p.domain) for p in parts for d in p.documents if d.sentences]
                placed = placed[:: max(1, sum(d.token_count for d, _ in placed) // _TIMED_TOKENS)]
                table = Part("", "test", tuple(document for document, _ in placed)).table
                domains = [domain if told else None for _, domain in placed]
                tagger = system.fit(self._sources)
                tasks[job.name, setup] = Task(_milliseconds, tagger, table, domains, device)
        found: dict[str, dict[str, float]] = {}
        for (name, setup), passes in self._results("the timings", tasks, list[float]).items():
            if passes:
                found.setdefault(name, {})[setup] = min(passes)
        return found

    def fits(self) -> list[SystemFit]:
        sources = self._sources
        judged = {job: system for job, system in self._systems.items() if system.needs.dev_split}
        tasks = {job: Task(_networks, system.fit(sources)) for job, system in judged.items()}
        networks = self._results("the networks' dev scores", tasks, list[NetworkFit])
        names = [(part.domain, part.split) for part in sources]
        taught, held_out = divided(names, [part.documents for part in sources])
        return [
            SystemFit(
                job.name,
                job.seed,
                _by_split(taught if job in judged else [*taught, *held_out]),
                _by_split(held_out if job in judged else []),
                job.tuning.best.choice,
                job.tuning.trials,
                networks.get(job, []),
            )
            for job in self._systems
        ]

    def _confusion(self, system: str, counts: Any, oracle: bool = False) -> Confusion:
        actual = [part.domain for part in self._tested]
        return Confusion(system, oracle, actual, self._source_names, counts.tolist())

    def _results(
        self, what: str, tasks: Mapping[Name, Task[Value]], kind: type[Value]
    ) -> dict[Name, Value]:
        found = self._runner.results({what: list(tasks.values())}, kind)
        if failed := [task.key for task in tasks.values() if task.key not in found]:
            reason = reason_of(self._runner.failures[failed[0]])
            self._runner.warn(f"A failure left out some of {what}. {reason}")
        return {name: found[task.key] for name, task in tasks.items() if task.key in found}


def _by_setup(tests: Sequence[TestSet]) -> dict[str, list[Part]]:
    parts: dict[str, list[Part]] = defaultdict(list)
    for test in tests:
        parts[test.setup.name] += test.parts
    return parts


def _by_part(prediction: Prediction, parts: Sequence[Part]) -> list[list[Document]]:
    tagged = iter(prediction.applied_to(documents_of(parts)))
    return [[next(tagged) for _ in part.documents] for part in parts]


def _by_split(examples: Sequence[tuple[str, str, Document]]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for (domain, split), count in Counter(example[:2] for example in examples).items():
        found.setdefault(domain, {})[split] = count
    return found


def _networks(tagger: Tagger) -> list[NetworkFit]:
    return [NetworkFit(n.name, n.dev_scores, n.best_epoch) for n in tagger.insight(0).networks]


def _milliseconds(
    tagger: Tagger, table: TokenTable, domains: Sequence[str | None], device: str
) -> list[float]:
    """Each pass's CPU time a sentence. The first also pays for loading; plug-ins are not here."""
    if tagger.plugin_digests or not domains:
        return []
    tagger, passes = tagger.on(device), []
    for _ in range(_PASSES):
        start = time.thread_time()
        tagger.tag(table, {}, False, domains)
        passes.append(1000 * (time.thread_time() - start) / (len(table.sentence_starts) - 1))
    return passes
