"""The sheet of a lodo run, an ablation, or a comparison of files."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

from ..evaluation import Comparison, Row
from ..runs.analyses import Gap
from ..runs.results import Results
from ..settings.access import as_text
from . import tables
from .setups import setups_of
from .sheet import Entry, Line, Sheet, Table


def transfer_sheet(results: Results) -> Sheet:
    if results.kind == "ablation":
        scores = list(_ablation(results))
    else:
        scores = [_main(results), *tables.differences(_table(results)), *_gaps(results)]
    notes = [
        *tables.failure_notes(results.failures, results.seeds),
        *tables.unseen_type_notes(results.unseen_types),
        *([results.caveat] if results.caveat else []),
    ]
    title = {
        "lodo": f"Blind transfer on {results.corpus}",
        "ablation": f"Ablation of {results.baseline} on {results.corpus}",
        "comparison": f"Predictions compared on {results.corpus}",
    }[results.kind]
    return Sheet(title, scores, _chosen(results), notes, tables.signature_line(results.signature))


def _table(results: Results) -> Comparison:
    return setups_of(results)[0].comparison


def _title(results: Results, what: str) -> str:
    how = "" if results.kind == "comparison" else ", each domain left out in turn"
    return f"{what} on {results.corpus}{how}{tables.over_seeds(results.seeds)}"


def _main(results: Results) -> Table:
    header, lines = tables.f1_lines(_table(results), reductions=True)
    return Table(
        _title(results, "F1"),
        ["Domain" if results.kind == "comparison" else "Target", *header],
        lines,
        tables.marks_note(_table(results), reductions=True),
        left=[len(results.systems) + 1],
    )


def _ablation(results: Results) -> Iterator[Table]:
    comparison, base = _table(results), results.baseline

    def entry(row: Row, name: str) -> Entry:
        if (cell := row.cells.get(name)) is None:
            return Entry(tables.hole(row))
        best = tables.leads(row, name)
        if cell.delta is None:
            return Entry(tables.f1_text(cell) + ("" if name == base else " (F1)"), best=best)
        return Entry(tables.change_text(cell), cell.mark[:1], best=best)

    for rows, mean in tables.groups_of(comparison):
        columns = [mean, *rows] if mean else rows
        lines: list[Line] = [[f"{base} (F1)", *(entry(row, base) for row in columns)], None]
        lines += [[s, *(entry(row, s) for row in columns)] for s in tables.others_of(comparison)]
        notes = tables.significance_note(comparison)
        if few := [row.name for row in columns if row.too_few_documents and row.cells]:
            notes.append(f"Too few documents for a test: {', '.join(few)}.")
        title = _title(results, "Change in F1, with its paired 95% interval,")
        yield Table(title, ["", *(row.name for row in columns)], lines, notes, wraps=True)


def _chosen(results: Results) -> list[Table]:
    values: dict[tuple[str, str], dict[str, list[str]]] = {}
    for outcome in results.outcomes:
        for name, value in outcome.chosen.items() if outcome.setup == "blind" else ():
            by_domain = values.setdefault((outcome.system, name), {})
            by_domain.setdefault(outcome.domain, []).append(as_text(value))
    domains, names = [row.name for row in _table(results).domains], list(map(": ".join, values))
    grid = [["/".join(texts.get(domain, "-")) for domain in domains] for texts in values.values()]
    if len(values) >= len(domains):
        header = ["Setting", *domains]
        lines = [[name, *row] for name, row in zip(names, grid, strict=True)]
    else:
        header = ["Target", *names]
        lines = [[domain, *(row[i] for row in grid)] for i, domain in enumerate(domains)]
    return [Table("Chosen on the sources", header, lines, wraps=True)] if values else []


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
    )
