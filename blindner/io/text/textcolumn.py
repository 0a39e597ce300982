"""A document from each row of a CSV or TSV file, with its text exactly as the cell holds it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...data.notes import Notes
from ...errors import InputError
from .. import limits
from ..textio import split_lines
from .rawtext import RawText
from .rows import Row
from .textfiles import TextFile


class Header(NamedTuple):
    """Where a table's header is, and how its cells are separated."""

    line: int
    delimiter: str
    names: list[str]

    def places(self, name: str) -> list[int]:
        """The columns of that name, whatever its case; or else, however its words are joined."""
        for spelt in (_folded, _run_together):
            if found := [at for at, given in enumerate(self.names) if spelt(given) == spelt(name)]:
                return found
        return []


def _folded(name: str) -> str:
    return name.strip().strip('"').casefold()


def _run_together(name: str) -> str:
    return re.sub(r"[\s_-]", "", _folded(name))


def find_header(head: str, column: str) -> Header | None:
    """The first of the opening lines that names `column`, whatever its case."""
    for number, line in enumerate(islice(io.StringIO(head, newline=""), 20), 1):
        for delimiter in sorted(",\t;|", key=line.count, reverse=True):
            names = next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter), [])
            if (header := Header(number, delimiter, names)).places(column):
                return header
    return None


def column_texts(
    file: TextFile,
    head: str,
    pieces: Iterable[str],
    column: str,
    id_column: str | None,
    notes: Notes,
) -> Iterator[RawText]:
    """A document for each row of a table, under its `id_column`, or any `id` cell."""
    header = find_header(head, column)
    if header is None or len(header.places(column)) > 1:
        first = "".join(head.strip().splitlines()[:1])[:200]
        problem = f"Exactly one column must be named {column!r}. The first line is {first!r}."
        raise InputError(f"{problem} Name the text's column with `text_column=`.", file.path)
    [text_at], id_places = header.places(column), header.places(id_column or "id")
    if id_column is not None and len(id_places) != 1:
        names = ", ".join(header.names)[:200]
        problem = f"Exactly one column must be named {id_column!r}. The columns are: {names}."
        raise InputError(f"{problem} Name the ids' column with `id_column=`.", file.path)
    for line, cells in table_rows(file.path, head, pieces, header, notes):
        if len(cells) <= text_at and any(cells):
            notes.add("short-row", f"This row ends before the column {column!r}.", file.path, line)
        cells += [""] * (len(header.names) - len(cells))
        given = cells[id_places[-1]] if id_places else ""
        if id_column is not None:
            yield RawText(given, cells[text_at], row=Row(header.names, cells, text_at, given))
        else:
            name = (given.strip() if id_places != [text_at] else "") or f"{file.name}:{line}"
            yield RawText(name, cells[text_at], row=Row(header.names, cells, text_at))


def table_rows(
    path: Path, head: str, pieces: Iterable[str], header: Header, notes: Notes
) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header, none wider than it, each with the line on which it starts."""
    if header.line > 1:
        notes.add("above-header", "A line above the header was left out.", path, 1, header.line - 1)
    width = len(header.names)
    for line, row in _rows(path, head, pieces, header):
        if len(row) <= 1 < width and not "".join(row).strip():
            continue  # a blank line, not a row of empty cells
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"This row has {len(row)} cells and the header {width}. "
                f"Put quotes around text that holds {header.delimiter!r}.",
                path,
                line,
            )
        yield line, row[:width]


def _rows(
    path: Path, head: str, pieces: Iterable[str], header: Header
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
    lines = (text for _, text in split_lines(pieces, path, keep_ends=True))
    rows = csv.reader(
        islice(lines, header.line, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if _quotes_nothing(head, header) else csv.QUOTE_MINIMAL,
        strict=True,
    )
    line = header.line + 1
    try:
        for row in rows:
            yield line, row
            line = header.line + rows.line_num + 1
    except csv.Error as error:
        problem = f"This row is not valid CSV ({error}). Close its quotes, and double those inside."
        raise InputError(problem, path, line) from None


def _quotes_nothing(head: str, header: Header) -> bool:
    """Tab-separated files often do not, which shows in a cell such as: "Yes," she said."""
    if header.delimiter != "\t":
        return False
    rows = islice(io.StringIO(head, newline=""), header.line, None)
    try:
        list(csv.reader(rows, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False
