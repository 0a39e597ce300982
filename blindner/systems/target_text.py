"""External text with the target's own added. A run that reads this is not blind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.document import Document, Sentence
from ..data.notes import Notes
from ..data.table import TokenTable
from ..execution.keys import digest
from ..execution.tasks import Given, LocalFiles
from ..io.text.unlabelled import ExternalText


@dataclass(frozen=True)
class TextWithTarget(ExternalText):
    """The documents of `outside`, if there is any such text, and then those of `target`."""

    outside: Given[ExternalText] | None = None
    target: tuple[Given[TokenTable], ...] = ()

    def documents(self, notes: Notes | None = None) -> Iterator[Document]:
        if self.outside:
            yield from self.outside.value.documents(notes)
        for table in self.target:
            for sentences in table.value.sentences_by_document():
                yield Document(tuple(Sentence(tuple(tokens)) for tokens in sentences))


def with_target(
    outside: Given[ExternalText] | None, target: Sequence[Given[TokenTable]]
) -> Given[ExternalText]:
    text = TextWithTarget(Path("the target's text"), outside=outside, target=tuple(target))
    return LocalFiles(text, digest(outside.key if outside else "", *(t.key for t in target)))
