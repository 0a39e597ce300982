"""From annotated text to the CRF's design. Only the training text decides what has a number."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Longs, positions_in, require, starts_of, within
from ..crf.design import Dense, Design
from ..crf.ragged import Ragged
from ..data.table import TokenTable, look_up, numbered
from .columns import AnnotatedText, Bags, Categories, Vectors, moved, recode
from .keys import KeyIndex, distinct_rows
from .templates import Group, Template

# Every vocabulary opens with the value that an attribute has beyond the sentence's edge.
EDGE, _EDGE_CODE = "\0edge", 0


@dataclass(frozen=True)
class EncodedTemplate:
    """Row i of `keys` is the template's i-th attribute: a value's code for each part, or,
    for a vector, one dimension."""

    group: str
    template: Template
    keys: Ints

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)


@dataclass(frozen=True)
class Encoder:
    vocabularies: dict[str, list[str]]
    templates: tuple[EncodedTemplate, ...]

    def __post_init__(self) -> None:
        for encoded in self.templates:
            parts = encoded.template.parts
            require(encoded.keys.shape[1:] == (len(parts),), "template keys")
            for codes, (name, _) in zip(encoded.keys.T, parts, strict=True):
                size = len(self.vocabularies.get(name, codes))
                require(within(codes, 0, size), "template keys")

    @classmethod
    def fit(cls, text: AnnotatedText, groups: Sequence[Group]) -> Encoder:
        # A template that two groups share belongs to the first.
        owners: dict[Template, str] = {}
        for group in groups:
            for template in group.templates:
                owners.setdefault(template, group.name)
        coder = _Coder(text, None)
        templates = (EncodedTemplate(name, t, coder.keys(t)) for t, name in owners.items())
        used = tuple(template for template in templates if len(template.keys))
        return cls(coder.vocabularies, used)

    @cached_property
    def starts(self) -> Longs:
        """The number of each template's first attribute, and last the count of them all."""
        return starts_of(len(template.keys) for template in self.templates)

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {name: numbered(values) for name, values in self.vocabularies.items()}

    def design(self, text: AnnotatedText) -> Design:
        coder = _Coder(text, self._codes)
        builder = _Builder(text.table, coder.neighbours, int(self.starts[-1]))
        for encoded, first in zip(self.templates, self.starts.tolist(), strict=False):
            template = encoded.template
            name, offset = template.parts[0]
            offsets = [offset + shift for shift in template.shifts]
            column = coder.single(template)
            if isinstance(column, Vectors):
                require(column.values.shape[1] == len(encoded.keys), "vector size")
                builder.add_vectors(column, first, offsets)
            elif isinstance(column, Bags):
                numbers = encoded.index.numbers(coder.codes(name, column)[:, None], first)
                builder.add_bags(column.lists.renumbered(numbers), column.rows, offsets)
            elif coder.by_word(template):
                builder.add_by_word(encoded.index.numbers(coder.rows(template), first), offsets)
            else:
                for shift in template.shifts:
                    builder.tokens.append(encoded.index.numbers(coder.rows(template, shift), first))
        return builder.design()

    def describe(self, attribute: int) -> str:
        which = int(np.searchsorted(self.starts, attribute, side="right")) - 1
        encoded = self.templates[which]
        values = [
            self.vocabularies[name][code] if name in self.vocabularies else f"dimension {code}"
            for (name, _), code in zip(
                encoded.template.parts, encoded.keys[attribute - self.starts[which]], strict=True
            )
        ]
        return f"{encoded.template}={'&'.join(values).replace(EDGE, '<edge>')}"


class _Neighbours:
    def __init__(self, table: TokenTable) -> None:
        lengths = np.diff(table.sentence_starts)
        self._before = positions_in(table.sentence_starts)
        self._after = np.repeat(lengths, lengths) - self._before - 1

    def at(self, values: Ints, offset: int, edge: int) -> Ints:
        """The value of the token `offset` away, or `edge` where the sentence has none."""
        if offset == 0:
            return values
        inside = self._after >= offset if offset > 0 else self._before >= -offset
        return np.where(inside, np.roll(values, -offset), np.int32(edge))


