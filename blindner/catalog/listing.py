"""What there is to know about a named corpus before it is downloaded."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

from ..io.reading import read_corpus
from .cache import is_fetched
from .recipes import Size, corpus_names, load_recipe
from .sample import SAMPLE, SAMPLE_CAVEAT, bundled
from .texts import load_text_recipe, text_names


@dataclass(frozen=True)
class CorpusInfo:
    """`status` is "bundled", "fetched" or "not fetched". `description` has licence and citation."""

    name: str
    size: Size
    status: str
    description: str


def list_corpora() -> list[CorpusInfo]:
    return [corpus_info(name) for name in (*corpus_names(), *text_names())]


def corpus_info(name: str) -> CorpusInfo:
    if name == SAMPLE:
        size = Size.of(read_corpus(bundled(SAMPLE)).documents)
        lines = [f"{name}: Five unlike domains: PER, ORG, LOC", _wrapped(SAMPLE_CAVEAT, 2)]
        return CorpusInfo(name, size, "bundled", "\n".join([*lines, "  Licence: MIT"]))
    status = "fetched" if is_fetched(name) else "not fetched"
    if name in text_names():
        text = load_text_recipe(name)
        size = Size(
            domains=0, documents=text.documents, sentences=0, tokens=text.tokens, entities=0
        )
        lines = [f"{name}: {text.summary}", *_terms(text.title, text.licence, text.citation)]
        return CorpusInfo(name, size, status, "\n".join(lines))
    recipe = load_recipe(name)
    lines = [f"{name}: {recipe.summary}"]
    if recipe.caveat:
        lines.append(_wrapped(recipe.caveat, 2))
    for source in recipe.sources:
        title = source.title + (f", as {source.domain}" if source.domain else "")
        lines += _terms(title, source.licence, source.citation)
    return CorpusInfo(name, recipe.size, status, "\n".join(lines))


def _terms(title: str, licence: str, citation: str) -> list[str]:
    return [
        _wrapped(title, 2),
        _wrapped(f"Licence: {licence}", 4),
        _wrapped(f"Cite: {citation}", 4),
    ]


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 96 - indent, break_on_hyphens=False), " " * indent)
