"""Tables and notes in no format. Every string is plain text, which each renderer must escape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace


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
    """

    title: str
    header: Sequence[str]
    lines: Sequence[Line]
    notes: Sequence[str] = ()
    stubs: int = 1
    left: Sequence[int] = ()
    wraps: bool = False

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

    def pieces(self, width: int) -> Iterator[Table]:
        """Tables of about `width` characters or less, which all repeat the stubs."""
        lines = [self.header, *filter(None, self.lines)]
        widths = [2 + max(len(str(line[i])) for line in lines) for i in range(len(self.header))]
        stubs = list(range(self.stubs))
        groups = [stubs.copy()]
        for column in range(self.stubs, len(widths)):
            if groups[-1] != stubs and sum(widths[i] for i in (*groups[-1], column)) > width:
                groups.append(stubs.copy())
            groups[-1].append(column)
        for group in groups:
            yield replace(
                self,
                header=[self.header[i] for i in group],
                lines=[line and [line[i] for i in group] for line in self.lines],
                left=[place for place, i in enumerate(group) if i in self.left],
            )


@dataclass(frozen=True)
class Sheet:
    """`scores` say which system is better, and `choices` what tuning chose."""

    title: str
    scores: Sequence[Table]
    choices: Sequence[Table]
    notes: Sequence[str]
    signature: str

    @property
    def tables(self) -> list[Table]:
        return [*self.scores, *self.choices]
