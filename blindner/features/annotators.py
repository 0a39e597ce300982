"""Annotators give a table's tokens the attributes that templates are made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, require
from ..components import Component
from ..data.document import FEATURE_COLUMNS, Span
from ..data.schemes import to_tags
from ..data.table import TokenTable
from ..lexicons.gazetteer import Gazetteer
from ..topics.model import TopicModel
from .columns import Bags, Categories, Columns, Vectors
from .spelling import SPELLINGS

SUPPLIED = FEATURE_COLUMNS


class Annotator(Component):
    """What it says of a document depends on that document's text alone."""

    def annotate(self, table: TokenTable) -> Columns:
        raise NotImplementedError


class Description(NamedTuple):
    """For each attribute, each word's category or vector; and a row of `kept` for each word."""

    values: Mapping[str, Sequence[str | None] | Floats]
    kept: Floats

    @classmethod
    def of(cls, values: Mapping[str, Sequence[str | None]], words: Sequence[str]) -> Description:
        return cls(values, np.empty((len(words), 0), np.float32))


class WordAnnotator(Annotator):
    """Its costly work follows from each word alone, so a tagger does it once for each word."""

    def describe(self, words: Sequence[str]) -> Description:
        raise NotImplementedError

    def in_context(self, table: TokenTable, kept: Floats) -> Columns:
        """The attributes that need the text too, given what `describe` kept of its words."""
        return {}

    def annotate(self, table: TokenTable) -> Columns:
        values, kept = self.describe(table.words)
        columns = {
            name: Vectors(np.ascontiguousarray(said))
            if isinstance(said, np.ndarray)
            else Categories.of(said, by_word=True)
            for name, said in values.items()
        }
        return {**columns, **self.in_context(table, kept)}


@dataclass(frozen=True)
class Spelling(WordAnnotator, kind="spelling"):
    attributes: tuple[str, ...]

    def __post_init__(self) -> None:
        require(set(self.attributes) <= set(SPELLINGS), "spelling attributes")

    def describe(self, words: Sequence[str]) -> Description:
        return Description.of({n: [*map(SPELLINGS[n], words)] for n in self.attributes}, words)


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
class WordClasses(WordAnnotator, kind="word-classes"):
    """For each attribute, a class for each of `words`; an unlisted word tries its lower case."""

    words: list[str]
    classes: dict[str, list[str]]

    def __post_init__(self) -> None:
        require(all(len(ids) == len(self.words) for ids in self.classes.values()), "word classes")

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def describe(self, words: Sequence[str]) -> Description:
        rows = [self._rows.get(word, self._rows.get(word.lower())) for word in words]
        values = {
            name: [None if row is None else listed[row] or None for row in rows]
            for name, listed in self.classes.items()
        }
        return Description.of(values, words)


@dataclass(frozen=True)
class Phrases(Annotator, kind="gazetteer"):
    """A token's place in each listed phrase that it is part of."""

    gazetteer: Gazetteer

    def annotate(self, table: TokenTable) -> Columns:
        return {"gazetteer": Bags.of(b for s in table.sentences() for b in self._bags(s))}

    def _bags(self, tokens: list[str]) -> list[tuple[str, ...]]:
        bags: list[dict[str, None]] = [{} for _ in tokens]
        for start, end, name, exact in self.gazetteer.matches(tokens):
            places = to_tags([Span(0, end - start, name)], end - start, "IOBES")
            for bag, place in zip(bags[start:end], places, strict=True):
                bag[place] = None
                if exact:
                    bag[f"{name}, same case"] = None
        return list(map(tuple, bags))


@dataclass(frozen=True)
class Topics(Annotator, kind="topics"):
    """Each token's likeliest topic; or, for an attribute that ends in -weights, all its weights.

    Training documents are inferred just as new ones are, so the CRF learns from the kind of
    topics that it will be given.
    """

    attributes: tuple[str, ...]
    model: TopicModel
    sweeps: int
    seed: int

    def __post_init__(self) -> None:
        require(self.attributes and 0 < self.sweeps <= 10**6, "topic settings")

    def annotate(self, table: TokenTable) -> Columns:
        count, soft = self.model.topic_count, [a for a in self.attributes if a.endswith("-weights")]
        best, weights = [np.empty(0, int)], [np.empty((0, count), np.float32)]
        for stretch in self.model.topic_weights(table, self.sweeps, self.seed):
            best.append(np.where(stretch.any(axis=1), stretch.argmax(axis=1), -1))
            if soft:
                weights.append(stretch)
        ids = Categories(list(map(str, range(count))), np.concatenate(best).astype(np.int32))
        vectors = Vectors(np.concatenate(weights), np.arange(len(table), dtype=np.int32))
        return {name: vectors if name in soft else ids for name in self.attributes}
