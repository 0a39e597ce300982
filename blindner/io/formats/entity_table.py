"""The CSV that `tag` writes, after a person has corrected it: a row for each entity."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...data.document import Document
from ...data.notes import Notes
from ...data.schemes import OUTSIDE
from ...data.sentences import Range
from ...errors import InputError
from ..offsets import occurrences
from ..review import fingerprint, note_unreviewed
from ..standoff import document_from_text
from ..text.textcolumn import Header, find_header, table_rows
from ..text.textfiles import TextFile
from .blocks import ReadJob
from .spanjson import placed_spans
from .spanlayouts import GivenSpan

# Where the input has a column of one of these names, all of them end in _2, _3 and so on.
COLUMNS = ("entity", "entity_type", "confidence", "start_char", "end_char", "as_tagged")

# Apostrophes that were there already count too, so that taking one off undoes `guarded`.
_FORMULA = re.compile(r"'*+\s*+[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]\d++(?:[.,]\d++)?(?:[eE][+-]?\d++)?")
_OFFSET = re.compile(r"(\d{1,12})(?:[.,]0+)?")


def guarded(cell: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell


class _Mention(NamedTuple):
    line: int
    words: str
    type: str
    start: int | None
    end: int | None


@dataclass
class _Text:
    line: int
    text: str
    mentions: list[_Mention] = field(default_factory=list)
    as_tagged: str = ""


def recognises(path: Path, encoding: str | None = None) -> bool:
    try:
        return (
            not path.is_dir() and _layout(TextFile.at(path).open(encoding, Notes())[0]) is not None
        )
    except InputError:
        return False


def _layout(head: str) -> tuple[Header, dict[str, int]] | None:
    """The header, and the places of those of COLUMNS that it has."""
    endings = re.findall(r"(?i)\bentity[ _-]?type([ _]\d{1,3})?\b", head)[:20]
    for ending in sorted(set(endings), key=lambda ending: -int(ending[1:] or 0)):
        if header := find_header(head, f"entity_type{ending}"):
            found = {name: header.places(name + ending) for name in COLUMNS}
            if found["entity"] and (found["start_char"] or found["as_tagged"]):
                return header, {name: places[-1] for name, places in found.items() if places}
    return None


def read(job: ReadJob) -> Iterator[Document]:
    head, pieces = TextFile.at(job.path).open(job.options.encoding, job.notes)
    if (layout := _layout(head)) is None:
        raise job.error("The header needs the columns entity, entity_type and start_char.")
    header, places = layout
    width, rows = len(header.names), []
    held: dict[str, str] = {}
    for line, row in table_rows(job.path, head, pieces, header, job.notes):
        if any(cell.strip() for cell in row):
            # Many rows repeat one text, which is held once.
            cells = [held.setdefault(cell, cell) for cell in map(_unguarded, row)]
            rows.append((line, cells + [""] * (width - len(cells))))
    if not rows:
        return
    text_at = _text_column(header, places, [cells for _, cells in rows], job)
    texts, unchanged = _grouped(rows, header, places, text_at, job), 0
    for (name, _), given in texts.items():
        spans = _spans(given.text, given.mentions, job) if job.labelled else []
        unchanged += given.as_tagged == fingerprint(spans)
        kept = [span for span in spans if job.keeps(span[2])]
        yield document_from_text(
            given.text, kept, job.options, job.notes, job.path, line=given.line, id=name
        )
    if job.labelled:
        note_unreviewed(job, unchanged, len(texts))


def _text_column(
    header: Header, places: dict[str, int], rows: Sequence[list[str]], job: ReadJob
) -> int:
    """It kept the input's name, so it is known by holding the entities where the offsets say."""
    others = [at for at in range(len(header.names)) if at not in places.values()]
    if job.options.token_column is not None:
        others = header.places(str(job.options.token_column))
    if not others:
        raise job.error("No column holds the text. Name it with `token_column=`.", header.line)
    mentions = [_mention(0, cells, places, job=None) for cells in rows]

    def evidence(at: int) -> tuple[int, int, bool, int]:
        pairs = [(m, cells[at]) for m, cells in zip(mentions, rows, strict=True) if m.words]
        return (
            sum(cell.startswith(m.words, m.start) for m, cell in pairs if m.start is not None),
            sum(m.words in cell for m, cell in pairs),
            at in header.places("text"),
            sum(len(cells[at]) for cells in rows),
        )

    return max(others, key=evidence)


def _grouped(
    rows: Sequence[tuple[int, list[str]]],
    header: Header,
    places: dict[str, int],
    text_at: int,
    job: ReadJob,
) -> dict[tuple[str, str], _Text]:
    """By id and text, so the rows may be sorted. One with only an entity belongs to that above."""
    id_at = next((at for at in header.places("id") if at != text_at), None)
    texts: dict[tuple[str, str], _Text] = {}
    key = None
    for line, cells in rows:
        name, text = "" if id_at is None else cells[id_at], cells[text_at]
        mention = _mention(line, cells, places, job)
        is_entity = mention.type not in ("", OUTSIDE)
        if not text.strip() and not is_entity:
            continue
        words = " ".join(text.split())
        if key is None or name not in ("", key[0]) or (words and words != key[1]):
            if not words:
                raise job.error("This row has an entity but no text. Copy the text in.", line)
            key = name, words
        given = texts.setdefault(key, _Text(line, text))
        if "as_tagged" in places:
            given.as_tagged = given.as_tagged or cells[places["as_tagged"]].strip()
        if is_entity:
            given.mentions.append(mention)
        elif mention.words and not mention.type:
            job.note("no-type", f"{mention.words[:60]!r} has no type, so it is no entity.", line)
    return texts


def _mention(line: int, cells: list[str], places: dict[str, int], job: ReadJob | None) -> _Mention:
    def offset(name: str) -> int | None:
        cell = cells[places[name]].strip() if name in places else ""
        if number := _OFFSET.fullmatch(cell):
            return int(number[1])
        if cell and job:
            raise job.error(f"{name} is {cell[:20]!r}. Give a whole number, or nothing.", line)
        return None

    words, kind = cells[places["entity"]].strip(), cells[places["entity_type"]].strip()
    return _Mention(line, words, kind, offset("start_char"), offset("end_char"))


def _spans(text: str, mentions: Sequence[_Mention], job: ReadJob) -> list[tuple[int, int, str]]:
    """People edit the words and leave the offsets, so where the two disagree the words count."""
    given = []
    for line, words, kind, start, end in mentions:
        if not words:
            problem = "This row has a type but no entity. Give its words, or clear the type."
            raise job.error(problem, line)
        if start is not None and end is not None and text[start:end].split() == words.split():
            place: Range | None = start, end
        elif not (found := occurrences(words, text)):
            raise job.error(f"{words[:60]!r} is not in this row's text. Copy it exactly.", line)
        elif start is None:
            place = None
        else:
            _, place = min((abs(other[0] - start), other) for other in found)
            message = f"The offsets do not hold {words[:60]!r}, so the nearest such words count."
            job.note("moved-span", message, line)
        given.append(GivenSpan(place, kind, words))
    return sorted(set(placed_spans(given, text, mentions[0].line, job))) if given else []
