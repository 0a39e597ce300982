"""The result of comparing systems: plain data, ready to be drawn or stored as JSON."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .paired import Test

Mark = Literal["", "+", "-", "++"]


@dataclass(frozen=True, slots=True)
class Cell:
    """One system in one row. The baseline's cell has only `f1` and `sd`.

    With several seeds `f1` is their mean and `sd` their sample standard deviation. `delta` is F1
    less the baseline's, `interval` its paired 95% interval (None with too few documents), and
    `error_reduction` a percentage. `p_better` and `p_worse` are raw and one-tailed; `p_corrected`
    is the smaller of them after the correction, if one was asked for. Only a mean's cells have the
    sign-flip test over domains.
    """

    f1: float
    sd: float | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None
    error_reduction: float | None = None
    p_better: float | None = None
    p_worse: float | None = None
    p_corrected: float | None = None
    mark: Mark = ""
    sign_flip_p_better: float | None = None
    sign_flip_p_worse: float | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """A domain, or the unweighted mean over `domains`. `test` is the one that was used.

    A system that failed on any of `domains` has no cell. If that is the baseline, the other cells
    have only `f1` and `sd`. So have those of a domain without gold entities, where F1 says nothing
    of a system: a mean has such domains in `left_out`, and not in `domains`.
    """

    name: str
    domains: tuple[str, ...]
    documents: int
    effective_documents: float
    too_few_documents: bool
    test: Test
    cells: dict[str, Cell]
    left_out: tuple[str, ...] = ()

    @property
    def lacks_gold(self) -> bool:
        return bool(self.cells) and not self.effective_documents


@dataclass(frozen=True, slots=True)
class Wins:
    """Of the domains `compared`, those where F1 is above the baseline's, and those marked so."""

    wins: int
    significant: int
    compared: int

    @classmethod
    def among(cls, rows: Iterable[Row], system: str) -> Wins:
        cells = [row.cells[system] for row in rows if system in row.cells]
        deltas = [cell.delta for cell in cells if cell.delta is not None]
        return cls(
            wins=sum(delta > 0 for delta in deltas),
            significant=sum(cell.mark in ("+", "++") for cell in cells),
            compared=len(deltas),
        )


@dataclass(frozen=True, slots=True)
class Comparison:
    """A row for each domain and each mean. `wins` is over all domains, and omits the baseline."""

    systems: tuple[str, ...]
    baseline: str
    resamples: int
    correction: Literal["none", "holm"]
    domains: tuple[Row, ...]
    means: tuple[Row, ...]
    wins: dict[str, Wins]
