"""The second paper's methods, as tasks. Their settings alone tell them apart."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
import numpy as np

from ..data.table import TokenTable
from ..execution.tasks import Task
from ..lexicons.vectors import WordVectors
from ..neural.runtime import require_torch
from ..settings.sections import NeuralSettings
from .base import Needs, System, Tagger
from .neural_fitting import Training, fit_network
from .neural_tagger import FittedNetwork, NeuralTagger
from .parts import Part, Text
from .providers import vector_table

_DEFAULTS = NeuralSettings()
# These say how trained networks are used, so systems that differ only in them share those.
_OF_TAGGING = ("inference", "classifier")
_OF_SEVERAL_DOMAINS = ("schedule", "private_linear", "private_crf", "domain_task", "domain_feature")


class NeuralSystem(System):
    sections = ("vectors", "neural")

    @classmethod
    def check_installed(cls) -> None:
        require_torch()

    @property
    def needs(self) -> Needs:
        neural = self.settings.neural
        if self._is_per_domain:
            why = "" if neural.classifier else "to choose among its in-domain models"
        elif neural.domain_feature:
            why = "as an input to its network"
        else:
            insists = self._private and neural.inference == "private"
            why = "to choose a private head" if insists else ""
        if why:
            return Needs(True, "needed", f"It needs the domain label {why}.")
        return Needs(True, "used" if self._private else "ignored")

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]:
        classifier = None
        if self._is_per_domain:
            networks = list(self._in_domain_networks(sources).values())
            if self.settings.neural.classifier:
                classifier = self._network(sources, "domain classifier", is_classifier=True)
        else:
            networks = [self._network(sources, "network")]
        label = self.needs.domain
        return Task(NeuralTagger, self._vectors, networks, classifier, label, self._private)

    def taggers_by_domain(self, sources: Sequence[Part]) -> dict[str, Task[Tagger]]:
        networks = self._in_domain_networks(sources) if self._is_per_domain else {}
        return {
            domain: Task(NeuralTagger, self._vectors, [network], None, "ignored", False)
            for domain, network in networks.items()
        }

    def guess_domains(
        self, sources: Sequence[Part], target: Sequence[Text]
    ) -> Task[list[list[int]]] | None:
        neural = self.settings.neural
        has_domain_head = neural.domain_task != "none" and not neural.domain_feature
        if not (neural.classifier if self._is_per_domain else has_domain_head):
            return None
        tables = [text.table for text in target]
        return Task(_guessed, self.fit(sources), tables, self.resources.device)

    @property
    def _is_per_domain(self) -> bool:
        return self.settings.neural.schedule == "per-domain"

    @property
    def _private(self) -> bool:
        neural = self.settings.neural
        has_layers = not self._is_per_domain and (neural.private_linear or neural.private_crf)
        return has_layers and neural.inference != "shared"

    @property
    def _vectors(self) -> list[Task[WordVectors]]:
        sources = self.resources.vector_sources()
        return [vector_table(source, self.settings.vectors) for source in sources]

    def _in_domain_networks(self, sources: Sequence[Part]) -> dict[str, Task[FittedNetwork]]:
        return {
            name: self._network([p for p in sources if p.domain == name], f"network of {name}")
            for name in dict.fromkeys(part.domain for part in sources)
        }

    def _network(
        self, sources: Sequence[Part], label: str, is_classifier: bool = False
    ) -> Task[FittedNetwork]:
        neural, vectors = self.settings.neural, self._vectors
        unread = [*_OF_TAGGING, "word_size" if vectors else "update_words"]
        if self._is_per_domain:
            unread += _OF_SEVERAL_DOMAINS
        if self._is_per_domain or not neural.domain_feature:
            unread.append("domain_size")
        if self._is_per_domain or neural.domain_task == "none":
            unread.append("domain_weight")
        settings = msgspec.structs.replace(neural, **{n: getattr(_DEFAULTS, n) for n in unread})
        training = Training(settings, self.seed, self.resources.device, is_classifier)
        names = [(part.domain, part.split) for part in sources]
        inputs = names, [part.labelled for part in sources], vectors, training
        return Task(fit_network, *inputs, role="fit", label=label, saved_as=FittedNetwork)


def _guessed(tagger: NeuralTagger, tables: Sequence[TokenTable], device: str) -> list[list[int]]:
    guess, count = tagger.on(device).likeliest_domains, len(tagger.trained_on)
    return [np.bincount(guess(table), minlength=count).tolist() for table in tables]