class _Coder:
    """The values that templates take in a text, in the codes of the given vocabularies,
    or of new ones where there are none."""

    def __init__(self, text: AnnotatedText, known: dict[str, dict[str, int]] | None) -> None:
        self._text, self._known = text, known
        self._entries: dict[str, tuple[Ints, bool]] = {}
        self.neighbours = _Neighbours(text.table)
        self.vocabularies: dict[str, list[str]] = {}
        self._growing: dict[str, dict[str, int]] = defaultdict(lambda: {EDGE: _EDGE_CODE})

    def single(self, template: Template) -> Categories | Bags | Vectors | None:
        return self._text.columns[template.parts[0][0]] if len(template.parts) == 1 else None

    def codes(self, name: str, column: Categories | Bags) -> Ints:
        """The code of each of the column's values."""
        if self._known is not None:
            return look_up(column.values, self._known[name])
        codes = self._growing[name]
        found = np.array([codes.setdefault(v, len(codes)) for v in column.values], np.int32)
        self.vocabularies[name] = list(codes)
        return found

    def _entry_codes(self, name: str) -> tuple[Ints, bool]:
        if name not in self._entries:
            column = self._text.columns[name]
            if isinstance(column, Vectors):
                raise ValueError(f"the vector {name} in a conjunction")
            column = column.joined() if isinstance(column, Bags) else column
            self._entries[name] = recode(column.codes, self.codes(name, column)), column.by_word
        return self._entries[name]

    def by_word(self, template: Template) -> bool:
        """Whether the template's value follows from a single word type."""
        offsets = {offset for _, offset in template.parts}
        return len(offsets) == 1 and all(self._entry_codes(name)[1] for name, _ in template.parts)

    def rows(self, template: Template, shift: int = 0) -> Ints:
        """A row for each word type and then the edge, or else a row for each token."""
        by_word, parts = self.by_word(template), []
        for name, offset in template.parts:
            codes, of_words = self._entry_codes(name)
            if by_word:
                parts.append(np.append(codes, np.int32(_EDGE_CODE)))
            else:
                codes = codes[self._text.table.word_ids] if of_words else codes
                parts.append(self.neighbours.at(codes, offset + shift, _EDGE_CODE))
        return np.stack(parts, axis=1)

    def keys(self, template: Template) -> Ints:
        column = self.single(template)
        if isinstance(column, Vectors):
            return np.arange(column.values.shape[1], dtype=np.int32)[:, None]
        if isinstance(column, Bags):
            return self.codes(template.parts[0][0], column)[:, None]
        if not all((self._entry_codes(name)[0] >= 0).any() for name, _ in template.parts):
            return np.empty((0, len(template.parts)), np.int32)
        shifts = (0,) if self.by_word(template) else template.shifts
        return distinct_rows(np.concatenate([self.rows(template, shift) for shift in shifts]))


class _Builder:
    """Collects a design. All that follows from the word at one offset becomes one bundle."""

    def __init__(self, table: TokenTable, neighbours: _Neighbours, attribute_count: int) -> None:
        self._table, self._neighbours, self._attribute_count = table, neighbours, attribute_count
        self.tokens: list[Ints] = []
        self._bundles: list[Ragged] = []
        self._dense: list[Dense] = []
        self._numbers_at: dict[int, list[Ints]] = defaultdict(list)
        self._vectors_at: dict[int, list[tuple[Floats, int]]] = defaultdict(list)

    def add_by_word(self, numbers: Ints, offsets: list[int]) -> None:
        for offset in offsets:
            self._numbers_at[offset].append(numbers)

    def add_vectors(self, column: Vectors, first: int, offsets: list[int]) -> None:
        if column.rows is None and len(offsets) == 1:
            self._vectors_at[offsets[0]].append((column.values, first))
            return
        rows = column.token_rows(self._table)
        bundle = self.add_bags(Ragged.from_columns([], len(column.values)), rows, offsets)
        self._dense.append(Dense(column.values, first, bundle))

    def add_bags(self, lists: Ragged, rows: Ints, offsets: list[int], edge: int = -1) -> int:
        """Add `lists` as bundles, and return the number of the first."""
        bundle = sum(part.size for part in self._bundles)
        self._bundles.append(lists)
        first_row = self._attribute_count + bundle
        beyond = -1 if edge < 0 else edge + first_row
        self.tokens += [self._neighbours.at(moved(rows, first_row), o, beyond) for o in offsets]
        return bundle

    def design(self) -> Design:
        table, words = self._table, len(self._table.words)
        for offset in sorted({*self._numbers_at, *self._vectors_at}):
            lists = Ragged.from_columns(self._numbers_at[offset], words + 1)
            bundle = self.add_bags(lists, table.word_ids, [offset], edge=words)
            self._dense += [Dense(v, first, bundle) for v, first in self._vectors_at[offset]]
        return Design(
            Ragged.from_columns(self.tokens, len(table)),
            Ragged.concatenate(self._bundles),
            self._attribute_count,
            table.sentence_starts,
            tuple(self._dense),
        )
