"""A student that learns from the gold, and from a teacher's labels on external text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from ..data.document import Document
from ..data.table import TokenTable
from ..encoders.pretrained import PREFIX, Pretrained
from ..errors import BlindnerError, unknown_name
from ..execution.tasks import Task
from ..lexicons.passages import chosen_passages
from ..settings.access import catalogue, flattened
from .base import Needs, System, Tagger, TopicSummary
from .caseless import CaseAwareSystem
from .derived import AnyPart, DerivedPart
from .encoding import TOKENS_AT_ONCE
from .parts import Part, Prediction, Text
from .providers import external_table

_EXTERNAL = "external text"


class DistilledSystem(System):
    """The settings are the student's. The teacher is the system that distil.teacher names."""

    sections = (*CaseAwareSystem.sections, "distil")

    @property
    def needs(self) -> Needs:
        return Needs(dev_split=self._teacher.needs.dev_split)

    def check_storable(self) -> None:
        self._student.check_storable()

    def fit(self, sources: Sequence[Part]) -> Task[Tagger]:
        return self._student.fit(self._lessons(sources))

    def predict(
        self, sources: Sequence[Part], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        return self._student.predict(self._lessons(sources), target, confidences)

    def topics(self, sources: Sequence[Part], count: int) -> list[Task[list[TopicSummary]]]:
        return self._student.topics(self._lessons(sources), count)

    @cached_property
    def _student(self) -> CaseAwareSystem:
        """Unless vectors are given, it reads the input table of its teacher's encoder."""
        resources, taught_by = self.resources, self._teacher.settings
        if resources.vectors is None and "encoder" in taught_by.features.groups:
            table = PREFIX + Pretrained.named(taught_by.encoder.name).name
            resources = replace(resources, vectors=[table])
        return CaseAwareSystem(self.settings, self.seed, resources)

    @cached_property
    def _teacher(self) -> System:
        """It is not tuned: where it has a grid, it takes the student's value.

        It also takes whatever the student's settings say of the encoder.
        """
        name, recipes = self.settings.distil.teacher, self.resources.recipes
        if name not in recipes:
            raise unknown_name("teacher", name, recipes)
        recipe = recipes[name]
        if issubclass(recipe.family, DistilledSystem):
            raise BlindnerError(
                f"{name} is a student itself. Set distil.teacher to another system."
            )
        taken = {
            setting: value
            for setting, value in flattened(self.settings)
            if setting in recipe.grid
            or (setting.startswith("encoder.") and value != catalogue()[setting].default)
        }
        first = recipe.adjusted(taken)
        teacher: System = first.system(first.choices()[0], self.seed, self.resources)
        if teacher.needs.domain == "needed":
            raise BlindnerError(f"{teacher.needs.why_domain} The external text has no domain.")
        return teacher

    def _lessons(self, sources: Sequence[Part]) -> list[AnyPart]:
        distil = self.settings.distil
        text = external_table(self.settings, self.seed, self.resources)
        passages = Task(chosen_passages, text, distil.tokens, role="fit", label="passages")
        # The teacher reads a batch at a time, which bounds its memory.
        count = -(-distil.tokens // TOKENS_AT_ONCE)
        batches = [Task(_batch, passages, number, count) for number in range(count)]
        said = [self._teacher.predict(sources, [Text(batch)]) for batch in batches]
        labels = Task(
            _joined, batches, said, role="fit", label="teacher's labels", saved_as=Prediction
        )
        labelled = Task(Prediction.applied_to, labels, passages)
        table = Task(TokenTable.of, passages)
        return [*sources, DerivedPart(_EXTERNAL, "train", table, labelled, distil.weight)]


def _batch(passages: Sequence[Document], number: int, count: int) -> TokenTable:
    size = -(-len(passages) // count)
    return TokenTable.of(passages[number * size : (number + 1) * size])


def _joined(batches: Sequence[TokenTable], said: Sequence[Prediction]) -> Prediction:
    placed = zip(accumulate(map(len, batches), initial=0), said, strict=False)
    return Prediction([(at + a, at + b, kind) for at, some in placed for a, b, kind in some.spans])
