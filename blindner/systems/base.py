"""What an experiment asks of a system, and what a model asks of a fitted one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from ..components import Component
from ..data.table import TokenTable, join_tables
from ..data.tokenize import tokenizer
from ..errors import BlindnerError
from ..execution.tasks import Task
from ..features.plugins import Plugin
from ..settings.sections import Settings
from .parts import Part, Prediction, Text
from .resources import Resources

DomainLabel = Literal["ignored", "used", "needed"]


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

    A neural one has networks instead.
    """

    features: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    topics: dict[str, list[TopicSummary]] = field(default_factory=dict)
    networks: list[NetworkSummary] = field(default_factory=list)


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
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        confidences: bool,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        """`domains` has each document's, where any is known."""
        raise NotImplementedError

    def candidates(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        least: float,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        """Every span whose probability is above `least`, with that. They may overlap."""
        raise BlindnerError("This model gives no probabilities to choose entities by.")

    def insight(self, count: int) -> Insight:
        raise NotImplementedError


@dataclass(frozen=True)
class Needs:
    """`dev_split`: some source documents only judge its training, and are not learnt from.

    `why_domain` is the reason for a domain that is "needed".
    """

    dev_split: bool = False
    domain: DomainLabel = "ignored"
    why_domain: str = ""


@dataclass(frozen=True)
class System:
    """A recipe with every setting fixed. Its methods only declare tasks; they train nothing.

    They raise a BlindnerError for whatever would keep those tasks from running. A system gets
    external text, vectors and its device by asking `resources` for them.
    """

    settings: Settings
    seed: int
    resources: Resources

    def __post_init__(self) -> None:
        tokenizer(self.settings.text.tokenizer)
        self.check_installed()

    #: The sections of the settings that it reads.
    sections: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def check_installed(cls) -> None:
        """Refuse, before any download, if an extra that it needs is missing."""

    def check_storable(self) -> None:
        """Refuse, or warn, before it is trained for a model file."""

    @property
    def needs(self) -> Needs:
        return Needs()

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]:
        raise NotImplementedError

    def predict(
        self, sources: Sequence[Part], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        """What the tagger from `fit` says of the text."""
        return self.tagging(self.fit(sources), target, confidences)

    def tagging(
        self, tagger: Task[Tagger], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        tables, domains = [text.table for text in target], [text.known_domain for text in target]
        device = self.resources.device
        return Task(_tagged, tagger, tables, domains, confidences, device, role="predict")

    def topics(self, sources: Sequence[Part], count: int) -> list[Task[list[TopicSummary]]]:
        """`count` words of each topic, for each topic model that it fits."""
        return []

    def taggers_by_domain(self, sources: Sequence[Part]) -> dict[str, Task[Tagger]]:
        """Its in-domain models, if it has any, by the domain that each learns from."""
        return {}

    def guess_domains(
        self, sources: Sequence[Part], target: Sequence[Text]
    ) -> Task[list[list[int]]] | None:
        """For each text, how many sentences it gives to each source domain, if it does that."""
        return None


def _tagged(
    tagger: Tagger,
    tables: Sequence[TokenTable],
    domains: Sequence[str | None],
    confidences: bool,
    device: str,
) -> Prediction:
    named = zip(domains, tables, strict=True)
    by_document = [name for name, table in named for _ in table.document_starts[1:]]
    return tagger.on(device).tag(join_tables(tables)[0], {}, confidences, by_document)
