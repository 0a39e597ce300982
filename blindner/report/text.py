"""A sheet as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

from .layout import printable, text_table
from .sheet import Entry, Sheet, Table

_WIDTH = 100


def sheet_text(sheet: Sheet) -> str:
    sections, said = [], set[str]()
    for table in sheet.tables:
        sections.append(_paragraphs([table.title]))
        sections += map(_aligned, table.pieces(_WIDTH) if table.wraps else [table])
        sections.append(_paragraphs(note for note in table.notes if note not in said))
        said.update(table.notes)
    sections += [_paragraphs(sheet.notes), printable(f"Signature: {sheet.signature}")]
    return "\n\n".join(filter(None, sections))


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n".join(
        textwrap.fill(printable(text), _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for text in texts
    )


def _aligned(table: Table) -> str:
    """Marks and asides get columns of their own, so that the figures line up."""
    columns = table.columns
    marks = [max(len(entry.mark) for entry in column) for column in columns]
    asides = [max(len(entry.aside) for entry in column) for column in columns]

    def padded(entry: Entry, mark: int, aside: int) -> str:
        extras = filter(None, (entry.mark.ljust(mark), entry.aside.rjust(aside)))
        return " ".join([entry.text, *extras])

    rows = [list(map(padded, row, marks, asides)) if row else None for row in table.rows]
    return text_table(table.flat_header, rows, [i for i in range(len(columns)) if table.is_left(i)])
