"""Mentions in the `Entity=` brackets of GUM and CorefUD, reduced to spans that do not overlap."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...data.document import Span
from .blocks import ReadJob

# What a bracket holds in a file without a `# global.Entity` line.
DEFAULT_FIELDS: tuple[str, ...] = ("eid", "etype")

_BRACKET = re.compile(r"\(([^()]+)(\)?)|([^()]+)\)")
_TYPE_FIELDS = ("etype", "entity")
_ID_FIELDS = ("GRP", "eid")


def mention_spans(
    nodes: Sequence[tuple[int, str, bool]], fields: Sequence[str], job: ReadJob
) -> list[Span]:
    """The spans of one sentence. A node is its line, its brackets, and whether it is a word.

    A mention's span runs from its first to its last `minspan` token, or is all of it where there
    is no such field. Of the mentions whose type is kept, the shortest is taken first, then the
    leftmost, then by type, and one whose span overlaps a span already taken is skipped.
    """
    ranked = []
    for start, end, values, line in _mentions(nodes, fields, job):
        kind = next((values[name] for name in _TYPE_FIELDS if values.get(name)), None)
        if kind is None or start == end:
            job.note("empty-mention", "A mention without a type or a word was skipped.", line)
        elif job.keeps(kind):
            core = _core(values.get("minspan", ""), start, end, line, job)
            ranked.append((end - start, start, kind, core, line))
    spans: list[Span] = []
    taken: set[int] = set()
    for _, _, kind, (start, end), line in sorted(ranked, key=lambda mention: mention[:3]):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            spans.append(Span(start, end, kind))
        else:
            job.note("nested-span", "A mention that overlaps a shorter one was skipped.", line)
    return spans


def _mentions(
    nodes: Sequence[tuple[int, str, bool]], fields: Sequence[str], job: ReadJob
) -> Iterator[tuple[int, int, dict[str, str], int]]:
    opened: dict[str, list[tuple[int, dict[str, str], int]]] = {}
    position = 0
    for line, brackets, is_word in nodes:
        if brackets and _BRACKET.sub("", brackets):
            raise job.error(f"Entity={brackets[:40]} is not a run of brackets. Correct it.", line)
        for opening, at_once, closing in _BRACKET.findall(brackets):
            if opening:
                values = dict(zip(fields, opening.split("-"), strict=False))
                closing = next((values[name] for name in _ID_FIELDS if name in values), opening)
                opened.setdefault(closing, []).append((position, values, line))
                if not at_once:
                    continue
            if not opened.get(closing):
                problem = (
                    f"The mention {closing[:40]} closes here but has not opened in its sentence."
                )
                raise job.error(f"{problem} Correct its brackets.", line)
            start, values, first_line = opened[closing].pop()
            yield start, position + is_word, values, first_line
        position += is_word
    for name, unclosed in opened.items():
        if unclosed:
            problem = f"The mention {name[:40]} opens here but does not close in its sentence."
            raise job.error(f"{problem} Correct its brackets.", unclosed[0][2])


def _core(minspan: str, start: int, end: int, line: int, job: ReadJob) -> tuple[int, int]:
    if not minspan:
        return start, end
    listed = minspan.split(",")
    inside = [int(n) for n in listed if re.fullmatch("[0-9]{1,9}", n) and 0 < int(n) <= end - start]
    if len(inside) < len(listed):
        job.note("minspan", "A minspan position outside its mention was ignored.", line)
    return (start + min(inside) - 1, start + max(inside)) if inside else (start, end)
