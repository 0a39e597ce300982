"""The stages of a feature CRF, with or without the NER-LDA product."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..data.tokenize import tokenizer
from ..errors import BlindnerError, unknown_name
from ..execution.tasks import Task
from ..features.annotators import Annotator
from ..features.columns import Columns
from ..features.crf import Crf
from ..features.groups import BIAS, GROUPS
from ..features.plugins import PREDICTED_POS
from ..features.templates import Group
from ..settings.sections import JointSettings, Settings, TopicSettings
from ..topics.model import TopicModel
from . import stages
from .base import Tagger, TopicSummary
from .parts import Part, Prediction
from .pipeline import Pipeline
from .providers import FILE_CLUSTERS, PROVIDERS, Request
from .resources import Resources


@dataclass(frozen=True)
class ClassicalSystem:
    """Each stage is given only the settings that it reads, so systems share what they can."""

    settings: Settings
    seed: int
    resources: Resources

    def __post_init__(self) -> None:
        tokenizer(self.settings.text.tokenizer)
        if self._joint.decoder == "gibbs" and self.settings.decoding.threshold is not None:
            raise BlindnerError("joint.decoder=gibbs needs decoding.threshold=none.")

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]:
        annotators, ner_lda = self._annotators(sources), self._ner_lda(sources)
        plugins = {name: self.resources.plugins[name].source_digest for name in self._plugins}
        topics = self.settings.topics if ner_lda else TopicSettings()
        crf = self._crf(sources, annotators)
        decoding = self._joint, topics, self.settings.decoding, self.seed
        return Task(Pipeline, annotators, plugins, crf, ner_lda, *decoding)

    def predict(
        self, sources: Sequence[Part], target: Sequence[Part], confidences: bool = False
    ) -> Task[Prediction]:
        annotators, tables = self._annotators(sources), [part.table for part in target]
        crf, table = self._crf(sources, annotators), Task(stages.joined, tables)
        chain = Task(stages.crf_chain, crf, tables, self._columns(annotators, target))
        labels = Task(stages.labels_of, self._gold(sources))
        scores, seed = None, 0
        if ner_lda := self._ner_lda(sources):
            corrected, seed = self._joint.product == "corrected", self.seed
            sweeps = self.settings.topics.sweeps
            scores = Task(TopicModel.label_scores, ner_lda, table, corrected, sweeps, seed)
        decoding = self._joint, self.settings.decoding, seed
        return Task(stages.prediction, confidences, chain, labels, scores, table, *decoding)

    @cached_property
    def _groups(self) -> tuple[Group, ...]:
        known = {**GROUPS, **self.resources.groups}
        absent = set(() if self.settings.features.cluster_file else FILE_CLUSTERS)
        groups = [BIAS]
        for name in self.settings.features.groups:
            if name not in known:
                raise unknown_name("feature group", name, known)
            usable = (t for t in known[name].templates if absent.isdisjoint(t.attributes))
            groups.append(replace(known[name], templates=tuple(usable)))
        return tuple(groups)

    @cached_property
    def _attributes(self) -> set[str]:
        return {name for group in self._groups for t in group.templates for name in t.attributes}

    @property
    def _plugins(self) -> list[str]:
        return sorted(self._attributes.intersection(self.resources.plugins)) + self._spacy

    @cached_property
    def _spacy(self) -> list[str]:
        """The plug-in that predicts parts of speech, if those come from spaCy."""
        name = self.settings.features.pos_tagger
        if PREDICTED_POS not in self._attributes or name is None or Path(name).is_file():
            return []
        return [self.resources.spacy_tagger(name)]

    @property
    def _joint(self) -> JointSettings:
        return JointSettings() if self.settings.joint.product == "none" else self.settings.joint

    def _annotators(self, sources: Sequence[Part]) -> list[Task[Annotator]]:
        wanted = self._attributes - {PREDICTED_POS} if self._spacy else self._attributes
        return [
            provide(Request(used, sources, self.settings, self.seed, self.resources))
            for offered, provide in PROVIDERS.items()
            if (used := tuple(name for name in offered if name in wanted))
        ]

    def _columns(
        self, annotators: list[Task[Annotator]], parts: Sequence[Part]
    ) -> list[list[Task[Columns]]]:
        return [
            [Task(stages.annotate, annotator, part.table) for annotator in annotators]
            + [self.resources.plugin_columns(name, part) for name in self._plugins]
            for part in parts
        ]

    def _gold(self, sources: Sequence[Part]) -> Task[stages.Gold]:
        labelled = [part.labelled for part in sources]
        return Task(stages.gold_labels, labelled)

    def _crf(self, sources: Sequence[Part], annotators: list[Task[Annotator]]) -> Task[Crf]:
        text = [part.table for part in sources], self._columns(annotators, sources)
        rest = self._gold(sources), self._groups, self.settings.crf
        return Task(stages.fit_crf, *text, *rest, label="CRF", threaded=True)

    def _ner_lda(self, sources: Sequence[Part]) -> Task[TopicModel] | None:
        if self._joint.product == "none":
            return None
        table = Task(stages.joined, [part.table for part in sources])
        rest = self._gold(sources), self.settings.nerlda, self.seed
        return Task(stages.fit_ner_lda, table, *rest, label="NER-LDA")


def topics_of(fit: Task[Any], count: int) -> Task[list[TopicSummary]] | None:
    """The task that gives `count` words of each topic, if `fit` fits a topic model."""
    if fit.label not in ("LDA", "NER-LDA"):
        return None
    labels = Task(stages.labels_of, fit.inputs[1]) if fit.label == "NER-LDA" else None
    return Task(stages.topic_summaries, fit, labels, count)
