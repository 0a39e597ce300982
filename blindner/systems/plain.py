"""A plain class with `fit` and `predict`, as a system. The class need know nothing of tasks."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, ClassVar

from ..data.document import Document, Sentence
from ..data.table import TokenTable
from ..execution.keys import digest
from ..execution.tasks import Given, Task
from ..files import content_digest
from .base import System
from .parts import Part, Prediction, Text


class PlainSystem(System):
    """Each fold gets a fresh instance of `tagger_class`."""

    tagger_class: ClassVar[Given[type]]

    @staticmethod
    def of(tagger_class: type) -> type[System]:
        """A class is keyed by its file. Where it has none, its work is never reused."""
        try:
            source = content_digest(inspect.getfile(tagger_class))
        except (OSError, TypeError):
            source = uuid.uuid4().hex
        given = Given(tagger_class, digest(tagger_class.__qualname__, source))
        return type(tagger_class.__name__, (PlainSystem,), {"tagger_class": given})

    def fit(self, sources: Sequence[Part]) -> Task[Any]:
        names = [(part.domain, part.split) for part in sources]
        parts, label = [part.labelled for part in sources], type(self).__name__
        return Task(_fitted, self.tagger_class, names, parts, role="fit", label=label)

    def predict(
        self, sources: Sequence[Part], target: Sequence[Text], confidences: bool = False
    ) -> Task[Prediction]:
        tables = [text.table for text in target]
        return Task(_predicted, self.fit(sources), tables, role="predict")


def _fitted(
    tagger_class: type, names: Sequence[tuple[str, str]], parts: Sequence[Sequence[Document]]
) -> Any:
    tagger, documents = tagger_class(), []
    for (domain, split), part in zip(names, parts, strict=True):
        documents += [replace(document, domain=domain, split=split) for document in part]
    tagger.fit(documents)
    return tagger


def _predicted(tagger: Any, tables: Sequence[TokenTable]) -> Prediction:
    documents = [
        Document(tuple(Sentence(tuple(tokens)) for tokens in sentences))
        for table in tables
        for sentences in table.sentences_by_document()
    ]
    sentences = [s for document in tagger.predict(documents) for s in document.sentences]
    starts = accumulate((len(sentence.tokens) for sentence in sentences), initial=0)
    placed = zip(starts, sentences, strict=False)
    return Prediction([(at + a, at + b, kind) for at, s in placed for a, b, kind in s.spans])
