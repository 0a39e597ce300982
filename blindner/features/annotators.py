"""Annotators give a table's tokens the attributes that templates are made of."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import require
from ..components import Component
from ..data.table import TokenTable
from ..topics.model import TopicModel
from .columns import Categories, Column, Columns, Vectors
from .spelling import SPELLINGS

SUPPLIED = ("pos", "cluster")


class Annotator(Component):
    """What it says of a document depends on that document's text alone."""

    def annotate(self, table: TokenTable) -> Columns:
        raise NotImplementedError


@dataclass(frozen=True)
class Spelling(Annotator, kind="spelling"):
    attributes: tuple[str, ...]

    def __post_init__(self) -> None:
        require(set(self.attributes) <= set(SPELLINGS), "spelling attributes")

    def annotate(self, table: TokenTable) -> Columns:
        return {
            name: Categories.of(map(SPELLINGS[name], table.words), by_word=True)
            for name in self.attributes
        }


@dataclass(frozen=True)
class Supplied(Annotator, kind="supplied"):
    """The columns that came with the file."""

    def annotate(self, table: TokenTable) -> Columns:
        absent = Categories([], np.full(len(table), -1, np.int32))
        return {
            name: Categories.of(table.supplied[name]) if name in table.supplied else absent
            for name in SUPPLIED
        }


@dataclass(frozen=True)
class WordClasses(Annotator, kind="word-classes"):
    """For each attribute, a class for each of `words`; an unlisted word tries its lower case."""

    words: list[str]
    classes: dict[str, list[str]]

    def __post_init__(self) -> None:
        require(all(len(own) == len(self.words) for own in self.classes.values()), "word classes")

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def annotate(self, table: TokenTable) -> Columns:
        rows = [self._rows.get(word, self._rows.get(word.lower())) for word in table.words]
        return {
            name: Categories.of((None if r is None else own[r] or None for r in rows), by_word=True)
            for name, own in self.classes.items()
        }


@dataclass(frozen=True)
class Topics(Annotator, kind="topics"):
    """Each token's likeliest topic, or its weights on all of them.

    Training documents are inferred just as new ones are, so the CRF learns from the kind of
    topics that it will be given.
    """

    attribute: str
    model: TopicModel
    soft: bool
    sweeps: int
    seed: int

    def __post_init__(self) -> None:
        require(0 < self.sweeps <= 10**6, "topic sweeps")

    def annotate(self, table: TokenTable) -> Columns:
        stretches = self.model.topic_weights(table, self.sweeps, self.seed)
        column: Column
        if self.soft:
            weights = np.concatenate([np.empty((0, self.model.topic_count), "f4"), *stretches])
            column = Vectors(weights, np.arange(len(table), dtype=np.int32))
        else:
            best = [np.where(w.any(axis=1), w.argmax(axis=1), -1) for w in stretches]
            codes = np.concatenate([np.empty(0, int), *best]).astype(np.int32)
            column = Categories(list(map(str, range(self.model.topic_count))), codes)
        return {self.attribute: column}
