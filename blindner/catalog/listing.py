"""What there is to know about a named corpus before it is downloaded."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

from ..io.reading import read_corpus
from .cache import is_fetched
from .recipes import Size, corpus_names, load_recipe
from .sample import SAMPLE, SAMPLE_CAVEAT, bundled


@dataclass(frozen=True)
class CorpusInfo:
    """`status` is "bundled", "fetched" or "not fetched". `description` has licence and citation."""

    name: str
    size: Size
    status: str
    description: str


def list_corpora() -> list[CorpusInfo]:
    return [corpus_info(name) for name in corpus_names()]


def corpus_info(name: str) -> CorpusInfo:
    if name == SAMPLE:
        size = Size.of(read_corpus(bundled(SAMPLE)).documents)
        lines = [f"{name}: Five unlike domains: PER, ORG, LOC", _wrapped(SAMPLE_CAVEAT, 2)]
        return CorpusInfo(name, size, "bundled", "\n".join([*lines, "  Licence: MIT"]))
    recipe = load_recipe(name)
    lines = [f"{name}: {recipe.summary}"]
    if recipe.caveat:
        lines.append(_wrapped(recipe.caveat, 2))
    for source in recipe.sources:
        lines += [
            _wrapped(source.title + (f", as {source.domain}" if source.domain else ""), 2),
            _wrapped(f"Licence: {source.licence}", 4),
            _wrapped(f"Cite: {source.citation}", 4),
        ]
    status = "fetched" if is_fetched(name) else "not fetched"
    return CorpusInfo(name, recipe.size, status, "\n".join(lines))


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 96 - indent, break_on_hyphens=False), " " * indent)
