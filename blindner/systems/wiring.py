"""How a feature CRF tags, said once: a saved model calls each stage, and a run makes it a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from ..data.table import TokenTable
from ..execution.tasks import Task
from ..features.annotators import Annotator
from ..features.columns import Columns
from ..features.crf import Crf
from ..features.scorer import Scorer
from ..settings.sections import DecodingSettings, JointSettings, TopicSettings
from ..topics.model import TopicModel
from . import stages

Value = TypeVar("Value")
#: A value, or the task that will give it.
Either: TypeAlias = Value | Task[Value]


def at_once(stage: Callable[..., Value], *arguments: object, **of_a_task: object) -> Value:
    return stage(*arguments)


@dataclass(frozen=True)
class Wiring:
    """`call` is `at_once` or `Task`.

    A stage is given only what it reads, so candidates for γ share one chain. A saved model
    keeps a `scorer` from call to call, which does the work of its word annotators.
    """

    call: Callable[..., Any]
    annotators: Sequence[Either[Annotator]]
    scorer: Scorer | None = None

    def columns(
        self, tables: Sequence[Either[TokenTable]], of_plugins: Sequence[Sequence[Either[Columns]]]
    ) -> list[list[Any]]:
        """Each table is annotated alone, so that folds can share the work."""
        return [
            [
                *(self.call(stages.annotate, a, table, label="features") for a in self.annotators),
                *plugged_in,
            ]
            for table, plugged_in in zip(tables, of_plugins, strict=True)
        ]

    def prediction(
        self,
        tables: Sequence[Either[TokenTable]],
        of_plugins: Sequence[Sequence[Either[Columns]]],
        crf: Either[Crf],
        ner_lda: Either[TopicModel] | None,
        joint: JointSettings,
        topics: TopicSettings,
        decoding: DecodingSettings,
        seed: int,
        confidences: bool,
        least: float | None = None,
    ) -> Any:
        call, columns = self.call, self.columns(tables, of_plugins)
        chain = call(stages.crf_chain, crf, self.annotators, list(tables), columns, self.scorer)
        table = tables[0] if len(tables) == 1 else call(stages.joined, list(tables))
        scores = None
        if ner_lda is not None:
            corrected = joint.product == "corrected"
            scores = call(TopicModel.label_scores, ner_lda, table, corrected, topics.sweeps, seed)
        inputs = chain, call(stages.labels_of, crf), scores, table
        # Only the product draws at random, so without it all seeds share one result.
        settings = joint, decoding, 0 if ner_lda is None else seed
        return call(stages.prediction, *inputs, *settings, confidences, least, role="predict")
