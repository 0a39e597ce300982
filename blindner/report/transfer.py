"""The sheet of a lodo run, an ablation, or a comparison of files."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from statistics import fmean

from ..evaluation import Row
from ..runs.analyses import Gap
from ..runs.results import Results
from . import tables
from .choices import chosen_tables
from .forests import forest_pictures
from .setups import SetupView, headline, setups_of
from .sheet import Entry, Line, Sheet, Table
from .titles import title


def transfer_sheet(results: Results, extras: Collection[str]) -> Sheet:
    setups = setups_of(results)
    stub = "Domain" if results.kind == "comparison" else "Target"

    def of(setup: SetupView) -> list[Table]:
        caption = title(results, f"F1 {setup.title}".strip())
        found = [tables.f1_table(caption, stub, setup, extras)]
        found += tables.differences([(setup.title, setup.comparison)])
        suffix = setup.name if setup.title else ""
        return [replace(table, name=tables.name_of(table.name, suffix)) for table in found]

    first, *recased = map(of, setups)
    if results.kind == "comparison":
        heading = "Predictions compared"
    else:
        heading = "Transfer" if results.target_text else "Blind transfer"
    return Sheet(
        f"{heading} on {results.corpus}",
        [*first, *_gaps(results), *_recased(results), *(found[0] for found in recased)],
        chosen_tables(setups[:1]),
        details=[table for found in recased for table in found[1:]],
        pictures=[picture for setup in setups for picture in forest_pictures(results, setup)],
    )


def ablation_sheet(results: Results, extras: Collection[str]) -> Sheet:
    setup = setups_of(results)[0]
    return Sheet(
        f"Ablation of {results.baseline} on {results.corpus}",
        [*_ablation(results, setup), *_recased(results)],
        chosen_tables([setup]),
        details=[tables.f1_table(title(results, "F1"), "Target", setup, extras)],
        pictures=forest_pictures(results, setup),
    )


def _ablation(results: Results, setup: SetupView) -> Iterator[Table]:
    comparison, base, spread = setup.comparison, results.baseline, tables.Spread.among(setup.rows)

    def entry(row: Row, name: str) -> Entry:
        f1 = spread.entry(setup, row, name)
        if name == base or name not in row.cells or row.lacks_gold:
            return f1
        if row.cells[name].delta is None:
            return replace(f1, text=f"{f1.text} (F1)")
        return replace(tables.change_entry(row, name), best=f1.best)

    notes = [*tables.significance_note([comparison]), *tables.untested([comparison])]
    notes += tables.Spread.among(setup.rows, only=base).notes
    caption = title(results, "Change in F1, with its paired 95% interval,")
    for rows, mean in tables.groups_of(comparison):
        columns = [mean, *rows] if mean else rows
        lines: list[Line] = [[f"{base} (F1)", *(entry(row, base) for row in columns)], None]
        lines += [[s, *(entry(row, s) for row in columns)] for s in tables.others_of(comparison)]
        header = ["", *(row.name for row in columns)]
        yield Table(caption, header, lines, notes, wraps=True, name="ablation")


def _recased(results: Results) -> Iterator[Table]:
    """What each system keeps of its score when the same text has no case to go by."""
    written, *recased = setups = setups_of(results)
    if not recased:
        return
    spread = tables.Spread.among(setup.headline for setup in setups)
    lines: list[Line] = []
    for system, trend in results.trends.items():
        whole = written.headline.cells.get(system)
        line: list[Entry | str] = [system]
        line.append(replace(spread.entry(written, written.headline, system), mark=""))
        for setup in recased:
            cell = setup.headline.cells.get(system)
            line += [
                replace(spread.entry(setup, setup.headline, system), mark=""),
                tables.change_entry(headline(trend), setup.name).text,
                f"{cell.f1 / whole.f1:.0%}" if cell and whole and whole.f1 else "",
            ]
        lines.append(line)
    header, groups = ["System", "As written"], ["", ""]
    for setup in recased:
        header += ["F1", "Change [95% interval]", "Kept"]
        groups += [setup.title.capitalize()] * 3
    what = "Mean F1" if written.comparison.means else "F1"
    caption = title(results, f"{what} with the targets recased")
    yield Table(caption, header, lines, spread.notes, wraps=True, groups=groups, name="recased")


def _gaps(results: Results) -> Iterator[Table]:
    if not results.gaps:
        return
    systems, baseline = results.systems, results.baseline
    rows = list(results.gaps.values())
    mean = {
        s: Gap(fmean(row[s].blind for row in rows), fmean(row[s].in_domain for row in rows))
        for s in systems
        if all(s in row for row in rows)
    }

    def lines(name: str, row: dict[str, Gap], hole: str) -> Iterator[Line]:
        whole = row[baseline].in_domain - row[baseline].blind if baseline in row else 0
        for system in systems:
            if (gap := row.get(system)) is None:
                yield [name, system, "", "", hole, ""]
                continue
            closes = system != baseline and whole > 0
            share = f"{(gap.blind - row[baseline].blind) / whole:.0%}" if closes else ""
            figures = (gap.blind, gap.in_domain, gap.in_domain - gap.blind)
            yield [name, system, *(f"{figure:.2f}" for figure in figures), share]

    body = [line for name, row in results.gaps.items() for line in lines(name, row, tables.FAILED)]
    yield Table(
        "F1 on each target's test split, without and with its other splits in training",
        ["Target", "System", "Blind", "In-domain", "Gap", f"Closes of {baseline}'s gap"],
        [*body, None, *lines("mean", mean, tables.INCOMPLETE)],
        stubs=2,
        name="gaps",
    )
