"""Unlabelled text from outside the corpus, for topics and word statistics."""

from __future__ import annotations

import heapq
import os
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...data.document import Document, Sentence
from ...data.notes import Notes
from ...data.tokenize import has_tokens, tokenizer
from ...errors import BlindnerError, InputError
from ..markup import unescape
from ..options import ReadOptions
from .rawtext import RawText
from .sources import TextSource
from .textfiles import is_collection


@dataclass(frozen=True)
class ExternalText:
    """The documents of a folder or archive of text files, or of a file with one a line.

    JSON Lines with `text`, Gigaword's SGML and token formats are detected. `include` is a glob on
    file names, and `max_documents` the size of a sample drawn with `seed`.
    """

    path: Path
    include: str | None = None
    max_documents: int | None = None
    seed: int = 0
    tokenizer: str = "words"
    encoding: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))
        tokenizer(self.tokenizer)
        if self.max_documents is not None and self.max_documents < 1:
            raise BlindnerError("external.max_documents must be at least 1.")

    def check(self) -> None:
        """Raises an InputError unless there is a document. Reads no further than the first."""
        next(self._untokenized(Notes()))

    def documents(self, notes: Notes | None = None) -> Iterator[Document]:
        """One pass over the documents, as tokens and ids only. Every pass gives the same."""
        items = self._untokenized(Notes() if notes is None else notes)
        if self.max_documents is not None:
            draw = random.Random(self.seed).random
            keyed = ((draw(), position, item) for position, item in enumerate(items))
            sample = heapq.nsmallest(self.max_documents, keyed)
            items = (item for _, _, item in sorted(sample, key=lambda entry: entry[1]))
        cut = tokenizer(self.tokenizer)
        for item in items:
            if isinstance(item, RawText):
                sentences = cut.sentences(item.text, offsets=False)
            else:
                sentences = tuple(Sentence(sentence.tokens) for sentence in item.sentences)
            yield Document(sentences, id=item.id)

    def _untokenized(self, notes: Notes) -> Iterator[RawText | Document]:
        # Unlike Path's, these tests raise nothing on a name that is too long or forbidden.
        if not (os.path.isfile(self.path) or os.path.isdir(self.path)):  # noqa: PTH112, PTH113
            problem = "External text must be a file or a folder, and there is none of this name."
            raise InputError(problem, self.path)
        options = ReadOptions(encoding=self.encoding, tokenizer=self.tokenizer)
        per_line = not is_collection(self.path)
        empty = True
        for item in TextSource(self.path, options, per_line, include=self.include).read(notes):
            if isinstance(item, RawText):
                item = item._replace(text=unescape(item.text))
            if has_tokens(item.text) if isinstance(item, RawText) else item.sentences:
                empty = False
                yield item
            elif not per_line:
                notes.add("empty-document", f"{item.id} holds no text.", self.path)
        if empty:
            reasons = "".join(f" {note}" for note in list(notes)[:1])
            raise InputError(f"There is no text here to learn from.{reasons}", self.path)
