"""What an experiment asks of a system, and what a model asks of a fitted one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol

from ..components import Component
from ..data.document import Document
from ..execution.tasks import Task
from ..features.plugins import Plugin
from .parts import Part, Prediction


@dataclass(frozen=True)
class TopicSummary:
    """`label_mix` is empty for LDA; `words` are by label for NER-LDA, and under "" for LDA."""

    words: dict[str, list[str]]
    label_mix: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class NetworkSummary:
    """A network, or one stage of its training. `name` is empty where there is no other."""

    name: str
    parameters: int
    words: int
    dev_scores: list[float]
    best_epoch: int


@dataclass(frozen=True)
class Insight:
    """What a tagger has learnt: its strongest features by label, and its topics by model.

    A neural one has networks instead, and the shape of each table of vectors that they read.
    """

    features: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    topics: dict[str, list[TopicSummary]] = field(default_factory=dict)
    networks: list[NetworkSummary] = field(default_factory=list)
    vectors: list[tuple[int, ...]] = field(default_factory=list)


class Tagger(Component):
    """A fitted system."""

    @property
    def types(self) -> list[str]:
        raise NotImplementedError

    @property
    def plugin_digests(self) -> Mapping[str, str]:
        """The plug-ins that it needs, each with a digest of its source at the time of fitting."""
        return {}

    @property
    def supplied_columns(self) -> Set[str]:
        """The columns of the training files that it has learnt from."""
        return frozenset()

    @property
    def domains(self) -> list[str]:
        """The values of a document's `domain` that it can make use of."""
        return []

    @property
    def needs_domain(self) -> bool:
        return False

    def on(self, device: str) -> Tagger:
        """Itself, ready to tag, with any network on that device."""
        return self

    def tag(
        self, documents: Sequence[Document], plugins: Mapping[str, Plugin], confidences: bool
    ) -> tuple[Prediction, list[float]]:
        """The entities, and if asked for, each one's marginal probability."""
        raise NotImplementedError

    def insight(self, count: int) -> Insight:
        raise NotImplementedError


class System(Protocol):
    """A recipe with every setting fixed. Its methods only declare tasks; they train nothing.

    They raise a BlindnerError for whatever would keep those tasks from running.
    """

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]: ...

    def predict(
        self, sources: Sequence[Part], target: Sequence[Part], confidences: bool = False
    ) -> Task[Prediction]:
        """What the tagger from `fit` would say of the target's text."""
