"""A comparison as a forest plot."""

from __future__ import annotations

from ..evaluation import Cell, Row
from ..runs.results import Results
from . import tables
from .pictures import Estimate, ForestPlot, ForestRow, Picture, label
from .setups import SetupView
from .titles import title

# With more intervals than fit one column of a page, the means come first.
_MOST_INTERVALS, _MOST_SYSTEMS = 50, 6


def change_of(cell: Cell) -> Estimate:
    return Estimate(cell.delta or 0.0, cell.interval, cell.mark)


def forest_pictures(results: Results, setup: SetupView) -> list[Picture]:
    """One of every domain, and one of the means alone."""
    comparison = setup.comparison

    def changes(row: Row) -> dict[str, Estimate]:
        return {s: change_of(cell) for s, cell in row.cells.items() if cell.delta is not None}

    def picture(name: str, what: str, rows: list[ForestRow]) -> Picture:
        plot = ForestPlot(f"Change in {what} from {label(comparison.baseline)}", rows)
        name = tables.name_of(name, setup.name if setup.title else "")
        return Picture(name, setup.label(title(results, f"Change in {what}")), plot)

    every = [
        ForestRow(row.name, changes(row), is_mean=row is mean)
        for rows, mean in tables.groups_of(comparison)
        for row in (*rows, mean)
        if row and changes(row)
    ]
    means = [
        ForestRow(system if len(comparison.means) < 2 else f"{system} ({row.name})", {"": change})
        for row in comparison.means
        for system, change in changes(row).items()
    ]
    pictures = [picture("forest", "F1", every)] if every else []
    if means:
        is_crowded = sum(len(row.changes) for row in every) > _MOST_INTERVALS
        is_crowded |= len(comparison.systems) - 1 > _MOST_SYSTEMS
        pictures.insert(0 if is_crowded else 1, picture("means", "mean F1", means))
    return pictures
