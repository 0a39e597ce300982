"""Every document at a path, whether it is still raw text or comes with its tokens."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...data.document import Document
from ...data.notes import Notes
from ...errors import InputError
from ..formats import ace, docbin, ontonotes, tables
from ..formats.blocks import ReadJob
from ..formats.records import Record, read_records
from ..layouts import stem
from ..options import ReadOptions
from ..reading import read_documents
from ..textio import STDIN, Line, split_lines
from .rawtext import RawText, in_pieces, line_texts, record_texts, stories
from .textcolumn import column_texts, find_header
from .textfiles import ArchiveError, TextFile, is_collection, open_collection
from .textkinds import Kind, document_files, is_json, kind_of, matches, may_be_prose


@dataclass(frozen=True)
class TextSource:
    """A file, folder or archive, and how to cut it into documents.

    A file of plain text is one document, or with `per_line` one a line. With `plain`, a file is
    not taken for a token format or a table, whatever it looks like.
    """

    path: Path
    options: ReadOptions
    per_line: bool = False
    text_column: str | None = None
    include: str | None = None
    plain: bool = False
    id_column: str | None = None

    def read(self, notes: Notes) -> Iterator[RawText | Document]:
        path = self.path
        if path != STDIN and not os.path.exists(path):  # noqa: PTH110 (the name may be too long)
            hint = " Text itself goes on standard input." if " " in path.name else ""
            raise InputError(f"There is no such file or folder. Check the name.{hint}", path)
        format = self.options.format or ("parquet" if path.suffix.lower() == ".parquet" else None)
        if format == "parquet" and self._has_columns:
            rows = tables.parquet_rows(ReadJob(path, self.options, notes, labelled=False))
            file = TextFile.at(path)
            yield from _cut(self._record_texts(file, enumerate(rows, 1)), file, notes)
        elif format not in (None, "text", "jsonl", "csv") or self._is_delivery():
            if self.id_column is not None:
                raise InputError("`id_column=` is for raw text in a table or in JSON.", path)
            documents = self._tokenized(path, notes)
            yield from (d for d in documents if matches(f"{d.domain}/{d.id}", self.include or "*"))
        elif is_collection(path):
            yield from self._collection(notes)
        else:
            file = TextFile.at(path)
            if self.include is not None and not matches(file.name, self.include):
                problem = f"external.include={self.include!r} chooses among files by name"
                raise InputError(f"{problem}, and does not match this one. Remove it.", path)
            yield from self._file(file, notes)

    def arrivals(self, notes: Notes) -> Iterator[Iterable[RawText | Document]]:
        """What `read` gives, in lots. A lot ends wherever a pipe's next line has yet to come."""
        file, kind = TextFile.at(self.path), None
        is_pipe = self.path == STDIN or (os.path.exists(self.path) and self.path.is_fifo())  # noqa: PTH110
        if self.per_line and is_pipe and self.options.format in (None, "text", "jsonl"):
            first = file.first_line(self.options.encoding)
            kind = self._kind(file, first)
            if is_json(file, first) and not (first.startswith("{") and first.endswith("}")):
                kind = None  # a list, or records of several lines
        if kind not in ("text", "json"):
            yield self.read(notes)
            return
        for lines in file.lines_at_hand(self.options.encoding, notes):
            yield _cut(self._line_texts(file, kind, lines, notes), file, notes)

    @property
    def _has_columns(self) -> bool:
        return self.text_column is not None or self.id_column is not None

    def _is_delivery(self) -> bool:
        return self.options.format is None and (
            any(reader.recognises(self.path) for reader in (ace, ontonotes, docbin))
        )

    def _collection(self, notes: Notes) -> Iterator[RawText | Document]:
        with open_collection(self.path, notes) as everything:
            files = document_files(everything, self.path, self.include, notes)
            if not files:
                raise InputError("There is no text file here. Check the name.", self.path)
            if self._is_corpus(files):
                for file in files:
                    self._note_doubt(file, file.open(self.options.encoding, Notes())[0], notes)
                yield from self._tokenized(self.path, notes)
                return
            failures = 0
            for file in files:
                outcome = "The file was left out."
                try:
                    for document in self._file(file, notes):
                        yield document
                        outcome = "The rest of the file was left out."
                except ArchiveError:
                    raise
                except InputError as error:
                    failures += outcome.startswith("The file")
                    if failures == len(files):
                        raise
                    notes.add("unreadable", f"{error.problem} {outcome}", file.path, error.line)

    def _is_corpus(self, files: Sequence[TextFile]) -> bool:
        """Whether the folder holds token formats only, so that its layout gives the domains."""
        if self.include is not None or not self.path.is_dir():
            return False
        try:
            heads = ((file, file.open(self.options.encoding, Notes())[0]) for file in files)
            return all(self._kind(file, head) == "tokens" for file, head in heads)
        except InputError:
            return False

    def _file(self, file: TextFile, notes: Notes) -> Iterator[RawText | Document]:
        head, pieces = file.open(self.options.encoding, notes)
        kind = self._kind(file, head)
        column = self.text_column or "text"
        texts: Iterable[RawText]
        if kind == "tokens":
            if file.member:
                raise InputError(
                    "A token format is not read from an archive. Unpack it.", file.path
                )
            self._note_doubt(file, head, notes)
            # Ids that were made from the file's name gain its folders, which tell namesakes apart.
            folders, made = file.name[: file.name.rfind("/") + 1], f"{stem(file.path)}-"
            for document in self._tokenized(file.path, notes):
                prefix = folders if document.id.startswith(made) else ""
                yield replace(document, id=prefix + document.id)
            return
        if kind == "table":
            texts = column_texts(file, head, pieces, column, self.id_column, notes)
        elif kind == "sgml":
            texts = stories(file, pieces, self.path, notes)
        elif kind == "json" or self.per_line:
            texts = self._line_texts(file, kind, split_lines(pieces, file.path), notes)
        else:
            yield from in_pieces(file.name, pieces, file.path, notes)
            return
        yield from _cut(texts, file, notes)

    def _line_texts(
        self, file: TextFile, kind: Kind, lines: Iterable[Line], notes: Notes
    ) -> Iterator[RawText]:
        if kind == "json":
            job = ReadJob(file.path, ReadOptions(), notes, labelled=False)
            return self._record_texts(file, read_records(lines, job))
        return line_texts(file, lines)

    def _record_texts(
        self, file: TextFile, records: Iterable[tuple[int, Record]]
    ) -> Iterator[RawText]:
        return record_texts(file, records, self.text_column or "text", self.id_column)

    def _kind(self, file: TextFile, head: str) -> Kind:
        options = self.options
        if options.format == "text" or not head.strip():
            return "table" if self._has_columns and head.strip() else "text"
        kind = kind_of(file, head)
        if self._has_columns:
            return "json" if is_json(file, head) else "table"
        if self.plain:
            return "json" if kind == "json" else "text"
        if options.token_column is not None or options.tag_column is not None:
            return "tokens"
        if options.format == "csv":
            return "table" if kind != "tokens" and find_header(head, "text") else "tokens"
        return "json" if options.format == "jsonl" and kind != "tokens" else kind

    def _note_doubt(self, file: TextFile, head: str, notes: Notes) -> None:
        told = self.options.format or self.options.token_column or self.options.tag_column
        if not told and may_be_prose(file, head):
            message = "Read as columns, with one token on each line. To tag it as raw text, add"
            notes.add("read-as-columns", f'{message} `format="text"`.', file.path)

    def _tokenized(self, path: Path, notes: Notes) -> Iterator[Document]:
        options = replace(self.options, keep_unannotated=True)
        return read_documents(path, options, notes, labelled=False)


def _cut(texts: Iterable[RawText], file: TextFile, notes: Notes) -> Iterator[RawText]:
    for text in texts:
        for piece in in_pieces(text.id, [text.text], file.path, notes):
            yield piece._replace(row=text.row)
