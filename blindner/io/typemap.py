"""Keeping, dropping and renaming entity types."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import replace

from ..data.document import Document, Sentence, Span
from ..data.notes import Notes
from ..errors import InputError
from . import limits
from .options import ReadOptions

_SPELT_OUT = {
    "per": ("pers", "person", "people"),
    "org": ("organization", "organisation"),
    "loc": ("location", "place"),
    "misc": ("miscellaneous",),
}


def types_of(documents: Iterable[Document]) -> set[str]:
    return {span.type for d in documents for sentence in d.sentences for span in sentence.spans}


def mapped_type(old: str, options: ReadOptions, notes: Notes, path: object) -> str | None:
    """What one entity's type becomes. What a preset drops is noted, as nobody named it."""
    new = options.map_type(old)
    if new is None and options.type_preset and old not in options.drop_types:
        message = f"The preset {options.type_preset} drops entities such as those of {old!r}."
        notes.add("preset-dropped", message, path)
    return new


def map_types(document: Document, options: ReadOptions, notes: Notes, path: object) -> Document:
    if not any(options.type_map):
        return document

    def mapped(sentence: Sentence) -> Sentence:
        spans, discarded = renamed(sentence.spans), renamed(sentence.discarded)
        if (spans, discarded) == (sentence.spans, sentence.discarded):
            return sentence
        return replace(sentence, spans=spans, discarded=discarded)

    def renamed(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(
            Span(start, end, new)
            for start, end, old in spans
            if (new := mapped_type(old, options, notes, path)) is not None
        )

    return replace(document, sentences=tuple(map(mapped, document.sentences)))


def note_unused_names(types: set[str], options: ReadOptions, notes: Notes, path: object) -> None:
    """A name that matches none of a corpus's `types` is most likely misspelt."""
    known = types | {options.rename_types.get(name, name) for name in types}
    known.update(filter(None, map(replace(options, drop_types=()).map_type, types)))
    named = {*options.keep_types, *options.drop_types, *options.rename_types}
    if unused := sorted(named - known):
        found = ", ".join(sorted(types)[:30]) or "none"
        message = f"No entity has the type {' or '.join(map(repr, unused))}. Types found: {found}."
        notes.add("unused-type", message, path)


def look_alike(name: str, known: Iterable[str]) -> str | None:
    """The known type, if any, that `name` seems to be another spelling of: PER for Person."""
    plain = _plain(name)
    for other in known:
        theirs = _plain(other)
        if other == name or re.findall(r"\d+", other) != re.findall(r"\d+", name):
            continue
        mistyped = difflib.SequenceMatcher(None, plain, theirs).ratio() >= 0.9
        if mistyped or sorted(plain) == sorted(theirs):
            return other
    return None


def _plain(name: str) -> str:
    letters = re.sub(r"[\W_]", "", name.casefold()) or name
    for short, spellings in _SPELT_OUT.items():
        if letters in spellings or letters.removesuffix("s") in (short, *spellings):
            return short
    return letters


def check_type_count(types: set[str], path: object) -> None:
    if len(types) > limits.MAX_ENTITY_TYPES:
        raise InputError(
            f"There are {len(types):,} entity types, over the limit of {limits.MAX_ENTITY_TYPES}. "
            "Check `tag_column=`, or choose some with `keep_types=`.",
            str(path),
        )
