"""The second paper's methods, as tasks. Their settings alone tell them apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ..data.document import Document
from ..data.table import TokenTable
from ..data.tokenize import tokenizer
from ..errors import BlindnerError
from ..execution.tasks import Task
from ..lexicons.vectors import WordVectors
from ..neural.runtime import require_torch
from ..settings.sections import NeuralSettings, Settings
from .base import Tagger
from .neural_fitting import Training, fit_network
from .neural_tagger import DomainLabel, FittedNetwork, NeuralTagger
from .parts import Part, Prediction
from .providers import vector_table
from .resources import Resources

_DEFAULTS = NeuralSettings()
# These say how trained networks are used, so systems that differ only in them share those.
_OF_TAGGING = ("inference", "classifier")
_OF_SEVERAL_DOMAINS = ("schedule", "private_linear", "private_crf", "domain_task", "domain_feature")


@dataclass(frozen=True)
class NeuralSystem:
    settings: Settings
    seed: int
    resources: Resources

    def __post_init__(self) -> None:
        tokenizer(self.settings.text.tokenizer)
        require_torch()

    @property
    def is_per_domain(self) -> bool:
        return self.settings.neural.schedule == "per-domain"

    @property
    def guesses_domains(self) -> bool:
        own = self.settings.neural
        if self.is_per_domain:
            return own.classifier
        return own.domain_task != "none" and not own.domain_feature

    @property
    def why_label_is_needed(self) -> str | None:
        """Why it cannot tag text of an unknown domain; None if it can."""
        own = self.settings.neural
        if self.is_per_domain:
            why = None if own.classifier else "to choose among its in-domain models"
        elif own.domain_feature:
            why = "as an input to its network"
        else:
            insists = self._private and own.inference == "private"
            why = "to choose a private head" if insists else None
        return why and f"It needs the domain label {why}."

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]:
        classifier = None
        if self.is_per_domain:
            networks = list(self._in_domain_networks(sources).values())
            if self.guesses_domains:
                classifier = self._network(sources, "domain classifier", is_classifier=True)
        else:
            networks = [self._network(sources, "network")]
        label: DomainLabel = "used" if self._private else "ignored"
        label = "needed" if self.why_label_is_needed else label
        return Task(NeuralTagger, self._vectors, networks, classifier, label, self._private)

    def predict(
        self, sources: Sequence[Part], target: Sequence[Part], confidences: bool = False
    ) -> Task[Prediction]:
        """Only a method that needs the target's domain is told it, and it must be a source."""
        why, seen = self.why_label_is_needed, {part.domain for part in sources}
        if why and (unseen := [part.domain for part in target if part.domain not in seen]):
            raise BlindnerError(
                f"{why} No label fits {unseen[0]!r}, which is left out of training. "
                "`blindner multidomain` scores such a system where the domain is known."
            )
        return self._prediction(self.fit(sources), target, bool(why), confidences)

    def predict_known(
        self, sources: Sequence[Part], target: Sequence[Part], confidences: bool = False
    ) -> Task[Prediction]:
        """Like `predict`, but any method that can use the target's domain is told it."""
        return self._prediction(self.fit(sources), target, self.uses_label, confidences)

    @property
    def uses_label(self) -> bool:
        return self._private or self.why_label_is_needed is not None

    def predict_by_each(
        self, sources: Sequence[Part], target: Sequence[Part]
    ) -> dict[str, Task[Prediction]]:
        """What each in-domain model says of the target, by the domain that it learnt from."""
        taggers = {
            domain: Task(NeuralTagger, self._vectors, [network], None, "ignored", False)
            for domain, network in self._in_domain_networks(sources).items()
        }
        return {name: self._prediction(own, target, False, False) for name, own in taggers.items()}

    def guess_domains(
        self, sources: Sequence[Part], target: Sequence[Part]
    ) -> Task[list[list[int]]]:
        """For each part of the target, how many of its sentences go to each source domain."""
        tables = [part.table for part in target]
        return Task(_guessed, self.fit(sources), tables, self.resources.device)

    @property
    def _private(self) -> bool:
        own = self.settings.neural
        has_layers = not self.is_per_domain and (own.private_linear or own.private_crf)
        return has_layers and own.inference != "shared"

    @property
    def _vectors(self) -> list[Task[WordVectors]]:
        return [vector_table(own, self.settings.vectors) for own in self.resources.vector_sources()]

    def _in_domain_networks(self, sources: Sequence[Part]) -> dict[str, Task[FittedNetwork]]:
        return {
            name: self._network([p for p in sources if p.domain == name], f"network of {name}")
            for name in dict.fromkeys(part.domain for part in sources)
        }

    def _network(
        self, sources: Sequence[Part], label: str, is_classifier: bool = False
    ) -> Task[FittedNetwork]:
        own, vectors = self.settings.neural, self._vectors
        unread = [*_OF_TAGGING, *_OF_SEVERAL_DOMAINS * self.is_per_domain]
        unread.append("word_size" if vectors else "update_words")
        unread += ["domain_size"] * (self.is_per_domain or not own.domain_feature)
        unread += ["domain_weight"] * (self.is_per_domain or own.domain_task == "none")
        settings = msgspec.structs.replace(own, **{n: getattr(_DEFAULTS, n) for n in unread})
        training = Training(settings, self.seed, self.resources.device, is_classifier)
        names = [(part.domain, part.split) for part in sources]
        labelled = [part.labelled for part in sources]
        return Task(fit_network, names, labelled, vectors, training, label=label)

    def _prediction(
        self, tagger: Task[Tagger], target: Sequence[Part], known: bool, confidences: bool
    ) -> Task[Prediction]:
        domains = [part.domain if known else None for part in target]
        texts = [part.text for part in target]
        return Task(_predicted, tagger, texts, domains, confidences, self.resources.device)


def in_domains(
    texts: Sequence[Sequence[Document]], domains: Sequence[str | None]
) -> list[Document]:
    """The documents of all the texts, each with its text's domain."""
    return [replace(d, domain=name) for own, name in zip(texts, domains, strict=True) for d in own]


def _predicted(
    tagger: Tagger,
    texts: Sequence[Sequence[Document]],
    domains: Sequence[str | None],
    confidences: bool,
    device: str,
) -> Prediction:
    return tagger.on(device).tag(in_domains(texts, domains), {}, confidences)[0]


def _guessed(tagger: NeuralTagger, tables: Sequence[TokenTable], device: str) -> list[list[int]]:
    guess, count = tagger.on(device).likeliest_domains, len(tagger.trained_on)
    return [np.bincount(guess(table), minlength=count).tolist() for table in tables]
