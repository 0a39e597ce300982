"""Keeping, dropping and renaming entity types."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..data.document import Document, Sentence, Span
from ..data.notes import Notes
from ..errors import InputError
from . import limits
from .options import ReadOptions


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
        spans = [
            Span(start, end, new)
            for start, end, old in sentence.spans
            if (new := mapped_type(old, options, notes, path)) is not None
        ]
        return sentence if tuple(spans) == sentence.spans else replace(sentence, spans=tuple(spans))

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


def check_type_count(types: set[str], path: object) -> None:
    if len(types) > limits.MAX_ENTITY_TYPES:
        raise InputError(
            f"There are {len(types):,} entity types, over the limit of {limits.MAX_ENTITY_TYPES}. "
            "Check `tag_column=`, or choose some with `keep_types=`.",
            str(path),
        )
