"""A user's class with `fit` and `predict`, as a system. The class need know nothing of tasks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from ..data.document import Document, Sentence
from ..data.table import TokenTable
from ..errors import BlindnerError
from ..execution.tasks import Given, Task
from ..features.loading import UserTagger
from ..features.userclass import Fitted, Learner
from ..settings.access import catalogue
from .answers import predictions
from .base import System
from .learning import training_documents
from .parameters import Parameters
from .parts import Part, Prediction, Text
from .recipes import RECIPES, Choice, Recipe
from .resources import Resources


@dataclass(frozen=True)
class PlainSystem(System):
    """Each fit gets a fresh instance of the class."""

    tagger: UserTagger
    parameters: dict[str, Any]

    def check_storable(self) -> None:
        name = self.tagger.name
        raise BlindnerError(
            "A model file holds no code and no pickle, so it cannot hold your own tagger. Call "
            f"{name}().fit(blindner.load_corpus(CORPUS).documents), and save that in its own way."
        )

    def fit(self, sources: Sequence[Part]) -> Task[Any]:
        self.resources.used_code.add(self.tagger)
        tagger, device = Given(self.tagger, self.tagger.key), self.resources.device
        learner = Task(Learner, tagger, self.seed, device, self.parameters)
        documents = training_documents(sources)
        return Task(Fitted, learner, documents, role="fit", label=self.tagger.name)

    def predict(
        self, sources: Sequence[Part], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        tables = [text.table for text in target]
        return Task(_predicted, self.fit(sources), tables, role="predict")


def _predicted(fitted: Fitted, tables: Sequence[TokenTable]) -> Prediction:
    documents = [document for table in tables for document in _documents(table)]
    tagged = predictions(fitted.learner, fitted.instance(), documents)
    sentences = [sentence for document in tagged for sentence in document.sentences]
    starts = accumulate((len(sentence.tokens) for sentence in sentences), initial=0)
    placed = zip(starts, sentences, strict=False)
    return Prediction([(at + a, at + b, kind) for at, s in placed for a, b, kind in s.spans])


def _documents(table: TokenTable) -> Iterator[Document]:
    """A table has tokens and feature columns, and no place for anything else."""
    end = 0
    for document in table.sentences_by_document():
        sentences = []
        for tokens in document:
            start, end = end, end + len(tokens)
            rows: dict[str, Any] = {n: tuple(row[start:end]) for n, row in table.supplied.items()}
            columns = {name: row for name, row in rows.items() if None not in row}
            sentences.append(Sentence(tuple(tokens), columns=columns))
        yield Document(tuple(sentences))


@dataclass(frozen=True, kw_only=True)
class PlainRecipe(Recipe):
    """Its class's parameters are settings too. `given` has those that were set, by full name."""

    tagger: UserTagger
    given: Mapping[str, Any] = field(default_factory=dict)

    def used_settings(self, choice: Choice | None = None) -> dict[str, Any]:
        chosen, shared = self._divided(choice or {})
        return super().used_settings(shared) | self._parameters.defaults | dict(self.given) | chosen

    def adjusted(
        self, settings: Mapping[str, object], grid: Mapping[str, Sequence[object]] | None = None
    ) -> PlainRecipe:
        parsed = self._parameters.parsed
        given = {name: parsed(name, value) for name, value in self._divided(settings)[0].items()}
        shared = super().adjusted(settings, grid)
        tuned = {name: values for name, values in shared.grid.items() if name not in given}
        for name, values in self._divided(grid or {})[0].items():
            if isinstance(values, str) or not hasattr(values, "__iter__"):
                values = values.split(",") if isinstance(values, str) else [values]
            distinct = {repr(value): value for value in (parsed(name, item) for item in values)}
            if not distinct:
                raise BlindnerError(f"The grid needs values for {name}.")
            tuned[name] = tuple(distinct.values())
        return replace(self, settings=shared.settings, grid=tuned, given={**self.given, **given})

    def reads(self, setting: str) -> bool:
        return self._parameters.owns(setting) or super().reads(setting)

    def system(self, choice: Choice, seed: int, resources: Resources) -> System:
        keywords = self._parameters.keywords({**self.given, **self._divided(choice)[0]})
        return PlainSystem(self.settings, seed, resources, self.tagger, keywords)

    @property
    def _parameters(self) -> Parameters:
        return Parameters(self.tagger)

    def _divided(self, values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those for the class, and the others."""
        for_class = {name: value for name, value in values.items() if self._parameters.owns(name)}
        return for_class, {name: value for name, value in values.items() if name not in for_class}


def recipes_with(taggers: Mapping[str, UserTagger]) -> dict[str, Recipe]:
    """The built-in recipes, and one for each of the user's classes."""
    recipes: dict[str, Recipe] = dict(RECIPES)
    sections = {setting.partition(".")[0] for setting in catalogue()}
    for name, tagger in taggers.items():
        # A system's name is a folder's too, and some disks ignore case.
        if name in sections or name.casefold() in map(str.casefold, recipes):
            raise tagger.error(f"The name {name} is taken, in this or another case. Rename it.")
        recipes[name] = PlainRecipe("Your own tagger.", family=PlainSystem, tagger=tagger)
    return {name: replace(r, user_taggers=frozenset(taggers)) for name, r in recipes.items()}
