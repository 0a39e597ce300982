"""Documents as inputs to tasks, and predictions as their outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..data.document import FEATURE_COLUMNS, Document, Sentence, Span
from ..data.table import TokenTable
from ..execution.keys import digest
from ..execution.tasks import Given, Task


@dataclass(frozen=True)
class Text:
    """What a system is given to tag. It has no place for spans or ids.

    `known_domain` is None unless the fold says that the domain is known.
    """

    table: Task[TokenTable]
    known_domain: str | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """The documents of one domain and split. A system is given parts only to learn from."""

    domain: str
    split: str
    documents: tuple[Document, ...]

    @cached_property
    def labelled(self) -> Given[tuple[Document, ...]]:
        """Tokens, feature columns and spans: just what the key covers."""
        spans = [s.spans for d in self.documents for s in d.sentences]
        bare = tuple(Document(tuple(map(_bare, d.sentences))) for d in self.documents)
        return Given(bare, digest(self.table.key, repr(spans)))

    @cached_property
    def table(self) -> Given[TokenTable]:
        content = [
            [(s.tokens, sorted(_bare(s).columns.items())) for s in document.sentences]
            for document in self.documents
        ]
        return Given(TokenTable.of(self.documents), digest("text", repr(content)), label="text")


def _bare(sentence: Sentence) -> Sentence:
    if sentence.offsets is None and not (sentence.columns or sentence.discarded):
        return sentence
    columns = {n: tuple(values) for n, values in sentence.columns.items() if n in FEATURE_COLUMNS}
    return Sentence(sentence.tokens, sentence.spans, columns)


def documents_of(parts: Sequence[Part]) -> tuple[Document, ...]:
    return tuple(document for part in parts for document in part.documents)


@dataclass(frozen=True)
class Prediction:
    """Entities in order, as (first token, end, type), counting tokens through all documents.

    `confidences` holds each one's marginal probability, where that was asked for.
    """

    spans: list[tuple[int, int, str]]
    confidences: list[float] | None = None

    def applied_to(self, documents: Sequence[Document]) -> tuple[Document, ...]:
        """The documents, with these spans in place of their own."""
        found = iter(self.spans)
        pending, offset, tagged = next(found, None), 0, []
        for document in documents:
            sentences = []
            for sentence in document.sentences:
                spans, limit = [], offset + len(sentence.tokens)
                while pending and pending[0] < limit:
                    spans.append(Span(pending[0] - offset, pending[1] - offset, pending[2]))
                    pending = next(found, None)
                differs = spans or sentence.spans
                sentences.append(replace(sentence, spans=tuple(spans)) if differs else sentence)
                offset = limit
            tagged.append(replace(document, sentences=tuple(sentences)))
        return tuple(tagged)
