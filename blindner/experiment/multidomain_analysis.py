"""What a multidomain run reports beside its tables. None of it feeds a system."""

from __future__ import annotations

import random
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from ..data.document import Document
from ..errors import warn
from ..evaluation import Counts, count_spans
from ..execution.tasks import Task
from ..runs.results import reason_of
from ..systems.base import Tagger
from ..systems.neural import NeuralSystem, in_domains
from ..systems.neural_fitting import divided
from ..systems.parts import Part, Prediction
from .multidomain_job import SetupJob
from .multidomain_oracle import oracle_choice
from .multidomain_results import (
    Confusion,
    DomainScores,
    Fit,
    InDomainScores,
    NetworkFit,
    SetupName,
)
from .multidomain_setups import Setups
from .protocol import documents_of
from .runner import Runner
from .tuning import Candidate

Name = TypeVar("Name")
Value = TypeVar("Value")
# Tagging is timed on an even sample of about this size, as the best of a few passes.
_TIMED_TOKENS, _PASSES = 10_000, 3


def domain_scores(counts: Mapping[str, Sequence[Counts]]) -> DomainScores:
    """`counts` has one entry for each seed."""
    by_domain = {name: fmean(own.overall.f1 for own in seeds) for name, seeds in counts.items()}
    pooled = (Counts.concatenate(seed).overall.f1 for seed in zip(*counts.values(), strict=True))
    return DomainScores(by_domain, fmean(pooled), fmean(by_domain.values()))


class Analysis:
    """Of the jobs that were trained. The tasks in `kept` stay at hand meanwhile."""

    def __init__(
        self,
        runner: Runner,
        setups: Setups,
        trained: Mapping[SetupJob, Candidate],
        kept: set[str],
    ) -> None:
        self._runner, self._setups, self._trained, self._kept = runner, setups, trained, kept
        self._neural = {
            job: own.system for job, own in trained.items() if isinstance(own.system, NeuralSystem)
        }

    def in_domain(self) -> tuple[dict[SetupName, InDomainScores], list[Confusion]]:
        """Of the first system with in-domain models: each on each domain, and the oracle."""
        names = [job.name for job, system in self._neural.items() if system.is_per_domain]
        setups, models = self._setups, self._setups.source_names
        tasks = {
            (job.seed, model): task
            for job, system in self._neural.items()
            if names and job.name == names[0]
            for model, task in system.predict_by_each(setups.sources, setups.tested).items()
        }
        found = self._results("the in-domain matrix", tasks, Prediction)
        if not tasks or len(found) < len(tasks):
            return {}, []
        # The oracle stands under None.
        counts: dict[str | None, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
        choices = np.zeros((len(setups.tested), len(models)), np.int64)
        for seed in dict.fromkeys(seed for seed, _ in tasks):
            tagged = [_by_part(found[seed, model], setups.tested) for model in models]
            for row, (part, *versions) in enumerate(zip(setups.tested, *tagged, strict=True)):
                draws = random.Random(f"{seed} {part.domain}")
                best, times = oracle_choice(part.documents, versions, draws)
                choices[row] += times
                for model, own in zip([*models, None], [*versions, best], strict=True):
                    counts[model][part.domain].append(count_spans(part.documents, own))

        def scores(model: str | None, parts: Sequence[Part]) -> DomainScores:
            return domain_scores({part.domain: counts[model][part.domain] for part in parts})

        tables: dict[SetupName, InDomainScores] = {
            setup: InDomainScores(names[0], {m: scores(m, own) for m in models}, scores(None, own))
            for setup, own in setups.targets.items()
            if setup != "unknown"
        }
        return tables, [self._confusion(names[0], choices, oracle=True)]

    def confusions(self) -> list[Confusion]:
        tasks = {
            job: system.guess_domains(self._setups.sources, self._setups.tested)
            for job, system in self._neural.items()
            if system.guesses_domains
        }
        by_system = defaultdict(list)
        for job, counts in self._results("the domain predictions", tasks, list[list[int]]).items():
            by_system[job.name].append(counts)
        return [self._confusion(name, np.sum(own, axis=0)) for name, own in by_system.items()]

    def milliseconds(self, device: str) -> dict[str, dict[SetupName, float]]:
        tasks = {}
        for job, candidate in self._trained.items():
            if job.is_first_seed:
                system = self._neural.get(job)
                tagger = candidate.system.fit(self._setups.sources)
                for setup in dict.fromkeys(setup for setup, _ in job.cells):
                    parts = self._setups.targets[setup]
                    told = setup == "known" and system is not None and system.uses_label
                    domains = [part.domain if told else None for part in parts]
                    texts = [part.text for part in parts]
                    tasks[job.name, setup] = Task(_milliseconds, tagger, texts, domains, device)
        found: dict[str, dict[SetupName, float]] = {}
        for (name, setup), passes in self._results("the timings", tasks, list[float]).items():
            if passes:
                found.setdefault(name, {})[setup] = min(passes)
        return found

    def fits(self, scores: Mapping[str, list[float]]) -> list[Fit]:
        sources = self._setups.sources
        tasks = {job: Task(_networks, own.fit(sources)) for job, own in self._neural.items()}
        networks = self._results("the networks' dev scores", tasks, list[NetworkFit])
        names = [(part.domain, part.split) for part in sources]
        taught, held_out = divided(names, [part.documents for part in sources])
        return [
            Fit(
                job.name,
                job.seed,
                _by_split(taught if job in self._neural else [*taught, *held_out]),
                _by_split(held_out if job in self._neural else []),
                candidate.choice,
                job.tuning.trials(scores),
                networks.get(job, []),
            )
            for job, candidate in self._trained.items()
        ]

    def _confusion(self, system: str, counts: Any, oracle: bool = False) -> Confusion:
        actual = [part.domain for part in self._setups.tested]
        return Confusion(system, oracle, actual, self._setups.source_names, counts.tolist())

    def _results(
        self, what: str, tasks: Mapping[Name, Task[Value]], kind: type[Value]
    ) -> dict[Name, Value]:
        found = self._runner.results({what: list(tasks.values())}, kind, self._kept)
        if failed := [task.key for task in tasks.values() if task.key not in found]:
            message = f"A failure left out some of {what}. "
            self._runner.warnings.append(message + reason_of(self._runner.failures[failed[0]]))
            warn(self._runner.warnings[-1])
        return {name: found[task.key] for name, task in tasks.items() if task.key in found}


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
    tagger: Tagger, texts: Sequence[Sequence[Document]], domains: Sequence[str | None], device: str
) -> list[float]:
    """Each pass's CPU time a sentence. The first also pays for loading; plug-ins are not here."""
    documents = [document for document in in_domains(texts, domains) if document.sentences]
    if tagger.plugin_digests or not documents:
        return []
    documents = documents[:: max(1, sum(d.token_count for d in documents) // _TIMED_TOKENS)]
    tagger, passes = tagger.on(device), []
    for _ in range(_PASSES):
        start = time.thread_time()
        tagger.tag(documents, {}, False)
        passes.append(
            1000 * (time.thread_time() - start) / sum(len(d.sentences) for d in documents)
        )
    return passes
