"""Features that learn from the training documents."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import starts_of
from ..data.document import Document, Sentence, Span
from ..data.table import TokenTable
from ..errors import BlindnerError
from .columns import AnnotatedText, Bags, Columns, Vectors
from .digests import methods_digest
from .plugins import Plugin
from .userclass import Fitted, Learner, UserClass
from .usercode import ALONE, UserFile


@dataclass(frozen=True)
class _StoredDocument:
    domain: str | None
    split: str | None
    sentences: list[tuple[list[str], list[Span], dict[str, list[str]]]]

    @classmethod
    def of(cls, document: Document) -> _StoredDocument:
        sentences = [
            (list(s.tokens), list(s.spans), {name: list(row) for name, row in s.columns.items()})
            for s in document.sentences
        ]
        return cls(document.domain, document.split, sentences)

    def document(self) -> Document:
        sentences = (
            Sentence(tuple(tokens), tuple(spans), {name: tuple(row) for name, row in rows.items()})
            for tokens, spans, rows in self.sentences
        )
        return Document(tuple(sentences), domain=self.domain, split=self.split)


@dataclass(frozen=True, eq=False)
class Learnt:
    """What a model file keeps of a fitted feature, which is data and no pickle.

    That is the JSON of its `get_state()`, or, where it has none, the documents to fit it on again.
    """

    seed: int
    state: str | None
    documents: list[_StoredDocument]


class FittedFeature(Plugin, UserClass):
    """A class with `fit(documents)`, whose instances are then called as plug-in functions are."""

    def __init__(
        self, name: str, function: Callable[..., object], file: UserFile | None = None
    ) -> None:
        super().__init__(name, function, file)
        if hasattr(function, "get_state") != hasattr(function, "set_state"):
            raise self.error(f"{name} needs both get_state() and set_state(state), or neither.")
        self._restored: dict[Learnt, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_restored": {}}

    def _digest(self) -> str:
        return methods_digest(self.function)

    @property
    def has_state(self) -> bool:
        return hasattr(self.function, "get_state")

    def annotate_as(self, learnt: Learnt, table: TokenTable) -> Columns:
        """What it says in a model. It is restored at its first use."""
        if learnt not in self._restored:
            with ALONE:
                if learnt not in self._restored:
                    self._restored[learnt] = self._restore(learnt)
        return self.annotate_with(self._restored[learnt], table)

    def _restore(self, learnt: Learnt) -> Any:
        learner = Learner(self, learnt.seed)
        if learnt.state is None:
            return learner.fitted([stored.document() for stored in learnt.documents])
        instance, state = learner.unfitted(), json.loads(learnt.state)
        with self.running("set_state", learnt.seed):
            instance.set_state(state)
        return instance


def plugin_columns(plugin: Plugin, learnt: Learnt | None, table: TokenTable) -> Columns:
    """What a plug-in says in a model, which has `learnt` if it was trained with a fitted one."""
    if isinstance(plugin, FittedFeature) and learnt:
        return plugin.annotate_as(learnt, table)
    if isinstance(plugin, FittedFeature) or learnt:
        kind = "a class with fit" if learnt else "a function"
        raise plugin.error(f"The model was trained with {plugin.name} as {kind}, and needs that.")
    return plugin.annotate(table)


def annotate(feature: FittedFeature, fitted: Fitted, table: TokenTable) -> Columns:
    return feature.annotate_with(fitted.instance(), table)


def learnt_as_documents(documents: Sequence[Document], seed: int) -> Learnt:
    return Learnt(seed, None, list(map(_StoredDocument.of, documents)))


def learnt_as_state(fitted: Fitted) -> Learnt:
    instance, learner = fitted.instance(), fitted.learner
    with learner.code.running("get_state, whose result must suit JSON", learner.seed):
        return Learnt(learner.seed, json.dumps(instance.get_state()), [])


def out_of_fold(
    feature: FittedFeature, documents: Sequence[Document], scheme: str, most_folds: int, seed: int
) -> Columns:
    """Each token's value, from a fit without its fold. Or the CRF would trust a memorised label.

    The documents, or their domains, are dealt out to the folds in turn.
    """
    units = [d.domain if scheme == "domains" else number for number, d in enumerate(documents)]
    fold_of = {unit: number % most_folds for number, unit in enumerate(dict.fromkeys(units))}
    if len(fold_of) < 2:
        raise BlindnerError(
            f"{feature.name} is fitted without each training document, so it needs two or more."
        )
    folds = [fold_of[unit] for unit in units]
    tables, columns, order = [], [], []
    for fold in sorted(set(folds)):
        others = [document for document, its in zip(documents, folds, strict=True) if its != fold]
        held_out = [number for number, its in enumerate(folds) if its == fold]
        tables.append(TokenTable.of([documents[number] for number in held_out]))
        columns.append([feature.annotate_with(Learner(feature, seed).fitted(others), tables[-1])])
        order += held_out
    starts = starts_of(document.token_count for document in documents)
    tokens = np.concatenate([np.arange(starts[number], starts[number + 1]) for number in order])
    return of_tokens(AnnotatedText.join(tables, columns).columns, np.argsort(tokens))


def of_tokens(columns: Columns, tokens: Any) -> Columns:
    """A plug-in's column, for just those tokens."""
    [(name, column)] = columns.items()
    if isinstance(column, Bags):
        return {name: Bags(column.values, column.lists, column.rows[tokens])}
    assert isinstance(column, Vectors) and column.rows is not None
    used, rows = np.unique(column.rows[tokens], return_inverse=True)
    return {name: Vectors(column.values[used], rows.astype(np.int32))}
