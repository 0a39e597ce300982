"""A run's results as plain-text tables."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from statistics import fmean

from ..evaluation import Cell, Row, Wins
from ..experiment.results import Gap, Results
from ..settings.access import as_text
from .layout import printable, text_table

_TESTS = {
    "bootstrap": "bootstrap",
    "t-test": "t-test on the bootstrap's standard error",
    "randomisation": "randomisation",
}


def results_text(results: Results) -> str:
    main = _ablation if results.kind == "ablation" else _blind
    sections = [
        *main(results),
        _differences(results) if results.kind == "lodo" else "",
        _chosen(results),
        *_gaps(results),
        "\n".join(_wrapped(note) for note in _notes(results)),
        _signature(results),
    ]
    return "\n\n".join(section for section in sections if section)


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), 100, subsequent_indent="  ", break_on_hyphens=False)


def _title(results: Results, what: str) -> str:
    seeds = f", mean ± sd over {len(results.seeds)} seeds" if len(results.seeds) > 1 else ""
    return _wrapped(f"{what} on {results.corpus}, each domain left out in turn{seeds}")


def _groups(results: Results) -> Iterator[tuple[list[Row], Row]]:
    for mean in results.comparison.means:
        yield [row for row in results.comparison.domains if row.name in mean.domains], mean


def _others(results: Results) -> list[str]:
    return [name for name in results.comparison.systems if name != results.comparison.baseline]


def _f1(cell: Cell) -> str:
    return f"{cell.f1:.2f}" + ("" if cell.sd is None else f" ± {cell.sd:.2f}")


def _test(row: Row) -> str:
    return "too few documents" if row.too_few_documents else row.test


def _blind(results: Results) -> Iterator[str]:
    systems, others = results.comparison.systems, _others(results)

    def cell(own: Cell, system: str) -> str:
        if system not in others:
            return _f1(own)
        reduction = "" if own.error_reduction is None else f"({own.error_reduction:+.1f}%)"
        return f"{_f1(own)} {own.mark:<2} {reduction:>8}"

    def line(row: Row) -> list[str]:
        return [row.name, *(cell(row.cells[s], s) for s in systems), _test(row) if others else ""]

    lines: list[list[str] | None] = []
    for rows, mean in _groups(results):
        lines += [*[None] * bool(lines), *map(line, rows), None, line(mean)]
        wins = {name: Wins.among([row.cells[name] for row in rows]) for name in others}
        for title, field in (("wins", "wins"), ("significant wins", "significant")) * bool(others):
            counts = (
                f"{getattr(wins[s], field)} of {len(rows)}" if s in wins else "" for s in systems
            )
            lines.append([title, *counts, ""])
    yield _title(results, "F1")
    yield text_table(["Target", *systems, "Test" * bool(others)], lines, left=(0, len(systems) + 1))


def _change(cell: Cell) -> str:
    interval = "no interval" if cell.interval is None else "{:+.1f}, {:+.1f}".format(*cell.interval)
    return f"{cell.delta:+.2f} [{interval}]"


def _differences(results: Results) -> str:
    lines = [
        [
            name if len(results.comparison.means) == 1 else f"{name} ({mean.name})",
            _change(mean.cells[name]),
            _p(mean.cells[name].p_better),
            _p(mean.cells[name].sign_flip_p_better),
        ]
        for mean in results.comparison.means
        for name in _others(results)
    ]
    header = [
        f"Mean against {results.comparison.baseline}",
        "Change [95% interval]",
        "p, these domains",
        "p, a new domain",
    ]
    return text_table(header, lines) if lines else ""


def _p(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def _ablation(results: Results) -> Iterator[str]:
    yield _title(results, "Change in F1, with its paired 95% interval,")
    base = results.comparison.baseline
    for rows, mean in _groups(results):
        columns = [mean, *rows]
        # Three to a table, so that any number of domains fits a terminal.
        for shown in (columns[first : first + 3] for first in range(0, len(columns), 3)):
            lines = [[f"{base} (F1)", *(f"{_f1(row.cells[base])}   " for row in shown)], None]
            for name in _others(results):
                cells = [row.cells[name] for row in shown]
                marks = (cell.mark[:1] for cell in cells)
                changes = (f"{_change(c)} {m:<2}" for c, m in zip(cells, marks, strict=True))
                lines.append([name, *changes])
            yield text_table(["", *(f"{row.name}   " for row in shown)], lines)


def _chosen(results: Results) -> str:
    values: dict[tuple[str, str], dict[str, list[str]]] = {}
    for outcome in results.outcomes:
        for name, value in outcome.chosen.items() if outcome.setup == "blind" else ():
            own = values.setdefault((outcome.system, name), {})
            own.setdefault(outcome.domain, []).append(as_text(value))
    domains = [row.name for row in results.comparison.domains]
    grid = [["/".join(own.get(domain, "-")) for domain in domains] for own in values.values()]
    if len(values) >= len(domains):
        lines = [[" ".join(key), *row] for key, row in zip(values, grid, strict=True)]
        return text_table(["Chosen on the sources", *domains], lines)
    lines = [[domain, *(row[i] for row in grid)] for i, domain in enumerate(domains)]
    header = ["Chosen on the sources", *(" ".join(key) for key in values)]
    return text_table(header, lines) if values else ""


def _gaps(results: Results) -> Iterator[str]:
    if not results.gaps:
        return
    systems, baseline = results.comparison.systems, results.comparison.baseline
    rows = list(results.gaps.values())
    mean = {
        s: Gap(fmean(row[s].blind for row in rows), fmean(row[s].in_domain for row in rows))
        for s in systems
    }

    def lines(name: str, row: dict[str, Gap]) -> Iterator[Sequence[str]]:
        whole = row[baseline].in_domain - row[baseline].blind
        for system, gap in row.items():
            closes = system != baseline and whole > 0
            share = f"{(gap.blind - row[baseline].blind) / whole:.0%}" if closes else ""
            figures = (gap.blind, gap.in_domain, gap.in_domain - gap.blind)
            yield [name, system, *(f"{figure:.2f}" for figure in figures), share]

    body = [line for name, row in results.gaps.items() for line in lines(name, row)]
    header = ["Target", "System", "Blind", "In-domain", "Gap", f"Closes of {baseline}'s gap"]
    yield "F1 on each target's test split, without and with its other splits in training"
    yield text_table(header, [*body, None, *lines("mean", mean)], left=(0, 1))


def _notes(results: Results) -> Iterator[str]:
    comparison = results.comparison
    if _others(results):
        rows = (*comparison.domains, *comparison.means)
        tests = " or ".join(dict.fromkeys(_TESTS[row.test] for row in rows))
        holm = ", after Holm's correction" if comparison.correction == "holm" else ""
        yield (
            f"+ and -: better or worse than {comparison.baseline} by a paired one-tailed {tests} "
            f"over documents, at 95%{holm}, with {comparison.resamples:,} resamples."
            + ("" if holm else " Equal systems get one of these marks 10% of the time.")
        )
        if results.kind == "lodo":
            yield (
                "++: also better than the runner-up. In brackets: error reduction. A new domain's "
                "p is from a sign-flip test over domains."
            )
        elif few := [row.name for row in rows if row.too_few_documents]:
            yield f"Too few documents for a test: {', '.join(few)}."
    for domain, types in results.unseen_types.items():
        yield f"{domain} has types that no source has, all counted as missed: {', '.join(types)}."
    if results.caveat:
        yield results.caveat


def _signature(results: Results) -> str:
    own = results.signature
    digests = {"corpus": own.corpus, **own.files}
    facts = [f"blindner {own.blindner}", *(f"{name} {d[:12]}" for name, d in digests.items())]
    return printable(f"Signature: {own.command}  # {', '.join(facts)}")
