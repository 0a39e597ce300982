"""Untokenized documents from lines, JSON Lines or Gigaword's SGML."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import regex

from ...data.notes import Notes
from ...errors import InputError
from .. import limits
from ..formats.records import Record
from ..markup import TAG
from ..textio import Line, split_lines
from .rows import Row
from .textfiles import TextFile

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
_DOC = re.compile(r"(</?DOC\b[^<>]*+>)", re.IGNORECASE)
_TEXT = re.compile(r"<TEXT\b[^<>]*+>(.*?)(?:</TEXT>|\Z)", re.IGNORECASE | re.DOTALL)
_PARAGRAPH = re.compile(r"</?P>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s(\w++)\s*+=\s*+["']?([^\s"'>]*+)""")


class RawText(NamedTuple):
    """A document's text, or the piece of it that begins at character `start`."""

    id: str
    text: str
    start: int = 0
    row: Row | None = None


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


def line_texts(file: TextFile, lines: Iterable[Line]) -> Iterator[RawText]:
    """A document for each line."""
    for number, line in lines:
        yield RawText(f"{file.name}:{number}", line)


def record_texts(
    file: TextFile, records: Iterable[tuple[int, Record]], key: str, id_key: str | None
) -> Iterator[RawText]:
    """A document for each record, from its `key`, under its `id_key`, or any `id`."""
    for number, record in records:
        missing = None
        if not isinstance(record.get(key, 0), str | None):
            missing = f"its text as a string under {key!r}"
        elif id_key is not None and isinstance(record.get(id_key, []), list | dict):
            missing = f"its id as a string or a number under {id_key!r}"
        if missing:
            keys = ", ".join(islice(record, 10))[:200]
            raise InputError(f"This record needs {missing}. It has: {keys}.", file.path, number)
        names, given = list(record), record.get(id_key or "id")
        if id_key and not isinstance(given, str | int | float | None):
            given = str(given)  # a date or the like, from Parquet
        row = Row(names, list(record.values()), names.index(key), given if id_key else None)
        if id_key:
            name = "" if given is None else str(given)
        else:
            has_id = isinstance(given, str | int) and given != ""
            name = str(given) if has_id else f"{file.name}:{number}"
        yield RawText(name, record[key] or "", row=row)


def stories(file: TextFile, pieces: Iterable[str], root: Path, notes: Notes) -> Iterator[RawText]:
    """The TEXT of each DOC whose type is story, or that has no type, without its tags."""
    for number, attributes, body in _sgml_documents(file, pieces, notes):
        if (kind := attributes.get("type", "story")).lower() != "story":
            message = f"Documents whose type is not story, such as {kind[:20]!r}, were left out."
            notes.add("not-a-story", message, root)
            continue
        if not (found := _TEXT.findall(body)):
            notes.add("no-text", "This DOC has no TEXT, so it gave no tokens.", file.path, number)
        paragraphs = (part for text in found for part in _PARAGRAPH.split(text))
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
