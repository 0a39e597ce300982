"""Documents as the lines of a file, one document at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

from ..data.document import Document
from ..data.schemes import OUTSIDE, to_tags
from ..errors import warn
from .formats.rows import DOCSTART

# What would end a cell or a line, and what UTF-8 cannot hold.
_BREAKS = re.compile("[\t\r\n\0\ud800-\udfff]")
# JSON allows these, but splitlines() ends a line at the first three and UTF-8 lacks the rest.
_ESCAPED = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_NOT_A_TOKEN = re.compile(
    r'[\ufeff" ]*(?:# ?-?|[-<])DOCSTART|# \s*(?i:newdoc|doc|begin document|[^=]+=)|""""$'
)


def write_conll(documents: Iterable[Document], stream: BinaryIO, scheme: str = "BIO") -> None:
    """Streams each token and its tag. A token that no row can hold is changed, with a warning."""
    write_tag_columns(([document] for document in documents), stream, scheme)


def write_tag_columns(
    versions: Iterable[Sequence[Document]], stream: BinaryIO, scheme: str = "BIO"
) -> None:
    """Streams each document's tokens, with a column of tags for each version of it."""
    warned = False
    for documents in versions:
        rows = conll_rows(documents, scheme)
        cells = [[conll_cell(cell) for cell in row] for row in rows[1:]]
        if not warned and cells != rows[1:]:
            old, new = next(p for p in zip(rows[1:], cells, strict=True) if p[0] != p[1])
            warn(f"A CoNLL row cannot hold {old!r}, so such rows are written like {new!r}.")
            warned = True
        stream.write(joined([rows[0], *cells]))


def conll_rows(
    versions: Sequence[Document], scheme: str, columns: Sequence[str] = ()
) -> list[list[str]]:
    """A -DOCSTART- row, then token, `columns` and tags; an empty row follows each sentence."""
    rows = [[DOCSTART, *["-X-"] * len(columns), *[OUTSIDE] * len(versions)], []]
    for sentences in zip(*(document.sentences for document in versions), strict=True):
        first = sentences[0]
        tags = (to_tags(sentence.spans, len(sentence.tokens), scheme) for sentence in sentences)
        features = (first.columns[name] for name in columns)
        rows += map(list, zip(first.tokens, *features, *tags, strict=True))
        rows.append([])
    return rows


def joined(rows: Iterable[Sequence[str]]) -> bytes:
    return "".join(["\t".join(row) + "\n" for row in rows]).encode(errors="replace")


def conll_cell(text: str) -> str:
    """`text` as a cell that no reader takes for a break, a blank, a comment or a document mark."""
    if text.isalnum():
        return text
    text = _BREAKS.sub(" ", text)
    if not text.strip():
        return "_"
    return f"_{text}" if _NOT_A_TOKEN.match(text) else text


def write_jsonl(documents: Iterable[Document], stream: BinaryIO) -> None:
    """Streams a document to a line."""
    for document in documents:
        stream.write(json_line(document_record(document)))


def document_record(document: Document, complete: bool = False) -> dict[str, Any]:
    """The JSON form. A `complete` one has the text, offsets and columns, where there are any."""
    sentences = []
    for sentence in document.sentences:
        record: dict[str, Any] = {"tokens": sentence.tokens, "spans": sentence.spans}
        if complete and sentence.columns:
            record["columns"] = dict(sentence.columns)
        if complete and sentence.offsets is not None:
            record["offsets"] = sentence.offsets
        sentences.append(record)
    place = {"id": document.id, "domain": document.domain, "split": document.split}
    text = {"text": document.text} if complete and document.text is not None else {}
    return {**place, "sentences": sentences, **text}


def json_line(record: Mapping[str, Any]) -> bytes:
    text = json.dumps(record, ensure_ascii=False)
    return _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode() + b"\n"
