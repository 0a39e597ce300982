"""The documents that a model is asked to tag."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...data.document import Document
from ...data.notes import Notes
from ...data.tokenize import Tokenizer, tokenizer
from ...errors import BlindnerError
from ..options import ReadOptions
from .rawtext import RawText
from .rows import RowDocument
from .sources import TextSource


def read_lots(
    path: Path,
    options: ReadOptions,
    notes: Notes,
    *,
    per_line: bool = False,
    text_column: str | None = None,
    id_column: str | None = None,
) -> Iterator[Iterator[Document]]:
    """Streams the documents of a file, folder, archive or standard input (`-`), in lots.

    There is one lot, but with `per_line` on a pipe one for the lines that have come so far.

    Raw text is a document a file, or with `per_line` a line, or with `text_column` a row or record.
    Its offsets index the document's `text`, which is the original from `text_start` on. Empty
    text gives a document without sentences, so that outputs line up with inputs.
    """
    if per_line and text_column is not None:
        raise BlindnerError("Give either `per_line=True` or `text_column=`, not both.")
    source = TextSource(path, options, per_line, text_column, plain=per_line, id_column=id_column)
    tokenized = partial(_document, tokenizer(options.tokenizer))
    return (map(tokenized, lot) for lot in source.arrivals(notes))


def _document(cut: Tokenizer, item: RawText | Document) -> Document:
    if isinstance(item, Document):
        return item
    kind = Document if item.row is None else partial(RowDocument, row=item.row)
    return kind(cut.sentences(item.text), item.id, text=item.text, text_start=item.start)
