"""Attributes of tokens, as columns beside a token table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Floats, Ints, starts_of
from ..crf.ragged import Ragged
from ..data.table import TokenTable, intern, join_tables, join_vocabularies


@dataclass(frozen=True)
class Categories:
    """One of `values`, or none (-1), for each token; or, with `by_word`, for each word type."""

    values: list[str]
    codes: Ints
    by_word: bool = False

    @classmethod
    def of(cls, values: Iterable[str | None], by_word: bool = False) -> Categories:
        return cls(*intern(values), by_word)

    def token_codes(self, table: TokenTable) -> Ints:
        return self.codes[table.word_ids] if self.by_word else self.codes


@dataclass(frozen=True)
class Bags:
    """Any number of `values` for each token: token i has list rows[i]."""

    values: list[str]
    lists: Ragged
    rows: Ints

    @classmethod
    def of(cls, bags: Iterable[tuple[str, ...]]) -> Bags:
        distinct, rows = intern(bags)
        values, items = intern(chain.from_iterable(distinct))
        return cls(values, Ragged(starts_of(map(len, distinct)), items), rows)

    def joined(self) -> Categories:
        """Each bag as a single value, for use in a conjunction."""
        names = [self.values[item] for item in self.lists.items]
        values, codes = intern("|".join(names[a:b]) or None for a, b in pairwise(self.lists.starts))
        return Categories(values, codes[self.rows])


@dataclass(frozen=True)
class Vectors:
    """Real numbers: token i has values[rows[i]], or none for -1. Without `rows`, there is a row
    of values for each word type."""

    values: Floats
    rows: Ints | None = None

    def token_rows(self, table: TokenTable) -> Ints:
        return table.word_ids if self.rows is None else self.rows


Column: TypeAlias = Categories | Bags | Vectors
Columns: TypeAlias = Mapping[str, Column]


@dataclass(frozen=True)
class AnnotatedText:
    table: TokenTable
    columns: Columns

    @classmethod
    def join(
        cls, tables: Sequence[TokenTable], columns: Sequence[Sequence[Columns]]
    ) -> AnnotatedText:
        """Parts of a text one after another; columns[i] is what each annotator said of part i.

        Everything is numbered afresh, from these parts alone.
        """
        merged = [{name: said[name] for said in part for name in said} for part in columns]
        if len(tables) == 1:
            return cls(tables[0], merged[0])
        table, word_numbers = join_tables(tables)
        # Where each word first appears among the parts' word lists.
        firsts = np.unique(np.concatenate(word_numbers), return_index=True)[1]
        return cls(table, {name: _join([m[name] for m in merged], firsts) for name in merged[0]})


def _join(parts: Sequence[Any], firsts: Any) -> Column:
    if isinstance(parts[0], Vectors):
        stacked = np.concatenate([part.values for part in parts])
        if parts[0].rows is None:
            return Vectors(stacked[firsts])
        return Vectors(stacked, _joined_rows(parts, [len(part.values) for part in parts]))
    values, numbers = join_vocabularies([part.values for part in parts])
    renumbering = list(zip(parts, numbers, strict=True))
    if isinstance(parts[0], Bags):
        lists = Ragged.concatenate([part.lists.renumbered(new) for part, new in renumbering])
        return Bags(values, lists, _joined_rows(parts, [part.lists.size for part in parts]))
    codes = np.concatenate([recode(part.codes, new) for part, new in renumbering])
    return Categories(values, codes[firsts] if parts[0].by_word else codes, parts[0].by_word)


def _joined_rows(parts: Sequence[Any], sizes: Sequence[int]) -> Ints:
    firsts = starts_of(sizes).tolist()
    return np.concatenate([moved(part.rows, n) for part, n in zip(parts, firsts, strict=False)])


def moved(rows: Ints, by: int) -> Ints:
    """rows + by, with -1 left as it is."""
    return np.where(rows < 0, rows, rows + by)


def recode(codes: Ints, numbers: Ints) -> Ints:
    """numbers[codes], with -1 left as it is."""
    return np.append(numbers, np.int32(-1))[codes]
