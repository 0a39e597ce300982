"""Untokenized documents from lines, JSON Lines, a table's column or Gigaword's SGML."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import regex

from ..errors import InputError
from . import limits
from .markup import TAG
from .notes import Notes
from .textfiles import TextFile
from .textio import split_lines

# In characters. A longer text is cut into pieces, which keeps memory bounded.
LONGEST_PIECE = 200_000

_BREAKS = tuple(
    regex.compile(pattern, regex.REVERSE)
    for pattern in (
        r"\n[ \t\r]*+\n|\r\r",
        r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']?[ \t]*+\r?\n",
        r"\w{5}\p{Sentence_Terminal}\s|[。！？]",
        r"\s",
    )
)
_AFTER_LINE = re.compile(r"(?<=\n)|(?<=\r)(?=[^\n])")
_DOC = re.compile(r"(</?DOC\b[^<>]*+>)", re.IGNORECASE)
_TEXT = re.compile(r"<TEXT\b[^<>]*+>(.*?)(?:</TEXT>|\Z)", re.IGNORECASE | re.DOTALL)
_PARAGRAPH = re.compile(r"</?P>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s(\w++)\s*+=\s*+["']?([^\s"'>]*+)""")


class RawText(NamedTuple):
    """A document's text, or the piece of it that begins at character `start`."""

    id: str
    text: str
    start: int = 0


def in_pieces(id: str, parts: Iterable[str], path: Path, notes: Notes) -> Iterator[RawText]:
    """One text, cut if it is long: at a paragraph's end, else a sentence's, else a space."""
    rest, start = "", 0
    for part in parts:
        text, at = rest + part, 0
        while len(text) - at > LONGEST_PIECE:
            window = at + LONGEST_PIECE // 2, at + LONGEST_PIECE
            found = (pattern.search(text, *window) for pattern in _BREAKS)
            cut = next((match.end() for match in found if match), window[1])
            if start == 0:
                message = f"A text of over {LONGEST_PIECE:,} characters was cut into pieces."
                notes.add("long-text", message, path)
            yield RawText(id, text[at:cut], start)
            start, at = start + cut - at, cut
        rest = text[at:]
    yield RawText(id, rest, start)


def line_texts(file: TextFile, pieces: Iterable[str]) -> Iterator[RawText]:
    """A document for each line."""
    for number, line in split_lines(pieces, file.path):
        yield RawText(f"{file.name}:{number}", line)


def json_texts(file: TextFile, pieces: Iterable[str], key: str = "text") -> Iterator[RawText]:
    """A document for each line, from the record's `key`, under its own id if it has one."""
    for number, line in split_lines(pieces, file.path):
        try:
            record = json.loads(line, strict=False) if line.strip() else {key: ""}
        except (ValueError, RecursionError):
            problem = "This is not JSON. Put one whole record on each line."
            raise InputError(problem, file.path, number) from None
        if not isinstance(record, dict) or not isinstance(record.get(key, 0), str | None):
            keys = ", ".join(islice(record, 10))[:200] if isinstance(record, dict) else ""
            problem = f"This record needs its text as a string under {key!r}. It has: {keys}."
            raise InputError(problem, file.path, number)
        own = record.get("id")
        has_id = isinstance(own, str | int) and own != ""
        yield RawText(str(own) if has_id else f"{file.name}:{number}", record[key] or "")


class Header(NamedTuple):
    """Where a table's header is, and how its cells are separated."""

    line: int
    delimiter: str
    names: list[str]


def find_header(head: str, column: str) -> Header | None:
    """The first of the opening lines that names `column`, whatever its case."""
    for number, line in enumerate(_AFTER_LINE.split(head)[:20], 1):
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
        raise InputError(f"{problem} Name the text's column with --text-column.", file.path)
    if header.line > 1:
        message = "A line above the header was left out."
        notes.add("above-header", message, file.path, 1, header.line - 1)
    for line, row in _rows(file, head, pieces, header):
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
        own = cells.get("id", "").strip() if wanted != "id" else ""
        yield RawText(own or f"{file.name}:{line}", cells.get(wanted, ""))


def _rows(
    file: TextFile, head: str, pieces: Iterable[str], header: Header
) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header, each with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
    # Tab-separated files often quote nothing, which shows in a cell like: "Yes," she said.
    bare = header.delimiter == "\t" and re.search(r'(?m)(?:^|\t)"[^"\t\n]*+"[^"\t\r\n]', head)
    rows = csv.reader(
        islice(_lines_with_endings(pieces, file.path), header.line, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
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


def _lines_with_endings(pieces: Iterable[str], path: Path) -> Iterator[str]:
    rest: list[str] = []
    size = 0
    for piece in pieces:
        # The last character is looked at again, since a CR ends a line unless LF follows.
        last = rest.pop() if rest else ""
        rest.append(last[:-1])
        *lines, tail = _AFTER_LINE.split(last[-1:] + piece)
        if lines:
            yield from chain(["".join(rest) + lines[0]], lines[1:])
            rest, size = [], 0
        rest.append(tail)
        if (size := size + len(tail)) > limits.MAX_LINE_LENGTH:
            problem = f"A line is over the limit of {limits.MAX_LINE_LENGTH:,} characters."
            raise InputError(problem, path)
    if any(rest):
        yield "".join(rest)


def stories(file: TextFile, pieces: Iterable[str], root: Path, notes: Notes) -> Iterator[RawText]:
    """The TEXT of each DOC whose type is story, or that has no type, without its tags."""
    for number, attributes, body in _sgml_documents(file, pieces, notes):
        if (kind := attributes.get("type", "story")).lower() != "story":
            message = f"Documents whose type is not story, such as {kind[:20]!r}, were left out."
            notes.add("not-a-story", message, root)
            continue
        paragraphs = (part for text in _TEXT.findall(body) for part in _PARAGRAPH.split(text))
        texts = (" ".join(TAG.sub(" ", part).split()) for part in paragraphs)
        name = attributes.get("id") or f"{file.name}:{number}"
        yield RawText(name, "\n\n".join(filter(None, texts)))


def _sgml_documents(
    file: TextFile, pieces: Iterable[str], notes: Notes
) -> Iterator[tuple[int, dict[str, str], str]]:
    opened, size = 0, 0
    attributes: dict[str, str] = {}
    body: list[str] = []
    for number, line in split_lines(pieces, file.path):
        for index, part in enumerate(_DOC.split(line) if "<" in line else [line]):
            if index % 2 == 0:
                if opened:
                    body.append(part)
                    size += len(part) + 1
                continue
            if opened:
                yield opened, attributes, "\n".join(body)
            opened, size, body = 0 if part[1] == "/" else number, 0, []
            attributes = {key.lower(): value for key, value in _ATTRIBUTE.findall(part)}
        if size > limits.MAX_LINE_LENGTH:
            problem = f"This DOC is over {limits.MAX_LINE_LENGTH:,} characters. Close it."
            raise InputError(problem, file.path, opened)
    if opened:
        notes.add("unclosed-document", "This DOC has no end: is it cut short?", file.path, opened)
        yield opened, attributes, "\n".join(body)
