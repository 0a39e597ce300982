"""A second CRF for documents whose case says nothing: chat, queries, transcripts, headlines.

Each document goes to one of the two, so neither pays for the other.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ..arrays import Bools, require, starts_of
from ..data.document import Document
from ..data.table import TokenTable
from ..execution.keys import exact_text
from ..execution.tasks import Given, Task
from ..features.plugins import Plugin
from ..features.vectors import VECTOR_ATTRIBUTES, FromVectors
from ..lexicons.casing import Recaser, lacks_case
from ..lexicons.vectors import WordVectors
from . import stages
from .base import Insight, Tagger
from .classical import ClassicalSystem
from .derived import AnyPart, DerivedPart, weight_of
from .parts import Prediction, Text
from .pipeline import Pipeline
from .providers import vector_table


class CaseAwareSystem(ClassicalSystem):
    """With caseless.fallback, the same system is fitted again, on the sources as a `Recaser` writes
    them."""

    sections = (*ClassicalSystem.sections, "caseless")

    def fit(self, sources: Sequence[AnyPart]) -> Task[Tagger]:
        cased = super().fit(sources)
        if not self.settings.caseless.fallback:
            return cased
        return Task(ByCase.of, cased, super().fit(list(map(self._recased_part, sources))))

    def predict(
        self, sources: Sequence[AnyPart], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        cased, tables = super().predict(sources, target, confidences), [t.table for t in target]
        if not self.settings.caseless.fallback or not any(map(_may_lack_case, tables)):
            return cased
        texts = [replace(text, table=self._recased(text.table)) for text in target]
        caseless = super().predict(list(map(self._recased_part, sources)), texts, confidences)
        return Task(_chosen, Task(stages.joined, tables), cased, caseless, role="predict")

    def _recased(self, table: Task[TokenTable]) -> Task[TokenTable]:
        vectors = None
        if self._attributes.intersection(VECTOR_ATTRIBUTES):
            vectors = vector_table(self.resources.first_vector_source(), self.settings.vectors)
        return Task(_recased, vectors, table)

    def _recased_part(self, part: AnyPart) -> DerivedPart:
        table = self._recased(part.table)
        labelled = Task(_reworded, part.labelled, table)
        return DerivedPart(part.domain, part.split, table, labelled, weight_of(part))


def _recased(vectors: WordVectors | None, table: TokenTable) -> TokenTable:
    return Recaser(vectors)(table)


def _reworded(documents: Sequence[Document], table: TokenTable) -> tuple[Document, ...]:
    """The documents' spans, on the table's tokens."""
    sentences = table.sentences()
    return tuple(
        Document(tuple(replace(s, tokens=tuple(next(sentences))) for s in document.sentences))
        for document in documents
    )


def _may_lack_case(table: Task[TokenTable]) -> bool:
    """A run need not fit the second CRF where no document would go to it."""
    return not isinstance(table, Given) or bool(lacks_case(table.value).any())


def _by_token(table: TokenTable, by_document: Bools) -> Bools:
    return np.repeat(by_document, np.diff(table.document_starts))


def _some_documents(table: TokenTable, kept: Bools) -> TokenTable:
    tokens = _by_token(table, kept)
    used, word_ids = np.unique(table.word_ids[tokens], return_inverse=True)
    return TokenTable(
        [table.words[word] for word in used.tolist()],
        word_ids.astype(np.int32),
        starts_of(np.diff(table.sentence_starts)[tokens[table.sentence_starts[:-1]]]),
        starts_of(np.diff(table.document_starts)[kept]),
        {name: list(compress(values, tokens)) for name, values in table.supplied.items()},
    )


def _chosen(table: TokenTable, cased: Prediction, caseless: Prediction) -> Prediction:
    """Of two predictions for the whole text, each document's own."""
    lacking = _by_token(table, lacks_case(table)).tolist()
    found = [entity for entity in _entities(cased) if not lacking[entity[0][0]]]
    found += [entity for entity in _entities(caseless) if lacking[entity[0][0]]]
    return _in_order(found, cased.confidences is not None)


_Entity = tuple[tuple[int, int, str], float]


def _entities(prediction: Prediction) -> list[_Entity]:
    confidences = prediction.confidences or [1.0] * len(prediction.spans)
    return list(zip(prediction.spans, confidences, strict=True))


def _in_order(entities: list[_Entity], with_confidences: bool) -> Prediction:
    entities.sort()
    confidences = [confidence for _, confidence in entities] if with_confidences else None
    return Prediction([span for span, _ in entities], confidences)


@dataclass(frozen=True)
class ByCase(Tagger, kind="by-case"):
    """`caseless` also reads those annotators of `cased` that `shared` numbers.

    That keeps a table of vectors from being stored twice.
    """

    cased: Tagger
    caseless: Tagger
    shared: tuple[int, ...]

    def __post_init__(self) -> None:
        require(all(isinstance(t, Pipeline) for t in (self.cased, self.caseless)), "CRFs")

    @classmethod
    def of(cls, cased: Pipeline, caseless: Pipeline) -> ByCase:
        places = {exact_text(annotator): n for n, annotator in enumerate(cased.annotators)}
        found = [places.get(exact_text(annotator)) for annotator in caseless.annotators]
        rest = [a for a, place in zip(caseless.annotators, found, strict=True) if place is None]
        shared = tuple(place for place in found if place is not None)
        return cls(cased, replace(caseless, annotators=rest), shared)

    @cached_property
    def _whole_caseless(self) -> Tagger:
        assert isinstance(self.cased, Pipeline) and isinstance(self.caseless, Pipeline)
        lent = [self.cased.annotators[place] for place in self.shared]
        return replace(self.caseless, annotators=[*lent, *self.caseless.annotators])

    @cached_property
    def _recaser(self) -> Recaser:
        assert isinstance(self.cased, Pipeline)
        tables = (a.vectors for a in self.cased.annotators if isinstance(a, FromVectors))
        return Recaser(next(tables, None))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def types(self) -> list[str]:
        return self.cased.types

    @property
    def plugin_digests(self) -> Mapping[str, str]:
        return self.cased.plugin_digests

    @property
    def supplied_columns(self) -> Set[str]:
        return self.cased.supplied_columns

    def tag(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        confidences: bool,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        return self._routed(table, lambda tagger, text: tagger.tag(text, plugins, confidences))

    def candidates(
        self,
        table: TokenTable,
        plugins: Mapping[str, Plugin],
        least: float,
        domains: Sequence[str | None] | None = None,
    ) -> Prediction:
        return self._routed(table, lambda tagger, text: tagger.candidates(text, plugins, least))

    def insight(self, count: int) -> Insight:
        return self.cased.insight(count)

    def _routed(
        self, table: TokenTable, ask: Callable[[Tagger, TokenTable], Prediction]
    ) -> Prediction:
        lacking = lacks_case(table)
        if not lacking.any():
            return ask(self.cased, table)
        if lacking.all():
            return ask(self._whole_caseless, self._recaser(table))
        found: list[_Entity] = []
        for documents in (lacking, ~lacking):
            prediction = self._routed(_some_documents(table, documents), ask)
            tokens = np.flatnonzero(_by_token(table, documents))
            for (start, end, kind), confidence in _entities(prediction):
                first = int(tokens[start])
                found.append(((first, first + end - start, kind), confidence))
        return _in_order(found, prediction.confidences is not None)
