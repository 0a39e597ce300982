"""The tables of one comparison, and the notes, that every kind of run has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..evaluation import Cell, Comparison, Row, Wins
from ..runs.results import Failure, Signature
from .sheet import Entry, Line, Table

FAILED, INCOMPLETE = "failed", "incomplete"

_TESTS = {
    "bootstrap": "bootstrap",
    "t-test": "t-test on the bootstrap's standard error",
    "randomisation": "randomisation",
}


def others_of(comparison: Comparison) -> list[str]:
    return [name for name in comparison.systems if name != comparison.baseline]


def groups_of(comparison: Comparison) -> Iterator[tuple[list[Row], Row | None]]:
    """Each mean with its domains, or the domains alone."""
    for mean in comparison.means:
        yield [row for row in comparison.domains if row.name in mean.domains], mean
    if not comparison.means:
        yield list(comparison.domains), None


def over_seeds(seeds: Sequence[int]) -> str:
    return f", mean ± sd over {len(seeds)} seeds" if len(seeds) > 1 else ""


def f1_text(cell: Cell) -> str:
    return f"{cell.f1:.2f}" + ("" if cell.sd is None else f" ± {cell.sd:.2f}")


def change_text(cell: Cell) -> str:
    interval = "no interval" if cell.interval is None else "{:+.1f}, {:+.1f}".format(*cell.interval)
    return f"{cell.delta:+.2f} [{interval}]"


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


def hole(row: Row) -> str:
    return FAILED if len(row.domains) == 1 else INCOMPLETE


def f1_lines(comparison: Comparison, reductions: bool) -> tuple[list[str], list[Line]]:
    """The headings of the systems and the test, and a line for each domain, mean and count."""
    systems, others = comparison.systems, others_of(comparison)

    def entry(row: Row, system: str) -> Entry:
        if (cell := row.cells.get(system)) is None:
            return Entry(hole(row))
        shown = reductions and cell.error_reduction is not None
        aside = f"({cell.error_reduction:+.1f}%)" if shown else ""
        return Entry(f1_text(cell), cell.mark, aside, leads(row, system))

    def line(row: Row) -> Line:
        test = "too few documents" if row.too_few_documents else row.test
        tests = [test if is_tested(row) else ""] if others else []
        return [row.name, *(entry(row, system) for system in systems), *tests]

    lines: list[Line] = []
    for rows, mean in groups_of(comparison):
        lines += [None, *map(line, rows), *([None, line(mean)] if mean else [])]
        wins = {name: Wins.among(rows, name) for name in others}
        for title, field in (("wins", "wins"), ("significant wins", "significant")):
            counts = {s: f"{getattr(won, field)} of {won.compared}" for s, won in wins.items()}
            if mean and counts:
                lines.append([title, *(counts.get(system, "") for system in systems), ""])
    return [*systems, "Test"] if others else [*systems], lines[1:]


def is_tested(row: Row) -> bool:
    return any(cell.delta is not None for cell in row.cells.values())


def significance_note(comparison: Comparison) -> list[str]:
    rows = [row for row in (*comparison.domains, *comparison.means) if is_tested(row)]
    if not rows:
        return []
    tests = " or ".join(dict.fromkeys(_TESTS[row.test] for row in rows))
    holm = ", after Holm's correction" if comparison.correction == "holm" else ""
    return [
        f"+ and -: better or worse than {comparison.baseline} by a paired one-tailed {tests} "
        f"over documents, at 95%{holm}, with {comparison.resamples:,} resamples."
        + ("" if holm else " Equal systems get one of these marks 10% of the time.")
    ]


def marks_note(comparison: Comparison, reductions: bool) -> list[str]:
    notes = significance_note(comparison)
    extras = ["++: also better than the runner-up."] if len(comparison.systems) > 2 else []
    extras += ["In brackets: error reduction."] if reductions else []
    return [*notes, " ".join(extras)] if notes and extras else notes


def differences(comparison: Comparison, where: str = "") -> list[Table]:
    """Of each mean, or without one, of the only domain."""
    rows = comparison.means or comparison.domains
    lines = [
        [
            name if len(rows) == 1 else f"{name} ({row.name})",
            change_text(cell),
            p_text(cell.p_better),
            *([p_text(cell.sign_flip_p_better)] if comparison.means else []),
        ]
        for row in rows
        for name, cell in row.cells.items()
        if cell.delta is not None
    ]
    title = f"{'Mean F1' if comparison.means else 'F1'} against {comparison.baseline}{where}"
    tests = ["p, these domains", "p, a new domain"] if comparison.means else ["p"]
    note = "p is raw and one-tailed: it is small when the system is better."
    note += " A new domain's p is from a sign-flip test over domains." if comparison.means else ""
    table = Table(title, ["System", "Change [95% interval]", *tests], lines, [note])
    return [table] if lines else []


def failure_notes(failures: Sequence[Failure], seeds: Sequence[int]) -> Iterator[str]:
    places: dict[tuple[str, str], list[str]] = {}
    for failure in failures:
        details = [] if failure.setup == "blind" else [failure.setup]
        details += [f"seed {failure.seed}"] if len(seeds) > 1 else []
        place = f"{failure.domain} ({', '.join(details)})" if details else failure.domain
        places.setdefault((failure.system, failure.reason), []).append(place)
    for (system, reason), where in places.items():
        yield f"{system} failed on {', '.join(where)}: {reason}"
    if failures:
        yield "No mean or test is given that would lack a domain or a seed."


def unseen_type_notes(unseen_types: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for domain, types in unseen_types.items():
        yield f"{domain} has types that no source has, all counted as missed: {', '.join(types)}."


def signature_line(signature: Signature) -> str:
    digests = {"corpus": signature.corpus, **signature.files}
    facts = [f"blindner {signature.blindner}", *(f"{name} {d[:12]}" for name, d in digests.items())]
    return f"{signature.command}  # {', '.join(facts)}"
