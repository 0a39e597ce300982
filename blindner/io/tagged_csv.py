"""Tagged documents as CSV: a row for each entity, and one for each text that has none."""

from __future__ import annotations

import codecs
import csv
import json
import tempfile
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, pairwise
from typing import Any, BinaryIO

from ..errors import warn
from .formats.entity_table import COLUMNS, guarded
from .review import fingerprint
from .tagged import Tagged
from .text.rows import Row

# Each row repeats its text, so a longer one is cut into passages. A cell of the input stays
# whole if a spreadsheet can hold it. In characters.
LONGEST_PASSAGE, LONGEST_CELL = 5_000, 32_000

# A column's name, and how many of that name stand before it.
_Column = tuple[str, int]
# A row: the input's cells, and the entity's.
_Cells = tuple[list[Any], list[Any]]


def write_csv(results: Iterable[Tagged], stream: BinaryIO) -> None:
    """Rows wait in a temporary file until the header is known, as inputs' columns may differ."""
    table = _Table()
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        waiting.writelines(json.dumps(row, default=str) + "\n" for row in table.rows(results))
        waiting.seek(0)
        table.write(map(json.loads, waiting), stream)


def write_csv_at_once(results: Iterable[Tagged], stream: BinaryIO) -> None:
    """No row waits, so the first decides the columns."""
    table = _Table()
    rows = table.rows(results)
    table.write(chain(list(islice(rows, 1)), rows), stream)


class _Table:
    """The input's columns, in the order in which they were met, and then the entity's."""

    def __init__(self) -> None:
        self._places: dict[_Column, int] = {}

    def rows(self, results: Iterable[Tagged]) -> Iterator[_Cells]:
        return chain.from_iterable(map(self._rows, results))

    def _rows(self, result: Tagged) -> Iterator[_Cells]:
        cells, text_at = self._cells(result)
        spans = result.spans
        starts = [start for start, _, _ in spans]
        for first, last in pairwise(_cuts(result)):
            cells[text_at] = result.text[first:last]
            inside = slice(bisect_left(starts, first), bisect_left(starts, last))
            moved = [(start - first, end - first, kind) for start, end, kind in spans[inside]]
            mark = fingerprint(moved)
            for entity, (start, end, kind) in zip(result.entities[inside], moved, strict=True):
                yield cells, [entity.text, kind, entity.confidence, start, end, mark]
            if not moved:
                yield cells, ["", "", "", "", "", mark]

    def _cells(self, result: Tagged) -> tuple[list[Any], int]:
        row = result.row or Row(["id", "text"], [result.id, ""], 1)
        given = [*zip(row.names, row.cells, strict=True), *result.extra.items()]
        if not any(name.strip().casefold() == "id" for name in row.names):
            given.append(("id", result.id))
        seen: Counter[str] = Counter()
        places = []
        for name, _ in given:
            places.append(self._places.setdefault((name, seen[name]), len(self._places)))
            seen[name] += 1
        by_place = {place: cell for place, (_, cell) in zip(places, given, strict=True)}
        return [by_place.get(place) for place in range(len(self._places))], places[row.text_at]

    def write(self, rows: Iterable[_Cells], stream: BinaryIO) -> None:
        names = [name for name, _ in self._places] or ["id", "text"]
        taken = {name.strip().casefold() for name in names}
        endings = ("" if number == 1 else f"_{number}" for number in count(1))
        ending = next(e for e in endings if taken.isdisjoint(name + e for name in COLUMNS))
        writer = csv.writer(codecs.getwriter("utf-8")(stream, "replace"))
        writer.writerow(map(_cell, [*names, *(name + ending for name in COLUMNS)]))
        for cells, entity in rows:
            padded = [*cells, *[None] * (len(names) - len(cells))]
            writer.writerow(map(_cell, [*padded[: len(names)], *entity]))
        if late := [name for name, _ in list(self._places)[len(names) :]]:
            warn(f"Left out, as they came after the header was written: {', '.join(late)[:200]}.")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return (
        guarded(value)
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, default=str)
    )


def _cuts(result: Tagged) -> list[int]:
    """Where the passages begin, and the text's end: between sentences, or else before an entity."""
    longest = LONGEST_CELL if result.row else LONGEST_PASSAGE
    sentences = [s.offsets[0][0] for s in result.document.sentences if s.offsets]
    entities = [start for start, _, _ in result.spans]
    cuts = [0]
    while len(result.text) - cuts[-1] > longest:
        for edges in sentences, entities:
            within = bisect_right(edges, cuts[-1] + longest)
            if within and edges[within - 1] > cuts[-1]:
                cuts.append(edges[within - 1])
                break
        else:
            # No entity begins in the stretch, so it is not repeated, however long it is.
            if within == len(entities):
                break
            cuts.append(entities[within])
    return [*cuts, len(result.text)]
