"""A fitted feature CRF, with or without NER-LDA."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..arrays import require
from ..data.table import TokenTable
from ..features.annotators import SUPPLIED, Annotator, Topics, WordAnnotator
from ..features.crf import Crf
from ..features.fitted import Learnt, plugin_columns
from ..features.plugins import Plugin
from ..features.scorer import Scorer
from ..settings.sections import DecodingSettings, JointSettings, TopicSettings
from ..topics.model import TopicModel
from . import stages
from .base import Insight, Tagger
from .parts import Prediction
from .wiring import Wiring, at_once


@dataclass(frozen=True)
class Pipeline(Tagger, kind="feature-crf"):
    annotators: list[Annotator]
    plugins: dict[str, str]
    crf: Crf
    ner_lda: TopicModel | None
    joint: JointSettings
    topics: TopicSettings
    decoding: DecodingSettings
    seed: int
    #: For each of `plugins` that is a fitted feature.
    learnt: dict[str, Learnt] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = len(self.crf.labels.tags)
        require(self.ner_lda is None or len(self.ner_lda.label_mix) == labels, "NER-LDA labels")

    @cached_property
    def _wiring(self) -> Wiring:
        of_context = [a for a in self.annotators if not isinstance(a, WordAnnotator)]
        return Wiring(at_once, of_context, Scorer(self.crf, self.annotators))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def types(self) -> list[str]:
        return sorted(set(self.crf.labels.types[1:]))

    @property
    def plugin_digests(self) -> Mapping[str, str]:
        return self.plugins

    @property
    def supplied_columns(self) -> Set[str]:
        read = (name for t in self.crf.encoder.templates for name in t.template.attributes)
        return set(SUPPLIED).intersection(read)

    def tag(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        confidences: bool,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        return self._prediction(table, plugins, confidences, None)

    def candidates(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        least: float,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        return self._prediction(table, plugins, True, least)

    def _prediction(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        confidences: bool,
        least: float | None,
    ) -> Prediction:
        of_plugins = [plugin_columns(plugins[n], self.learnt.get(n), table) for n in self.plugins]
        fitted = self.crf, self.ner_lda, self.joint, self.topics, self.decoding, self.seed
        prediction: Prediction = self._wiring.prediction(
            [table], [of_plugins], *fitted, confidences, least
        )
        return prediction

    def insight(self, count: int) -> Insight:
        topics = {
            f"LDA ({annotator.attributes[0]})": stages.topic_summaries(annotator.model, None, count)
            for annotator in self.annotators
            if isinstance(annotator, Topics)
        }
        if self.ner_lda:
            topics["NER-LDA"] = stages.topic_summaries(self.ner_lda, self.crf.labels, count)
        return Insight(self.crf.top_features(count), topics)
