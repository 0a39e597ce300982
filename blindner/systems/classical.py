"""The stages of a feature CRF, with or without the NER-LDA product."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import getitem
from pathlib import Path

from ..data.table import TokenTable
from ..errors import BlindnerError, unknown_name
from ..execution.tasks import Given, Task
from ..features.columns import Columns
from ..features.crf import Crf
from ..features.groups import BIAS, GROUPS
from ..features.plugins import PREDICTED_POS
from ..features.templates import Group
from ..settings.sections import DecodingSettings, JointSettings, TopicSettings
from ..topics.model import TopicModel
from . import stages
from .base import System, Tagger, TopicSummary
from .parts import Part, Prediction, Text
from .pipeline import Pipeline
from .providers import FILE_CLUSTERS, PROVIDERS, TOPIC_MODELS, AnnotatorInputs
from .wiring import Wiring

_Fitted = tuple[
    Task[Crf], Task[TopicModel] | None, JointSettings, TopicSettings, DecodingSettings, int
]


class ClassicalSystem(System):
    """Each stage is given only the settings that it reads, so systems share what they can."""

    sections = (
        *("features", "vectors", "decoding", "crf", "lda"),
        *("topics", "nerlda", "joint", "external"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._joint.decoder == "gibbs" and self.settings.decoding.threshold is not None:
            raise BlindnerError("joint.decoder=gibbs needs decoding.threshold=none.")

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]:
        wiring = self._wiring(sources)
        plugins = {name: self.resources.plugins[name].source_digest for name in self._plugins}
        return Task(Pipeline, wiring.annotators, plugins, *self._fitted(sources, wiring))

    def predict(
        self, sources: Sequence[Part], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        wiring, tables = self._wiring(sources), [text.table for text in target]
        task: Task[Prediction] = wiring.prediction(
            tables, self._plugin_columns(tables), *self._fitted(sources, wiring), confidences
        )
        return task

    def topics(self, sources: Sequence[Part], count: int) -> list[Task[list[TopicSummary]]]:
        summaries = [
            Task(stages.topic_summaries, model(self._inputs(offered, sources)), None, count)
            for offered, model in TOPIC_MODELS.items()
            if self._attributes.intersection(offered)
        ]
        if ner_lda := self._ner_lda(sources):
            labels = Task(getitem, self._gold(sources), 0)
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

    def _inputs(self, attributes: tuple[str, ...], sources: Sequence[Part]) -> AnnotatorInputs:
        return AnnotatorInputs(attributes, sources, self.settings, self.seed, self.resources)

    def _wiring(self, sources: Sequence[Part]) -> Wiring:
        wanted = self._attributes - {PREDICTED_POS} if self._spacy else self._attributes
        annotators = [
            provide(self._inputs(used, sources))
            for offered, provide in PROVIDERS.items()
            if (used := tuple(name for name in offered if name in wanted))
        ]
        return Wiring(Task, annotators)

    def _fitted(self, sources: Sequence[Part], wiring: Wiring) -> _Fitted:
        ner_lda = self._ner_lda(sources)
        topics = self.settings.topics if ner_lda else TopicSettings()
        crf = self._crf(sources, wiring)
        return crf, ner_lda, self._joint, topics, self.settings.decoding, self.seed

    def _plugin_columns(self, tables: Sequence[Given[TokenTable]]) -> list[list[Task[Columns]]]:
        return [
            [self.resources.plugin_columns(n, table) for n in self._plugins] for table in tables
        ]

    def _gold(self, sources: Sequence[Part]) -> Task[stages.Gold]:
        return Task(stages.gold_labels, [part.labelled for part in sources])

    def _crf(self, sources: Sequence[Part], wiring: Wiring) -> Task[Crf]:
        tables = [part.table for part in sources]
        text = tables, wiring.columns(tables, self._plugin_columns(tables))
        model = self._gold(sources), self._groups, self.settings.crf
        return Task(
            stages.fit_crf, *text, *model, role="fit", label="CRF", saved_as=Crf, threaded=True
        )

    def _ner_lda(self, sources: Sequence[Part]) -> Task[TopicModel] | None:
        if self._joint.product == "none":
            return None
        table = Task(stages.joined, [part.table for part in sources])
        inputs = table, self._gold(sources), self.settings.nerlda, self.seed
        return Task(stages.fit_ner_lda, *inputs, role="fit", label="NER-LDA", saved_as=TopicModel)
