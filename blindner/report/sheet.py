"""Tables and notes in no format. Every string is plain text, which each renderer must escape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from .pictures import Picture


@dataclass(frozen=True)
class Entry:
    """A figure, its significance mark, and an aside such as an error reduction.

    `shade`, from 0 to 1, colours the cell where a format has colour.
    """

    text: str
    mark: str = ""
    aside: str = ""
    best: bool = False
    shade: float = 0.0

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.mark, self.aside)))


#: None is a rule between groups of rows.
Line = Sequence[Entry | str] | None


@dataclass(frozen=True)
class Table:
    """The first `stubs` columns name a row. They and those in `left` hold words, not figures.

    `notes` say how to read the table. One that `wraps` may be cut into several to fit a screen.
    `groups`, if there are any, give each column a heading above its own, which neighbours share.
    `name` is what a user asks for it by.
    """

    title: str
    header: Sequence[str]
    lines: Sequence[Line]
    notes: Sequence[str] = ()
    stubs: int = 1
    left: Sequence[int] = ()
    wraps: bool = False
    groups: Sequence[str] = ()
    name: str = ""

    @property
    def rows(self) -> list[list[Entry] | None]:
        return [
            None if line is None else [Entry(c) if isinstance(c, str) else c for c in line]
            for line in self.lines
        ]

    @property
    def columns(self) -> list[tuple[Entry, ...]]:
        return list(zip(*filter(None, self.rows), strict=True))

    def is_left(self, column: int) -> bool:
        return column < self.stubs or column in self.left

    @property
    def spans(self) -> list[tuple[str, list[int]]]:
        """Each group with its columns. A column that is in none stands alone."""
        groups = self.groups or [""] * len(self.header)
        runs = groupby(range(len(groups)), lambda column: groups[column] or column)
        return [(key if isinstance(key, str) else "", list(run)) for key, run in runs]

    @property
    def flat_header(self) -> list[str]:
        """In one row, where a group is named before its first column."""
        header = list(self.header)
        for group, (first, *_) in self.spans:
            header[first] = f"{group}: {header[first]}" if group else header[first]
        return header

    @property
    def widths(self) -> list[int]:
        """In characters, with the gap after each column."""
        lines = [self.flat_header, *filter(None, self.lines)]
        return [2 + max(len(str(line[i])) for line in lines) for i in range(len(self.header))]

    def pieces(self, width: int) -> Iterator[Table]:
        """Tables of about `width` characters or less, which all repeat the stubs."""
        widths, stubs = self.widths, list(range(self.stubs))
        pieces = [stubs.copy()]
        for _, columns in self.spans[self.stubs :]:
            if pieces[-1] != stubs and sum(widths[i] for i in (*pieces[-1], *columns)) > width:
                pieces.append(stubs.copy())
            pieces[-1] += columns
        for piece in pieces:
            yield replace(
                self,
                header=[self.header[i] for i in piece],
                lines=[line and [line[i] for i in piece] for line in self.lines],
                left=[place for place, i in enumerate(piece) if i in self.left],
                groups=self.groups and [self.groups[i] for i in piece],
            )


@dataclass(frozen=True)
class Sheet:
    """`scores` say which system is better, and `choices` what tuning chose.

    `details` are tables that are drawn only when they are asked for. `not_blind` says why the
    results are not, where that is so.
    """

    title: str
    scores: Sequence[Table]
    choices: Sequence[Table] = ()
    details: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    notes: Sequence[str] = ()
    signature: str = ""
    not_blind: str = ""

    @property
    def tables(self) -> list[Table]:
        return [*self.scores, *self.choices]
