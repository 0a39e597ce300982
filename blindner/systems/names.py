"""Phrases that are entities whatever the model thinks."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import TypeAlias

from ..data.document import Document, Sentence
from ..data.notes import Notes, warn_of
from ..data.schemes import OUTSIDE
from ..data.tokenize import TOKENIZERS, has_tokens, tokenizer
from ..errors import BlindnerError, InputError, warn
from ..io.textio import read_lines
from ..io.typemap import look_alike
from ..lexicons.gazetteer import Gazetteer

# In characters. Matching costs the text's length times the longest phrase's, at worst.
LONGEST_PHRASE = 300

_TYPE_HEADERS = ("type", "label", "tag", "entity type", "entity_type", "category")
_PHRASE_HEADERS = ("phrase", "name", "text", "entity", "pattern", "term")

NamesSource: TypeAlias = "Names | Mapping[str, str] | str | os.PathLike[str]"


class Names:
    """Phrases with their types, from a mapping or a file. One object can serve many calls.

    A line of the file has a phrase, a tab and a type. A phrase matches whole tokens, in its case.
    """

    def __init__(self, source: Mapping[str, str] | str | os.PathLike[str]) -> None:
        self.phrases: dict[str, str] = {}
        if isinstance(source, Mapping):
            for phrase, kind in source.items():
                self._add(phrase, kind)
        elif isinstance(source, str | os.PathLike):
            self._read(Path(source))
        else:
            raise BlindnerError('Give `names=` as a file, or a dict such as {"Acme": "ORG"}.')
        self.types = sorted(set(self.phrases.values()))
        # The text may have been cut by any tokenizer, or by its corpus's makers.
        cuts = [tokenizer(name).ranges for name in TOKENIZERS]
        entries = {
            tuple(phrase[a:b] for a, b in cut(phrase)): kind
            for cut in cuts
            for phrase, kind in self.phrases.items()
        }
        self._gazetteer = Gazetteer(list(entries), list(entries.values()))

    def __repr__(self) -> str:
        return f"<Names: {len(self.phrases):,} phrases of {', '.join(self.types)}>"

    def _add(self, phrase: object, kind: object) -> None:
        if not (isinstance(phrase, str) and isinstance(kind, str) and has_tokens(phrase)):
            raise BlindnerError(f"A name is a phrase and its type, not {phrase!r} and {kind!r}.")
        phrase, kind = " ".join(phrase.split()), kind.strip()
        if len(phrase) > LONGEST_PHRASE:
            raise BlindnerError(f"A name is over the limit of {LONGEST_PHRASE} characters.")
        if kind in ("", OUTSIDE):
            raise BlindnerError(f"The name {phrase!r} needs a type other than {OUTSIDE}.")
        if (earlier := self.phrases.setdefault(phrase, kind)) != kind:
            raise BlindnerError(f"{phrase!r} is listed as both {earlier} and {kind}. Keep one.")

    def _read(self, path: Path) -> None:
        rows = list(_rows(path))
        if headers := [at for at, (_, cells) in enumerate(rows[:5]) if _is_header(cells)]:
            above, rows = rows[: headers[0]], rows[headers[0] + 1 :]
            rows[:0] = [row for row in above if len(row[1]) > 1]  # a title has one cell
        if not rows:
            raise InputError("There are no names here. Give a phrase, a tab and a type.", path)
        for line, cells in rows:
            if len(cells) != 2:
                found = " | ".join(cells)[:80]
                problem = f"A line needs a phrase, one tab and a type. This has: {found}"
                raise InputError(problem, path, line)
            try:
                self._add(*cells)
            except BlindnerError as error:
                raise InputError(str(error), path, line) from None

    def warn_of_look_alikes(self, known: Sequence[str]) -> None:
        for kind in self.types:
            if kind not in known and (old := look_alike(kind, known)):
                warn(f"The names have the new type {kind}, and the model has {old}. Is it meant?")

    def find(self, documents: Sequence[Document]) -> list[tuple[int, int, str]]:
        """Every match, longest first, counting tokens through all the documents."""
        found, first = [], 0
        for tokens in chain.from_iterable(map(_stretches, documents)):
            for start, end, kind, same_case in self._gazetteer.matches(tokens):
                if same_case:
                    found.append((first + start, first + end, kind))
            first += len(tokens)
        return sorted(found, key=lambda span: (span[0] - span[1], span))


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that has any. Only in a .csv file can a comma part them."""
    lines = list(read_lines(path, None, notes := Notes()))
    warn_of(notes)
    delimiters = "\t;," if path.suffix.lower() == ".csv" else "\t"
    delimiter = max(delimiters, key=lambda mark: sum(mark in text for _, text in lines))
    for number, text in lines:
        try:
            cells = next(csv.reader([text], delimiter=delimiter, strict=True))
        except csv.Error:
            cells = text.split(delimiter)  # the quotes are part of the name
        if cells := [cell.strip() for cell in cells if cell.strip()]:
            yield number, cells


def _is_header(cells: list[str]) -> bool:
    return cells[0].lower() in _PHRASE_HEADERS and cells[-1].lower() in _TYPE_HEADERS


def _stretches(document: Document) -> Iterator[list[str]]:
    """The tokens of the sentences on each line, since "Yahoo! Japan" looks like two sentences."""
    tokens: list[str] = []
    end = 0
    for sentence in document.sentences:
        if document.text is None or sentence.offsets is None:
            goes_on = False
        else:
            gap, end = document.text[end : sentence.offsets[0][0]], sentence.offsets[-1][1]
            goes_on = not gap.strip(" ")
        if tokens and not goes_on:
            yield tokens
            tokens = []
        tokens += sentence.tokens
    yield tokens


def holding(documents: Sequence[Document], spans: Sequence[tuple[int, int, str]]) -> list[Document]:
    """The documents, with any sentences that one of `spans` crosses made into one."""
    if not spans:
        return list(documents)
    inside = {token for start, end, _ in spans for token in range(start + 1, end)}
    starts = accumulate((len(s.tokens) for d in documents for s in d.sentences), initial=0)
    held = []
    for document in documents:
        groups: list[list[Sentence]] = []
        for sentence in document.sentences:
            if next(starts) not in inside:
                groups.append([])
            groups[-1].append(sentence)
        if len(groups) < len(document.sentences):
            document = replace(document, sentences=tuple(map(_joined, groups)))
        held.append(document)
    return held


def _joined(sentences: list[Sentence]) -> Sentence:
    names = set.intersection(*(set(sentence.columns) for sentence in sentences))
    return Sentence(
        tuple(token for s in sentences for token in s.tokens),
        columns={name: tuple(v for s in sentences for v in s.columns[name]) for name in names},
        offsets=tuple(offset for s in sentences for offset in s.offsets or ()) or None,
    )
