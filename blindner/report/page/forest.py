"""Which system is better, and how surely?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from ...evaluation import Cell, Row, Wins
from ...evaluation.significance import ALPHA, holm
from .. import tables
from ..setups import SetupView


@dataclass(frozen=True)
class Difference:
    """One system against the baseline in one row, with Holm's correction whatever the marks use."""

    system: str
    row: Row
    delta: float
    p_corrected: float

    @property
    def cell(self) -> Cell:
        return self.row.cells[self.system]

    @property
    def verdict(self) -> str:
        if self.p_corrected > ALPHA or not self.delta:
            return "unclear"
        return "better" if self.delta > 0 else "worse"

    @property
    def figures(self) -> tuple[str, str]:
        p = "no test" if self.row.too_few_documents else tables.p_text(self.p_corrected)
        return tables.change_text(self.cell), p


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def around(cls, differences: Sequence[Difference]) -> Axis:
        ends = [0, *(end for d in differences for end in (d.delta, *(d.cell.interval or ())))]
        margin = max(0.05 * (max(ends) - min(ends)), 0.1)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10])
        ticks = locator.tick_values(min(ends) - margin, max(ends) + margin)
        return cls([round(float(tick), 6) + 0.0 for tick in ticks])

    def place(self, value: float) -> str:
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"


@dataclass(frozen=True)
class Forest:
    """One mean, or a run's only domain. `family` is the number of tests that were corrected."""

    title: str
    baseline: str
    answer: str
    family: int
    is_too_coarse: bool
    overall: list[Difference]
    by_system: dict[str, list[Difference]]
    axis: Axis
    domain_axis: Axis


def forests(setup: SetupView) -> Iterator[Forest]:
    found = [
        (system, row, cell.delta, min(cell.p_better, cell.p_worse))
        for row in setup.rows
        for system, cell in row.cells.items()
        if cell.delta is not None and cell.p_better is not None and cell.p_worse is not None
    ]
    corrected = holm([p for *_, p in found])
    every = [Difference(*test[:3], p) for test, p in zip(found, corrected, strict=True)]
    baseline = setup.comparison.baseline
    for rows, mean in tables.groups_of(setup.comparison):
        head = mean or rows[0]
        overall = [d for d in every if d.row is head]
        parts = [d for d in every if len(rows) > 1 and any(d.row is row for row in rows)]
        systems = dict.fromkeys(d.system for d in parts)
        yield Forest(
            title=setup.label(head.name),
            baseline=baseline,
            answer=" ".join(_answer(head, rows, overall, setup.comparison.systems, baseline)),
            family=len(every),
            is_too_coarse=len(every) / (setup.comparison.resamples + 1) > ALPHA,
            overall=overall,
            by_system={name: [d for d in parts if d.system == name] for name in systems},
            axis=Axis.around(overall),
            domain_axis=Axis.around(parts),
        )


def _answer(
    head: Row,
    rows: Sequence[Row],
    overall: Sequence[Difference],
    systems: Sequence[str],
    baseline: str,
) -> Iterator[str]:
    top = [name for name in head.cells if tables.leads(head, name)]
    if top:
        what = "mean F1" if len(rows) > 1 else "F1"
        yield f"Highest {what}: {' and '.join(top)}, with {head.cells[top[0]].f1:.2f}."
    elif head.cells:
        [(name, cell)] = head.cells.items()
        yield f"Only {name} has a score, {cell.f1:.2f}, so there is nothing to test."
    if absent := [name for name in systems if name not in head.cells]:
        yield f"Failures leave no score for {', '.join(absent)}."
    if head.too_few_documents and overall:
        yield "There are too few documents to test any difference."
        return

    def named(difference: Difference) -> str:
        wins = Wins.among(rows, difference.system)
        record = f", ahead in {wins.wins} of {wins.compared} domains" if len(rows) > 1 else ""
        return f"{difference.system} ({difference.delta:+.2f}{record})"

    for verdict, words in (
        ("better", "Significantly better than"),
        ("worse", "Significantly worse than"),
        ("unclear", "After correction, not shown to differ from"),
    ):
        if names := [named(d) for d in overall if d.verdict == verdict]:
            yield f"{words} {baseline}: {', '.join(names)}."
