"""The tasks that train a network: which documents it learns from, and how an epoch is judged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Longs
from ..data.document import Document
from ..data.table import TokenTable
from ..errors import warn
from ..evaluation import Scores
from ..features.labels import Labels
from ..lexicons.vectors import WordVectors
from ..neural.runtime import check_device, require_torch
from ..neural.weights import UNKNOWN, Architecture
from ..settings.sections import NeuralSettings
from .neural_tagger import FittedNetwork

if TYPE_CHECKING:
    from ..neural.inference import Predictor
    from ..neural.training import Judge

# Of a domain without a dev split, one document in this many chooses the epoch.
_HELD_OUT_EVERY = 10


class Example(NamedTuple):
    domain: str
    split: str
    document: Document


def divided(
    names: Sequence[tuple[str, str]], parts: Sequence[Sequence[Document]]
) -> tuple[list[Example], list[Example]]:
    """The documents to learn from, and those that only choose the epoch.

    `names` gives each part's domain and split. A domain is divided without regard to the others.
    """
    by_domain: dict[str, list[Example]] = defaultdict(list)
    for (domain, split), documents in zip(names, parts, strict=True):
        by_domain[domain] += [Example(domain, split, d) for d in documents if d.sentences]
    taught: list[Example] = []
    held_out: list[Example] = []
    for examples in by_domain.values():
        is_dev = [example.split == "dev" for example in examples]
        if all(is_dev) or not any(is_dev):
            is_dev = [(number + 1) % _HELD_OUT_EVERY == 0 for number in range(len(examples))]
        for example, dev in zip(examples, is_dev, strict=True):
            (held_out if dev else taught).append(example)
    return taught, held_out


@dataclass(frozen=True)
class Training:
    """All that shapes a network but its text and its vectors."""

    settings: NeuralSettings
    seed: int
    device: str
    is_classifier: bool = False


def fit_network(
    names: Sequence[tuple[str, str]],
    parts: Sequence[Sequence[Document]],
    vectors: Sequence[WordVectors],
    training: Training,
) -> FittedNetwork:
    # A cluster's worker may lack what the machine that planned the run has.
    require_torch()
    check_device(training.device)
    from ..neural.training import Examples, Trainer

    taught, held_out = divided(names, parts)
    domains = list(dict.fromkeys(example.domain for example in taught))
    documents, settings = [example.document for example in taught], training.settings
    labels, gold = Labels.fit(documents)
    examples = Examples(TokenTable.of(documents), gold, labels.constraints, _of(taught, domains))
    shape = architecture(settings, len(labels.tags), len(domains), vectors)
    if training.is_classifier:
        shape = replace(shape, labels=0, domain_task="classifier")
        judge = _accuracy(held_out, domains)
    else:
        judge = _f1(held_out, domains, labels, shape)
    if judge is None:
        warn(
            f"No dev document of {', '.join(domains)} has anything to score, so a network keeps "
            "its last epoch. Give it a dev split with entities."
        )
    stages = {"": np.arange(len(examples.domains))}
    if settings.schedule == "sequential":
        of_token = np.repeat(examples.domains, np.diff(examples.table.sentence_starts))
        density = np.bincount(of_token, gold > 0) / np.bincount(of_token)
        densest_first = np.argsort(-density, kind="stable")
        stages = {domains[d]: np.flatnonzero(examples.domains == d) for d in densest_first}
    trainer = Trainer(examples, shape, vectors, settings, training.seed, training.device)
    weights = trainer.fit(stages, judge)
    if judge and not any(weights.stages[-1].dev_scores):
        warn(
            f"A network of {', '.join(domains)} got nothing right on dev data. A small corpus "
            "needs more steps: raise neural.epochs, or lower neural.batch_size."
        )
    return FittedNetwork(labels, domains, weights)


def architecture(
    settings: NeuralSettings, labels: int, domains: int, vectors: Sequence[WordVectors]
) -> Architecture:
    return Architecture(
        labels=labels,
        domains=domains,
        word_size=sum(len(table.steps) for table in vectors) or settings.word_size,
        character_size=settings.character_size,
        hidden_size=settings.hidden_size,
        domain_size=settings.domain_size if settings.domain_feature else 0,
        private_linear=settings.private_linear,
        private_crf=settings.private_crf,
        domain_task=settings.domain_task,
    )


def _of(examples: Sequence[Example], domains: list[str]) -> Longs:
    """The number of each sentence's domain."""
    numbers = [domains.index(example.domain) for example in examples]
    return np.repeat(numbers, [len(example.document.sentences) for example in examples])


def _accuracy(held_out: Sequence[Example], domains: list[str]) -> Judge | None:
    if not held_out:
        return None
    table, gold = TokenTable.of([example.document for example in held_out]), _of(held_out, domains)
    return lambda predictor: 100 * float(np.mean(predictor.likeliest_domains(table) == gold))


def _f1(
    held_out: Sequence[Example], domains: list[str], labels: Labels, shape: Architecture
) -> Judge | None:
    """One epoch serves both ways of tagging, so it is judged by the mean of their F1."""
    if not any(s.spans for example in held_out for s in example.document.sentences):
        return None
    by_domain: dict[int, list[Document]] = defaultdict(list)
    for domain, _, document in held_out:
        by_domain[domains.index(domain) if shape.uses_domain else UNKNOWN].append(document)
    texts = [
        (domain, TokenTable.of(documents), _spans(documents))
        for domain, documents in by_domain.items()
    ]

    def f1(predictor: Predictor, private: bool) -> float:
        totals = np.zeros(3, np.int64)
        for domain, table, gold in texts:
            chain = predictor.chain(table, domain, private).constrained(labels.constraints)
            found = labels.spans(chain.best_path())
            totals += len(gold.intersection(found)), len(found), len(gold)
        return Scores.of(*totals.tolist()).f1

    ways = sorted({False, shape.has_private_layers})
    return lambda predictor: fmean(f1(predictor, private) for private in ways)


def _spans(documents: Sequence[Document]) -> set[tuple[int, int, str]]:
    labels, path = Labels.fit(documents)
    return set(labels.spans(path))
