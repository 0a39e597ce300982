"""The sheet of a matrix: every source against every target."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ..evaluation import Row
from ..runs.results import Results
from . import tables
from .choices import chosen_tables
from .forests import forest_pictures
from .pictures import Estimate, HeatMap, Picture
from .setups import SetupView, setups_of
from .sheet import Entry, Line, Sheet, Table
from .titles import title

_MEANS_NOTE = "A source is not scored on itself, so the means are of different targets."
_WHAT = "from each source alone"


def matrix_sheet(results: Results, extras: Collection[str]) -> Sheet:
    setups = setups_of(results)
    comparisons = [setup.comparison for setup in setups]
    tests = [*tables.marks_note(comparisons), *tables.untested(comparisons)]

    def scores(system: str) -> Table:
        spread = tables.Spread.among(tables.rows_of(comparisons), only=system)

        def entry(setup: SetupView, row: Row) -> Entry:
            shade = row.cells[system].f1 / 100 if system in row.cells else 0
            return replace(spread.entry(setup, row, system), best=False, shade=shade)

        caption = title(results, f"F1 of {system} {_WHAT}")
        notes = spread.notes if system == results.baseline else [*tests, *spread.notes]
        return _grid(caption, tables.name_of("matrix", system), setups, entry, notes)

    def changes(system: str) -> Table:
        what = f"Change in F1 of {system} from {results.baseline}, with its paired 95% interval,"
        name, caption = tables.name_of("changes", system), title(results, what)
        return _grid(caption, name, setups, lambda _, row: tables.change_entry(row, system), tests)

    others = [system for system in results.systems if system != results.baseline]
    by_source = [
        replace(
            tables.f1_table(title(results, f"F1 {s.title}"), "Target", s, extras),
            name=tables.name_of("f1", s.source or ""),
        )
        for s in setups
    ]
    maps = [_heat_map(results, setups, results.systems, "")]
    maps += [_heat_map(results, setups, [s], s) for s in results.systems if others]
    return Sheet(
        f"Every source against every target on {results.corpus}",
        [*map(scores, results.systems), *map(changes, others)],
        chosen_tables(setups),
        details=[
            *tables.differences([(s.source or "", s.comparison) for s in setups], "Source"),
            *by_source,
        ],
        pictures=[*filter(None, maps), *(p for s in setups for p in forest_pictures(results, s))],
    )


def _targets(setups: Sequence[SetupView]) -> list[str]:
    """In the order of the sources, so that the cells without a score form the diagonal."""
    names = dict.fromkeys(row.name for setup in setups for row in setup.comparison.domains)
    sources = [setup.source for setup in setups if setup.source and setup.source in names]
    return list(dict.fromkeys([*sources, *names]))


def _grid(
    caption: str,
    name: str,
    setups: Sequence[SetupView],
    entry: Callable[[SetupView, Row], Entry],
    notes: Sequence[str],
) -> Table:
    targets = _targets(setups)
    means = list(dict.fromkeys(row.name for setup in setups for row in setup.comparison.means))
    lines: list[Line] = []
    for setup in setups:
        line: list[Entry | str] = [setup.source or ""]
        for columns, rows in ((targets, setup.comparison.domains), (means, setup.comparison.means)):
            entries = {row.name: entry(setup, row) for row in rows}
            line += [entries.get(column, "") for column in columns]
        lines.append(line)
    notes = [*notes, _MEANS_NOTE] if means and {s.source for s in setups} & {*targets} else notes
    return Table(caption, ["Source", *targets, *means], lines, notes, wraps=True, name=name)


def _heat_map(
    results: Results, setups: Sequence[SetupView], systems: Sequence[str], name: str
) -> Picture | None:
    panels: dict[str, dict[tuple[str, str], Estimate]] = {}
    for system in systems:
        for setup in setups:
            for row in setup.comparison.domains:
                if (cell := row.cells.get(system)) and not row.lacks_gold:
                    cells = panels.setdefault(system, {})
                    cells[setup.source or "", row.name] = Estimate(cell.f1, mark=cell.mark[:1])
    heat = HeatMap([s.source or "" for s in setups], _targets(setups), panels, results.baseline)
    caption = title(results, f"F1 {_WHAT}")
    return Picture(tables.name_of("matrix", name), caption, heat) if panels else None
