"""The works that a paragraph cites, which templates/references.bib holds."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import NamedTuple

# An entry of the file follows a comment that gives its authors and year, as running text has them.
_ENTRY = re.compile(r"% (.+)\n(@\w+\{(\w+),\n.*?\n\})", re.DOTALL)
_CITATION = re.compile("\0([a-z0-9,]+)\0")


class Reference(NamedTuple):
    in_text: str
    bibtex: str


@cache
def _references() -> dict[str, Reference]:
    file = resources.files("blindner.report").joinpath("templates/references.bib")
    entries = (_ENTRY.match(block) for block in file.read_text("utf-8").split("\n\n"))
    return {entry[3]: Reference(entry[1], entry[2]) for entry in entries if entry}


def cite(*keys: str) -> str:
    """A mark in running text, for `written` to replace. It begins with a space."""
    return f" \0{','.join(keys)}\0" if keys else ""


def _parts(paragraph: str) -> list[str | list[str]]:
    """Text, and the keys of each citation."""
    parts: list[str | list[str]] = []
    for turn, part in enumerate(_CITATION.split(paragraph)):
        is_citation = turn % 2 and _references().keys() >= set(part.split(","))
        parts.append(part.split(",") if is_citation else part)
    return parts


def author_year(keys: list[str]) -> str:
    return f"({'; '.join(_references()[key].in_text for key in keys)})"


def written(paragraph: str, text: Callable[[str], str], cited: Callable[[list[str]], str]) -> str:
    return "".join(text(p) if isinstance(p, str) else cited(p) for p in _parts(paragraph))


def bibtex(paragraph: str) -> str:
    keys = (key for part in _parts(paragraph) if not isinstance(part, str) for key in part)
    return "\n\n".join(_references()[key].bibtex for key in dict.fromkeys(keys))
