"""The sheet of a multidomain run."""

from __future__ import annotations

from collections.abc import Iterator

from ..runs.analyses import Confusion, DomainScores, InDomainScores
from ..runs.results import Results, SetupResults
from ..settings.access import as_text
from . import tables
from .setups import SETUP_TITLES
from .sheet import Entry, Line, Sheet, Table

ORACLE = "oracle (upper bound, uses gold labels)"

_REFUSED = "n/a"
_ORACLE_NOTE = (
    "The oracle takes, for each sentence, the in-domain model that does best against its gold "
    "labels. It is an upper bound, not a system."
)


def multidomain_sheet(results: Results) -> Sheet:
    scores = [_summary(results)]
    for name, setup in results.setups.items():
        scores += _by_domain(results, SETUP_TITLES[name], setup)
    scores += [_matrix(name, in_domain) for name, in_domain in results.in_domain.items()]
    scores += [*map(_confusion, results.confusions), *_times(results)]
    notes = [
        *_absences(results),
        *tables.unseen_type_notes(results.unseen_types),
        *([results.caveat] if results.caveat else []),
    ]
    title = f"Multi-domain training on {results.corpus}"
    return Sheet(title, scores, _chosen(results), notes, tables.signature_line(results.signature))


def _summary(results: Results) -> Table:
    def entries(setup: SetupResults, system: str) -> list[Entry]:
        if (scores := setup.scores.get(system)) is None or setup.comparison is None:
            return [Entry(_REFUSED if system in setup.refused else tables.FAILED)] * 2
        mean = setup.comparison.means[0]
        cell, micros = mean.cells[system], (rival.micro for rival in setup.scores.values())
        return [
            Entry(f"{scores.micro:.2f}", best=tables.is_best(scores.micro, micros)),
            Entry(tables.f1_text(cell), cell.mark, best=tables.leads(mean, system)),
        ]

    lines: list[Line] = [
        [system, *(entry for setup in results.setups.values() for entry in entries(setup, system))]
        for system in results.systems
    ]
    notes = ["micro pools the domains' entities, and macro is the mean of their F1."]
    tested = {name: setup.comparison for name, setup in results.setups.items() if setup.comparison}
    for name, comparison in tested.items():
        if comparison.baseline != results.baseline:
            notes.append(f"In the set-up {name}, the baseline is {comparison.baseline}.")
        notes += tables.marks_note(comparison, reductions=False)
    if results.in_domain:
        # The oracle is never told the domain, so it has one score on the sources' test splits.
        held = (results.in_domain.get("known" if n == "unknown" else n) for n in results.setups)
        figures = (_averages(found.oracle) if found else ["", ""] for found in held)
        lines += [None, [ORACLE, *(figure for pair in figures for figure in pair)]]
    header = [f"{name} {average}" for name in results.setups for average in ("micro", "macro")]
    zero_shot = f", zero-shot on {results.zero_shot_corpus}" if results.zero_shot_corpus else ""
    title = f"F1 on {results.corpus}{zero_shot}{tables.over_seeds(results.seeds)}"
    return Table(title, ["System", *header], lines, list(dict.fromkeys(notes)))


def _averages(scores: DomainScores) -> list[str]:
    return [f"{scores.micro:.2f}", f"{scores.macro:.2f}"]


def _by_domain(results: Results, title: str, setup: SetupResults) -> Iterator[Table]:
    if (comparison := setup.comparison) is None:
        return
    header, lines = tables.f1_lines(comparison, reductions=False)
    micros = [setup.scores[system].micro for system in comparison.systems]
    micro = [Entry(f"{f1:.2f}", best=tables.is_best(f1, micros)) for f1 in micros]
    lines.insert(len(comparison.domains) + 1, ["micro", *micro, *[""] * (len(header) - len(micro))])
    yield Table(
        f"F1 by domain, {title}{tables.over_seeds(results.seeds)}",
        ["Domain", *header],
        lines,
        tables.marks_note(comparison, reductions=False),
        left=[len(comparison.systems) + 1],
    )
    yield from tables.differences(comparison, f", {title}")


def _matrix(setup: str, in_domain: InDomainScores) -> Table:
    def line(name: str, scores: DomainScores, ranked: bool) -> Line:
        columns = zip(_figures(scores), *map(_figures, in_domain.models.values()), strict=True)
        entries = (
            Entry(f"{f1:.2f}", best=ranked and tables.is_best(f1, rivals), shade=f1 / 100)
            for f1, *rivals in columns
        )
        return [name, *entries]

    lines = [line(name, scores, True) for name, scores in in_domain.models.items()]
    where = "the zero-shot domains" if setup == "zero-shot" else "each source's test split"
    return Table(
        f"F1 of each model of {in_domain.system} on {where}",
        ["Trained on", *in_domain.oracle.by_domain, "micro", "macro"],
        [*lines, None, line(ORACLE, in_domain.oracle, False)],
        [_ORACLE_NOTE],
        wraps=True,
    )


def _figures(scores: DomainScores) -> list[float]:
    return [*scores.by_domain.values(), scores.micro, scores.macro]


def _confusion(confusion: Confusion) -> Table:
    lines: list[Line] = [
        [name, *(_share(count, sum(counts)) for count in counts), f"{sum(counts):,}"]
        for name, counts in zip(confusion.actual, confusion.sentences, strict=True)
    ]
    who = f"the {ORACLE}" if confusion.oracle else confusion.system
    title = f"The domain that {who} chooses, in % of each domain's sentences"
    return Table(title, ["Actual", *confusion.predicted, "Sentences"], lines, wraps=True)


def _share(count: int, total: int) -> Entry:
    return Entry(f"{100 * count / total:.1f}", shade=count / total) if total else Entry("-")


def _times(results: Results) -> Iterator[Table]:
    lines = [
        [system, *(f"{times[name]:.3f}" if name in times else _REFUSED for name in results.setups)]
        for system, times in results.milliseconds.items()
    ]
    if lines:
        yield Table("CPU milliseconds to tag a sentence", ["System", *results.setups], lines)


def _chosen(results: Results) -> list[Table]:
    values: dict[tuple[str, str], list[str]] = {}
    for fit in results.fits:
        for name, value in fit.chosen.items():
            values.setdefault((fit.system, name), []).append(as_text(value))
        if kept := [str(network.best_epoch) for network in fit.networks]:
            values.setdefault((fit.system, "best epoch"), []).append(", ".join(kept))
    lines = [[*key, "/".join(texts)] for key, texts in values.items()]
    header = ["System", "Setting", "Value"]
    return [Table("Chosen on the sources", header, lines, stubs=2)] if lines else []


def _absences(results: Results) -> Iterator[str]:
    places: dict[tuple[str, str, str], list[str]] = {}
    for name, setup in results.setups.items():
        for verb, reasons in (("failed", setup.failed), ("is not run", setup.refused)):
            for system, reason in reasons.items():
                places.setdefault((system, verb, reason), []).append(name)
    for (system, verb, reason), names in places.items():
        noun = "set-ups" if len(names) > 1 else "set-up"
        yield f"{system} {verb} in the {noun} {', '.join(names)}: {reason}"
