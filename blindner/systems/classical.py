"""The stages of a feature CRF, with or without the NER-LDA product."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import getitem
from pathlib import Path
from typing import ClassVar

from ..data.table import TokenTable
from ..errors import BlindnerError, unknown_name, warn
from ..execution.tasks import Task
from ..features.columns import Columns
from ..features.crf import Crf
from ..features.fitted import FittedFeature
from ..features.groups import BIAS, GROUPS
from ..features.plugins import PREDICTED_POS
from ..features.states import STATE
from ..features.templates import Group
from ..settings.sections import DecodingSettings, JointSettings, TopicSettings
from ..topics.model import TopicModel
from . import stages
from .base import System, Tagger, TopicSummary
from .derived import AnyPart, sentence_weights, weight_of
from .encoding import encoded, frozen_encoder
from .learning import Learning, by_name
from .parts import Prediction, Text
from .pipeline import Pipeline
from .providers import FILE_CLUSTERS, PROVIDERS, TOPIC_MODELS, AnnotatorInputs, gold_of, ner_lda_of
from .wiring import Wiring

_Fitted = tuple[
    Task[Crf], Task[TopicModel] | None, JointSettings, TopicSettings, DecodingSettings, int
]


class ClassicalSystem(System):
    """Each stage is given only the settings that it reads, so systems share what they can."""

    sections: ClassVar[tuple[str, ...]] = (
        *("features", "vectors", "decoding", "crf", "lda"),
        *("topics", "nerlda", "joint", "external", "encoder"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._joint.decoder == "gibbs" and self.settings.decoding.threshold is not None:
            raise BlindnerError("joint.decoder=gibbs needs decoding.threshold=none.")

    def check_storable(self) -> None:
        for name, feature in self._fitted_features.items():
            if not feature.has_state:
                warn(
                    f"The model will hold its training documents, to fit {name} on them again "
                    f"when it is loaded. To avoid that, give {name} get_state and set_state."
                )

    def fit(self, sources: Sequence[AnyPart]) -> Task[Tagger]:
        wiring = self._wiring(sources)
        plugins = {name: self.resources.plugins[name].source_digest for name in self._plugins}
        learning = self._learning(sources)
        learnt = Task(by_name, list(learning), [feature.learnt() for feature in learning.values()])
        return Task(Pipeline, wiring.annotators, plugins, *self._fitted(sources, wiring), learnt)

    def predict(
        self, sources: Sequence[AnyPart], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        wiring, tables = self._wiring(sources), [text.table for text in target]
        learning = self._learning(sources).values()
        of_plugins = [
            [*self._function_columns(table), *(feature.columns(table) for feature in learning)]
            for table in tables
        ]
        task: Task[Prediction] = wiring.prediction(
            self._ready(tables), of_plugins, *self._fitted(sources, wiring), confidences
        )
        return task

    def topics(self, sources: Sequence[AnyPart], count: int) -> list[Task[list[TopicSummary]]]:
        summaries = [
            Task(stages.topic_summaries, model(self._inputs(offered, sources)), None, count)
            for offered, model in TOPIC_MODELS.items()
            if self._attributes.intersection(offered)
        ]
        if ner_lda := self._ner_lda(sources):
            labels = Task(getitem, gold_of(sources), 0)
            summaries.append(Task(stages.topic_summaries, ner_lda, labels, count))
        return summaries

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

    @cached_property
    def _plugins(self) -> list[str]:
        names = sorted(self._attributes.intersection(self.resources.plugins)) + self._spacy
        self.resources.used_code.update(self.resources.plugins[name] for name in names)
        return names

    @cached_property
    def _fitted_features(self) -> dict[str, FittedFeature]:
        plugins = {name: self.resources.plugins[name] for name in self._plugins}
        return {name: found for name, found in plugins.items() if isinstance(found, FittedFeature)}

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

    def _inputs(self, attributes: tuple[str, ...], sources: Sequence[AnyPart]) -> AnnotatorInputs:
        return AnnotatorInputs(attributes, sources, self.settings, self.seed, self.resources)

    def _wiring(self, sources: Sequence[AnyPart]) -> Wiring:
        wanted = self._attributes - {PREDICTED_POS} if self._spacy else self._attributes
        annotators = [
            provide(self._inputs(used, sources))
            for offered, provide in PROVIDERS.items()
            if (used := tuple(name for name in offered if name in wanted))
        ]
        return Wiring(Task, annotators)

    def _fitted(self, sources: Sequence[AnyPart], wiring: Wiring) -> _Fitted:
        ner_lda = self._ner_lda(sources)
        topics = self.settings.topics if ner_lda else TopicSettings()
        crf = self._crf(sources, wiring)
        return crf, ner_lda, self._joint, topics, self.settings.decoding, self.seed

    def _function_columns(self, table: Task[TokenTable]) -> list[Task[Columns]]:
        names = (name for name in self._plugins if name not in self._fitted_features)
        return [self.resources.plugin_columns(name, table) for name in names]

    def _learning(self, sources: Sequence[AnyPart]) -> dict[str, Learning]:
        return {
            name: Learning(feature, sources, self.settings.features, self.seed)
            for name, feature in self._fitted_features.items()
        }

    def _ready(self, tables: Sequence[Task[TokenTable]]) -> list[Task[TokenTable]]:
        """The tables, once an encoder has read them, if one is to."""
        if STATE not in self._attributes:
            return list(tables)
        encoder = frozen_encoder(self.settings.encoder, self.resources)
        return [encoded(encoder, table) for table in tables]

    def _crf(self, sources: Sequence[AnyPart], wiring: Wiring) -> Task[Crf]:
        sources = [part for part in sources if weight_of(part)]
        tables = [part.table for part in sources]
        out_of_fold = [feature.source_columns() for feature in self._learning(sources).values()]
        of_plugins = [
            [*self._function_columns(table), *(columns[number] for columns in out_of_fold)]
            for number, table in enumerate(tables)
        ]
        text = tables, wiring.columns(self._ready(tables), of_plugins)
        model = gold_of(sources), self._groups, self.settings.crf, sentence_weights(sources)
        return Task(
            stages.fit_crf, *text, *model, role="fit", label="CRF", saved_as=Crf, threaded=True
        )

    def _ner_lda(self, sources: Sequence[AnyPart]) -> Task[TopicModel] | None:
        if self._joint.product == "none":
            return None
        return ner_lda_of(self._inputs((), sources))
