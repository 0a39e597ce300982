"""The tables of one comparison, which every kind of run has."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..evaluation import Cell, Comparison, Row, Wins
from ..evaluation.significance import TIE
from .setups import SetupView
from .sheet import Entry, Line, Table

FAILED, NOT_RUN, INCOMPLETE, NO_GOLD = "failed", "not run", "incomplete", "no gold"

_TESTS = {
    "bootstrap": "bootstrap",
    "t-test": "t-test on the bootstrap's standard error",
    "randomisation": "randomisation",
}


def name_of(*words: str) -> str:
    """A table's or figure's name, which is easy to type."""
    return re.sub(r"[^\w.]+", "-", " ".join(words)).strip("-")


def others_of(comparison: Comparison) -> list[str]:
    return [name for name in comparison.systems if name != comparison.baseline]


def rows_of(comparisons: Iterable[Comparison]) -> list[Row]:
    return [row for comparison in comparisons for row in (*comparison.domains, *comparison.means)]


def groups_of(comparison: Comparison) -> Iterator[tuple[list[Row], Row | None]]:
    """Each mean with its domains, or the domains alone."""
    for mean in comparison.means:
        members = (*mean.domains, *mean.left_out)
        yield [row for row in comparison.domains if row.name in members], mean
    if not comparison.means:
        yield list(comparison.domains), None


@dataclass(frozen=True)
class Spread:
    """How the systems of some rows vary with the seed. One that never does shows no ± 0.00."""

    seeded: Sequence[str]
    varying: Collection[str]

    @classmethod
    def among(cls, rows: Iterable[Row], only: str | None = None) -> Spread:
        cells = (cell for row in rows for cell in row.cells.items() if only in (None, cell[0]))
        sds = [(system, cell.sd) for system, cell in cells if cell.sd is not None]
        return cls(list(dict.fromkeys(s for s, _ in sds)), {s for s, sd in sds if sd > TIE})

    def text(self, row: Row, system: str) -> str:
        cell = row.cells[system]
        return f"{cell.f1:.2f} ± {cell.sd:.2f}" if system in self.varying else f"{cell.f1:.2f}"

    def entry(self, setup: SetupView, row: Row, system: str) -> Entry:
        """F1 with its mark, or why there is none."""
        if system not in row.cells or row.lacks_gold:
            return Entry(hole(setup, row, system))
        return Entry(self.text(row, system), row.cells[system].mark, best=leads(row, system))

    @property
    def notes(self) -> list[str]:
        notes = ["± is the standard deviation over seeds."] if self.varying else []
        if steady := [system for system in self.seeded if system not in self.varying]:
            notes.append(f"Every seed gives the same scores for {', '.join(steady)}.")
        return [" ".join(notes)] if notes else []


def change_text(cell: Cell) -> str:
    interval = "no interval" if cell.interval is None else "{:+.1f}, {:+.1f}".format(*cell.interval)
    return f"{cell.delta:+.2f} [{interval}]"


def change_entry(row: Row, system: str) -> Entry:
    """The change from the baseline, with its interval and mark."""
    if (cell := row.cells.get(system)) is None or cell.delta is None:
        return Entry("")
    return Entry(change_text(cell), cell.mark[:1])


def p_text(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if value >= 0.00005 else "<0.0001"


def is_best(figure: float, among: Iterable[float]) -> bool:
    """Figures that are printed alike share the first place."""
    rivals = [round(rival, 2) for rival in among]
    return len(rivals) > 1 and round(figure, 2) == max(rivals)


def leads(row: Row, system: str) -> bool:
    return is_best(row.cells[system].f1, (cell.f1 for cell in row.cells.values()))


def hole(setup: SetupView, row: Row, system: str) -> str:
    if row.lacks_gold:
        return NO_GOLD
    if len(row.domains) > 1:
        return INCOMPLETE
    return FAILED if (system, row.domains[0]) in setup.failed else NOT_RUN


def f1_table(
    title: str, stub: str, setup: SetupView, extras: Collection[str], micro: Line = None
) -> Table:
    """A line for each domain, mean and count of wins. `micro` is one more, above the mean."""
    comparison, spread = setup.comparison, Spread.among(setup.rows)
    systems, others = comparison.systems, others_of(comparison)
    has_tests = bool(others) and "test" in extras

    def entry(row: Row, system: str) -> Entry:
        f1 = spread.entry(setup, row, system)
        share = row.cells[system].error_reduction if system in row.cells else None
        if share is None or "reduction" not in extras:
            return f1
        # Named, and with the error's own sign, so that nobody takes it for a gain in F1.
        return replace(f1, aside=f"(error {0 - share:+.1f}%)")

    def line(cells: Sequence[Entry | str], test: str = "") -> Line:
        return [*cells, test] if has_tests else cells

    def f1s(row: Row) -> Line:
        test = "too few documents" if row.too_few_documents else row.test
        return line([row.name, *(entry(row, s) for s in systems)], test if is_tested(row) else "")

    lines: list[Line] = []
    for rows, mean in groups_of(comparison):
        lines += [None, *map(f1s, rows)]
        if mean:
            lines += [None, line(micro), f1s(mean)] if micro else [None, f1s(mean)]
        if mean and others and "wins" in extras:
            wins = {system: Wins.among(rows, system) for system in others}
            for name, field in (("wins", "wins"), ("significant wins", "significant")):
                counts = {s: f"{getattr(won, field)} of {won.compared}" for s, won in wins.items()}
                lines.append(line([name, *(counts.get(system, "") for system in systems)]))
    notes = [*marks_note([comparison]), *spread.notes]
    notes += [] if has_tests else untested([comparison])
    if others and "reduction" in extras:
        notes.append(f"In brackets: the error, 100 less F1, relative to {comparison.baseline}'s.")
    header = [stub, *systems, "Test"] if has_tests else [stub, *systems]
    return Table(title, header, lines[1:], notes, left=[len(systems) + 1], name="f1")


def is_tested(row: Row) -> bool:
    return any(cell.delta is not None for cell in row.cells.values())


def tests_used(comparisons: Sequence[Comparison]) -> str:
    return " or ".join(dict.fromkeys(_TESTS[r.test] for r in rows_of(comparisons) if is_tested(r)))


def significance_note(comparisons: Sequence[Comparison], rival: str = "") -> list[str]:
    """`rival` is what to call the baseline, if not by its name."""
    if not (tests := tests_used(comparisons)):
        return []
    first = comparisons[0]
    holm = ", after Holm's correction" if first.correction == "holm" else ""
    return [
        f"+ and -: better or worse than {rival or first.baseline} by a paired one-tailed {tests} "
        f"over documents, at 95%{holm}, with {first.resamples:,} resamples."
        + ("" if holm else " Equal systems get one of these marks 10% of the time.")
    ]


def marks_note(comparisons: Sequence[Comparison]) -> list[str]:
    notes = significance_note(comparisons)
    has_third = len(comparisons[0].systems) > 2
    return [*notes, "++: also better than the runner-up."] if notes and has_third else notes


def untested(comparisons: Sequence[Comparison]) -> list[str]:
    rows = (row for row in rows_of(comparisons) if row.too_few_documents and is_tested(row))
    names = ", ".join(dict.fromkeys(row.name for row in rows))
    return [f"Too few documents for a test: {names}."] if names else []


def differences(comparisons: Sequence[tuple[str, Comparison]], stub: str = "") -> list[Table]:
    """Of each mean, or without one, of the only domain. `stub` heads the comparisons' names."""
    has_means = any(comparison.means for _, comparison in comparisons)
    lines = [
        [
            *([where] if stub else []),
            system if len(comparison.means) < 2 else f"{system} ({row.name})",
            change_text(cell),
            p_text(cell.p_better),
            *([p_text(cell.sign_flip_p_better)] if has_means else []),
        ]
        for where, comparison in comparisons
        for row in comparison.means or comparison.domains
        for system, cell in row.cells.items()
        if cell.delta is not None
    ]
    where, first = comparisons[0]
    title = f"{'Mean F1' if has_means else 'F1'} against {first.baseline}"
    title += f", {where}" if where and not stub else ""
    stubs = [stub, "System"] if stub else ["System"]
    header = [*stubs, "Change [95% interval]"]
    header += ["p, these domains", "p, a new domain"] if has_means else ["p"]
    note = "p is raw and one-tailed: it is small when the system is better."
    note += " A new domain's p is from a sign-flip test over domains." if has_means else ""
    table = Table(title, header, lines, [note], stubs=len(stubs), name="differences")
    return [table] if lines else []
