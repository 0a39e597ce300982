"""A document from each row of a CSV or TSV file, with its text exactly as the cell holds it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ...data.notes import Notes
from ...errors import InputError
from .. import limits
from ..textio import split_lines
from .rawtext import RawText
from .textfiles import TextFile


class Header(NamedTuple):
    """Where a table's header is, and how its cells are separated."""

    line: int
    delimiter: str
    names: list[str]


def find_header(head: str, column: str) -> Header | None:
    """The first of the opening lines that names `column`, whatever its case."""
    for number, line in enumerate(islice(io.StringIO(head, newline=""), 20), 1):
        for delimiter in sorted(",\t;|", key=line.count, reverse=True):
            cells = next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter), [])
            names = [cell.strip().strip('"').casefold() for cell in cells]
            if column.strip().casefold() in names:
                return Header(number, delimiter, names)
    return None


def column_texts(
    file: TextFile, head: str, pieces: Iterable[str], column: str, notes: Notes
) -> Iterator[RawText]:
    """A document for each row of a table, under the row's `id` cell if there is one."""
    header = find_header(head, column)
    wanted = column.strip().casefold()
    if header is None or header.names.count(wanted) > 1:
        first = "".join(head.strip().splitlines()[:1])[:200]
        problem = f"Exactly one column must be named {column!r}. The first line is {first!r}."
        raise InputError(f"{problem} Name the text's column with `text_column=`.", file.path)
    if header.line > 1:
        message = "A line above the header was left out."
        notes.add("above-header", message, file.path, 1, header.line - 1)
    for line, row in _rows(file, head, pieces, header):
        if len(row) <= 1 < len(header.names) and not "".join(row).strip():
            continue  # a blank line, not a row of empty cells
        if any(cell.strip() for cell in row[len(header.names) :]):
            raise InputError(
                f"This row has {len(row)} cells and the header {len(header.names)}. "
                f"Put quotes around text that holds {header.delimiter!r}.",
                file.path,
                line,
            )
        cells = dict(zip(header.names, row, strict=False))
        if wanted not in cells and any(row):
            notes.add("short-row", f"This row ends before the column {column!r}.", file.path, line)
        row_id = cells.get("id", "").strip() if wanted != "id" else ""
        yield RawText(row_id or f"{file.name}:{line}", cells.get(wanted, ""))


def _rows(
    file: TextFile, head: str, pieces: Iterable[str], header: Header
) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header, each with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
    lines = (text for _, text in split_lines(pieces, file.path, keep_ends=True))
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
        raise InputError(problem, file.path, line) from None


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
