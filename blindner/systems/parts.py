"""Documents as inputs to tasks, and predictions as their outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..data.document import Document, Span
from ..data.table import TokenTable
from ..execution.tasks import Given, Task, digest


@dataclass(frozen=True, eq=False)
class Part:
    """The documents of one domain and split: the unit whose features are extracted once.

    A system reads `labelled` only of the parts that it is fitted on.
    """

    domain: str
    split: str
    documents: tuple[Document, ...]

    @cached_property
    def text(self) -> Task[tuple[Document, ...]]:
        """The documents without spans, ids, domain or split, which its key ignores too."""
        content = [
            [(s.tokens, sorted(s.columns.items())) for s in d.sentences] for d in self.documents
        ]
        return Given(tuple(d.blinded() for d in self.documents), digest("text", repr(content)))

    @cached_property
    def labelled(self) -> Task[tuple[Document, ...]]:
        spans = [s.spans for d in self.documents for s in d.sentences]
        bare = tuple(Document(d.sentences) for d in self.documents)
        return Given(bare, digest(self.text.key, repr(spans)))

    @cached_property
    def table(self) -> Task[TokenTable]:
        return Task(TokenTable.of, self.text)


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
