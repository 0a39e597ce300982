"""A sheet as Markdown, with GitHub's tables."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable

from .layout import printable
from .sheet import Entry, Sheet, Table

# Inline markup, GitHub's maths, mentions and emoji, and what it would turn into a link.
_INLINE = re.compile(r"[\\`*_|~$@#]|\](?=[(\[:])|\[(?=\^)|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\d*)([-+.)=])")


def sheet_markdown(sheet: Sheet) -> str:
    sections, said = [], set[str]()
    for table in sheet.tables:
        sections += [f"**{escaped(table.title).strip()}**", _table(table)]
        sections += [_paragraph(note) for note in table.notes if note not in said]
        said.update(table.notes)
    sections += map(_paragraph, sheet.notes)
    # The line starts with "blindner", so nothing in it can close the fence.
    sections.append(f"```sh\n{printable(sheet.signature)}\n```")
    return "\n\n".join(sections)


def escaped(text: str) -> str:
    return html.escape(_INLINE.sub(r"\\\g<0>", printable(text)), quote=False)


def _paragraph(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", escaped(text).strip())


def _table(table: Table) -> str:
    rule = (":--" if table.is_left(i) else "--:" for i in range(len(table.header)))
    rows = (map(_entry, row) for row in table.rows if row)
    return "\n".join(map(_row, (map(escaped, table.flat_header), rule, *rows)))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _entry(entry: Entry) -> str:
    text = f"**{escaped(entry.text)}**" if entry.best else escaped(entry.text)
    return " ".join(filter(None, (text, entry.mark, escaped(entry.aside))))
