"""The documents that a model is asked to tag."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ...data.document import Document
from ...data.notes import Notes
from ...data.tokenize import tokenizer
from ...errors import BlindnerError
from ..options import ReadOptions
from .rawtext import RawText
from .sources import TextSource


def read_inputs(
    path: Path,
    options: ReadOptions,
    notes: Notes,
    *,
    per_line: bool = False,
    text_column: str | None = None,
) -> Iterator[Document]:
    """Streams the documents of a file, folder, archive or standard input (`-`).

    Raw text is a document a file, or with `per_line` a line, or with `text_column` a row or record.
    Its offsets index the document's `text`, which is the original from `text_start` on. Empty
    text gives a document without sentences, so that outputs line up with inputs.
    """
    if per_line and text_column is not None:
        raise BlindnerError("Give either `per_line=True` or `text_column=`, not both.")
    cut = tokenizer(options.tokenizer)
    for item in TextSource(path, options, per_line, text_column, plain=per_line).read(notes):
        if isinstance(item, RawText):
            yield Document(cut.sentences(item.text), item.id, text=item.text, text_start=item.start)
        else:
            yield item
