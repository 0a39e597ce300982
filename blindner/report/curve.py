"""The sheet of a curve: F1 as labelled target documents are added, or as the sources shrink."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..evaluation import Comparison, Row
from ..runs.results import Results
from . import tables
from .choices import chosen_tables
from .forests import change_of, forest_pictures
from .pictures import CurvePanel, Curves, Estimate, Picture
from .setups import SetupView, setups_of
from .sheet import Entry, Line, Sheet, Table
from .titles import title

_PANELS_ACROSS = 3


def curve_sheet(results: Results, extras: Collection[str]) -> Sheet:
    curve = _Curve(results, sorted(setups_of(results), key=_place))
    points, first = curve.points, curve.points[0].comparison
    by_point = [
        replace(
            tables.f1_table(title(results, f"F1 with {p.title}"), "Target", p, extras),
            name=tables.name_of("f1", f"{_place(p):g}"),
        )
        for p in points
    ]
    return Sheet(
        f"Learning curve on {results.corpus}",
        [
            *map(curve.summary, range(len(first.domains), len(points[0].rows)) or [0]),
            *tables.differences([(_name(p), p.comparison) for p in points], curve.stub),
            *(map(curve.by_domain, results.systems) if first.means else ()),
        ],
        chosen_tables(points),
        details=[*map(curve.changes, results.trends), *by_point],
        pictures=[*curve.pictures(), *(f for p in points for f in forest_pictures(results, p))],
    )


def _place(point: SetupView) -> float:
    return point.shots if point.shots is not None else 100 * (point.fraction or 0)


def _name(point: SetupView) -> str:
    return f"{point.shots:,}" if point.shots is not None else f"{_place(point):g}%"


def _rows(comparison: Comparison) -> list[Row]:
    return tables.rows_of([comparison])


@dataclass(frozen=True)
class _Curve:
    """Every point, and every system's comparison of the points, has the same rows."""

    results: Results
    points: Sequence[SetupView]

    @property
    def by_shots(self) -> bool:
        return self.points[0].shots is not None

    @property
    def stub(self) -> str:
        return "Shots" if self.by_shots else "Sources"

    @cached_property
    def start(self) -> str:
        """The point that the others are tested against, in words."""
        names = {along.baseline for along in self.results.trends.values()}
        point = next((p for p in self.points if p.name in names), self.points[0])
        return point.title.removesuffix(", not blind")

    @cached_property
    def spread(self) -> tables.Spread:
        return tables.Spread.among(row for point in self.points for row in point.rows)

    @property
    def notes(self) -> list[str]:
        along = list(self.results.trends.values())
        tests = tables.significance_note(along, f"the same system with {self.start}")
        return [*tests, *tables.untested(along), *self.spread.notes]

    def change(self, system: str, point: SetupView, row: int) -> Entry:
        along = self.results.trends.get(system)
        return tables.change_entry(_rows(along)[row], point.name) if along else Entry("")

    def f1(self, system: str, point: SetupView, row: int) -> Entry:
        return replace(self.spread.entry(point, point.rows[row], system), mark="")

    def summary(self, row: int) -> Table:
        systems, heading = self.results.systems, self.points[0].rows[row]
        lines: list[Line] = [
            [_name(p), *(entry(s, p, row) for s in systems for entry in (self.f1, self.change))]
            for p in self.points
        ]
        header = [self.stub, *(name for _ in systems for name in ("F1", "Change [95% interval]"))]
        groups = ["", *(system for system in systems for _ in range(2))]
        caption = title(self.results, f"F1 ({heading.name}), and its change from {self.start},")
        return Table(caption, header, lines, self.notes, wraps=True, groups=groups, name="curve")

    def by_domain(self, system: str) -> Table:
        def entry(point: SetupView, row: int) -> Entry:
            mark = self.change(system, point, row).mark
            return replace(self.f1(system, point, row), mark=mark, best=False)

        return self._grid(f"F1 of {system}", tables.name_of("curve", system), entry)

    def changes(self, system: str) -> Table:
        what = f"Change in F1 of {system} from {self.start}, with its paired 95% interval,"
        name = tables.name_of("changes", system)
        return self._grid(what, name, lambda point, row: self.change(system, point, row))

    def _grid(self, what: str, name: str, entry: Callable[[SetupView, int], Entry]) -> Table:
        names = [row.name for row in self.points[0].rows]
        rows = range(len(names))
        lines: list[Line] = [[_name(p), *(entry(p, row) for row in rows)] for p in self.points]
        caption = title(self.results, what)
        return Table(caption, [self.stub, *names], lines, self.notes, wraps=True, name=name)

    def pictures(self) -> Iterator[Picture]:
        first = self.points[0]
        row = first.rows.index(first.headline)
        axis = "Labelled target documents" if self.by_shots else "% of the source documents"
        what = "Mean F1" if first.comparison.means else "F1"
        panels = [self._scores(row, "", what), self._changes(row)]
        if shown := [panel for panel in panels if any(panel.lines.values())]:
            yield Picture("curve", title(self.results, what), Curves(axis, shown))
        if first.comparison.means:
            rows = enumerate(first.comparison.domains)
            panels = [self._scores(i, row.name, "F1") for i, row in rows if not row.lacks_gold]
            curves = Curves(axis, panels, _PANELS_ACROSS)
            yield Picture("curve-by-domain", title(self.results, "F1 of each target"), curves)

    def _scores(self, row: int, heading: str, axis: str) -> CurvePanel:
        cells = {_place(point): point.rows[row].cells for point in self.points}
        lines = {
            system: {x: Estimate(found[system].f1) for x, found in cells.items() if system in found}
            for system in self.results.systems
        }
        return CurvePanel(heading, axis, lines)

    def _changes(self, row: int) -> CurvePanel:
        lines = {}
        for system, along in self.results.trends.items():
            cells = _rows(along)[row].cells
            if along.baseline in cells:
                shown = (point for point in self.points if point.name in cells)
                lines[system] = {_place(point): change_of(cells[point.name]) for point in shown}
        start = self.start.removesuffix(" of the sources")
        return CurvePanel("", f"Change from {start}\n(paired 95% interval)", lines)
