"""Fitted networks, and the choice among them and their heads for each sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Longs, require
from ..crf.chain import Chain
from ..data.table import TokenTable
from ..features.labels import Labels
from ..features.plugins import Plugin
from ..lexicons.vectors import WordVectors
from ..neural.runtime import CPU, check_device, require_torch
from ..neural.text import selected
from ..neural.weights import UNKNOWN, TrainedNetwork
from .base import DomainLabel, Insight, NetworkSummary, Tagger
from .choosing import scored
from .parts import Prediction
from .stages import candidates, confidences_of

if TYPE_CHECKING:
    from ..neural.inference import Predictor


@dataclass(frozen=True)
class FittedNetwork:
    """`domains` are those that it learnt from, in the order of its private heads."""

    labels: Labels
    domains: list[str]
    weights: TrainedNetwork

    def __post_init__(self) -> None:
        shape = self.weights.architecture
        require(
            shape.labels == len(self.labels.tags) or shape.domain_task == "classifier", "labels"
        )
        require(shape.domains == len(self.domains) > 0, "domains")


@dataclass(frozen=True)
class NeuralTagger(Tagger, kind="bilstm-crf"):
    """One network for all domains, or one for each. A `classifier` chooses among the latter."""

    vectors: list[WordVectors]
    networks: list[FittedNetwork]
    classifier: FittedNetwork | None
    domain_label: DomainLabel
    # Whether private layers tag the text of a known domain.
    private: bool

    # Not a field, so no model file holds it.
    _device = CPU

    def __post_init__(self) -> None:
        require(
            self.networks and all(n.weights.architecture.labels for n in self.networks), "networks"
        )
        require(self.classifier is None or self.classifier.domains == self.trained_on, "domains")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def on(self, device: str) -> NeuralTagger:
        require_torch()
        check_device(device)
        placed = replace(self)
        object.__setattr__(placed, "_device", device)
        return placed

    @property
    def types(self) -> list[str]:
        return sorted({name for network in self.networks for name in network.labels.types[1:]})

    @property
    def trained_on(self) -> list[str]:
        return [name for network in self.networks for name in network.domains]

    @property
    def domains(self) -> list[str]:
        return [] if self.domain_label == "ignored" else self.trained_on

    @property
    def needs_domain(self) -> bool:
        return self.domain_label == "needed"

    def tag(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        confidences: bool,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        def best(chain: Chain, labels: Labels) -> Prediction:
            spans = labels.spans(path := chain.best_path())
            chances = confidences_of(chain, labels, path, spans) if confidences else None
            return Prediction(spans, chances)

        found = self._decoded(table, domains, best)
        return found if confidences else Prediction(found.spans)

    def candidates(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        least: float,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        return self._decoded(table, domains, partial(candidates, least=least))

    def _decoded(
        self,
        table: TokenTable,
        domains: Sequence[str | None] | None,
        decode: Callable[[Chain, Labels], Prediction],
    ) -> Prediction:
        numbers = {name: number for number, name in enumerate(self.domains)}
        sentences = np.diff(np.searchsorted(table.sentence_starts, table.document_starts))
        given = [numbers.get(name or "", UNKNOWN) for name in domains or [None] * len(sentences)]
        by_sentence = np.repeat(np.array(given, np.int64), sentences)
        require(not self.needs_domain or UNKNOWN not in by_sentence, "domain labels")
        found = []
        for labels, unconstrained, tokens in self._chains(table, by_sentence):
            routed = decode(unconstrained.constrained(labels.constraints), labels)
            for (first, end, kind), chance in scored(routed):
                found.append(((int(tokens[first]), int(tokens[end - 1]) + 1, kind), chance))
        found.sort()
        return Prediction([span for span, _ in found], [chance for _, chance in found])

    def likeliest_domains(self, table: TokenTable) -> Longs:
        """Each sentence's, as a place in `trained_on`, by the classifier or the domain head."""
        return self._predictors[-1].likeliest_domains(table)

    def _chains(self, table: TokenTable, domains: Longs) -> Iterator[tuple[Labels, Chain, Longs]]:
        if len(self.networks) == 1:
            for routed in self._predictors[0].chains(table, domains, self.private):
                yield self.networks[0].labels, *routed
            return
        routes = self.likeliest_domains(table) if self.classifier else domains
        for route in np.unique(routes).tolist():
            routed_text, tokens = selected(table, np.flatnonzero(routes == route))
            chain = self._predictors[route].chain(routed_text, UNKNOWN, private=False)
            yield self.networks[route].labels, chain, tokens

    @property
    def _all(self) -> list[FittedNetwork]:
        return [*self.networks, *filter(None, [self.classifier])]

    @cached_property
    def _predictors(self) -> list[Predictor]:
        from ..neural.inference import Predictor

        return [Predictor.of(network.weights, self.vectors, self._device) for network in self._all]

    def insight(self, count: int) -> Insight:
        summaries = []
        for network in self._all:
            name = network.domains[0] if len(self.networks) > 1 else ""
            name = "domain classifier" if network is self.classifier else name
            sizes = network.weights.parameter_count, len(network.weights.vocabulary.words)
            for stage in network.weights.stages:
                history = stage.dev_scores, stage.best_epoch
                summaries.append(NetworkSummary(stage.name or name, *sizes, *history))
        return Insight(networks=summaries)
