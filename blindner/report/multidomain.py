"""The sheet of a multidomain run."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..runs.analyses import Confusion, DomainScores, InDomainScores
from ..runs.results import Results
from ..settings.access import as_text
from . import tables
from .forests import forest_pictures
from .setups import SetupView, setups_of
from .sheet import Entry, Line, Sheet, Table
from .titles import over_seeds, title

ORACLE = "oracle (upper bound, uses gold labels)"

_REFUSED = "n/a"
_ORACLE_NOTE = (
    "The oracle takes, for each sentence, the in-domain model that does best against its gold "
    "labels. It is an upper bound, not a system."
)


def multidomain_sheet(results: Results, extras: Collection[str]) -> Sheet:
    scores, setups = [_summary(results)], setups_of(results)
    for setup in setups:
        scores += _by_domain(results, setup, extras)
    scores += [_matrix(name, in_domain) for name, in_domain in results.in_domain.items()]
    scores += [_confusion(confusion, len(results.seeds)) for confusion in results.confusions]
    return Sheet(
        f"Multi-domain training on {results.corpus}",
        [*scores, *_times(results)],
        _chosen(results),
        pictures=[picture for setup in setups for picture in forest_pictures(results, setup)],
        notes=list(_absences(results)),
    )


def _summary(results: Results) -> Table:
    views = {view.name: view for view in setups_of(results)}
    spread = tables.Spread.among(row for view in views.values() for row in view.rows)

    def entries(name: str, system: str) -> list[Entry]:
        setup = results.setups[name]
        if (scores := setup.scores.get(system)) is None or setup.comparison is None:
            hole = tables.FAILED if system in setup.failed else tables.NOT_RUN
            return [Entry(_REFUSED if system in setup.refused else hole)] * 2
        micros = (rival.micro for rival in setup.scores.values())
        return [
            Entry(f"{scores.micro:.2f}", best=tables.is_best(scores.micro, micros)),
            spread.entry(views[name], views[name].headline, system),
        ]

    lines: list[Line] = [
        [system, *(entry for name in results.setups for entry in entries(name, system))]
        for system in results.systems
    ]
    notes = ["micro pools the domains' entities, and macro is the mean of their F1."]
    tested = {name: setup.comparison for name, setup in results.setups.items() if setup.comparison}
    for name, comparison in tested.items():
        if comparison.baseline != results.baseline:
            notes.append(f"In the set-up {name}, the baseline is {comparison.baseline}.")
        notes += tables.marks_note([comparison])
    if results.in_domain:
        # The oracle is never told the domain, so it has one score on the sources' test splits.
        held = (results.in_domain.get("known" if n == "unknown" else n) for n in results.setups)
        figures = (_averages(found.oracle) if found else ["", ""] for found in held)
        lines += [None, [ORACLE, *(figure for pair in figures for figure in pair)]]
    header = [f"{name} {average}" for name in results.setups for average in ("micro", "macro")]
    notes = [*dict.fromkeys(notes), *spread.notes]
    return Table(title(results, "F1"), ["System", *header], lines, notes, name="f1")


def _averages(scores: DomainScores) -> list[str]:
    return [f"{scores.micro:.2f}", f"{scores.macro:.2f}"]


def _by_domain(results: Results, setup: SetupView, extras: Collection[str]) -> list[Table]:
    comparison, scores = setup.comparison, results.setups[setup.name].scores
    micros = [scores[system].micro for system in comparison.systems]
    micro: Line = ["micro", *(Entry(f"{f1:.2f}", best=tables.is_best(f1, micros)) for f1 in micros)]
    caption = f"F1 by domain, {setup.title}{over_seeds(results)}"
    found = [tables.f1_table(caption, "Domain", setup, extras, micro)]
    found += tables.differences([(setup.title, comparison)])
    return [replace(table, name=f"{table.name}-{setup.name}") for table in found]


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
        name=f"in-domain-{setup}",
    )


def _figures(scores: DomainScores) -> list[float]:
    return [*scores.by_domain.values(), scores.micro, scores.macro]


def _confusion(confusion: Confusion, seeds: int) -> Table:
    """The counts are sums over the seeds, each of which placed every sentence."""
    lines: list[Line] = [
        [name, *(_share(count, sum(counts)) for count in counts), f"{sum(counts) // seeds:,}"]
        for name, counts in zip(confusion.actual, confusion.sentences, strict=True)
    ]
    who = f"the {ORACLE}" if confusion.oracle else confusion.system
    caption = f"The domain that {who} chooses, in % of each domain's sentences"
    name = tables.name_of("confusion", "oracle" if confusion.oracle else confusion.system)
    header = ["Actual", *confusion.predicted, "Sentences"]
    return Table(caption, header, lines, wraps=True, name=name)


def _share(count: int, total: int) -> Entry:
    return Entry(f"{100 * count / total:.1f}", shade=count / total) if total else Entry("-")


def _times(results: Results) -> Iterator[Table]:
    lines = [
        [system, *(f"{times[name]:.3f}" if name in times else _REFUSED for name in results.setups)]
        for system, times in results.milliseconds.items()
    ]
    if lines:
        header = ["System", *results.setups]
        yield Table("CPU milliseconds to tag a sentence", header, lines, name="times")


def _chosen(results: Results) -> list[Table]:
    values: dict[tuple[str, str], list[str]] = {}
    for fit in results.fits:
        for name, value in fit.chosen.items():
            values.setdefault((fit.system, name), []).append(as_text(value))
        if kept := [str(network.best_epoch) for network in fit.networks]:
            values.setdefault((fit.system, "best epoch"), []).append(", ".join(kept))
    lines = [[*key, "/".join(texts)] for key, texts in values.items()]
    header = ["System", "Setting", "Value"]
    return [Table("Chosen on the sources", header, lines, stubs=2, name="chosen")] if lines else []


def _absences(results: Results) -> Iterator[str]:
    places: dict[tuple[str, str, str], list[str]] = {}
    for name, setup in results.setups.items():
        for verb, reasons in (("failed", setup.failed), ("is not run", setup.refused)):
            for system, reason in reasons.items():
                places.setdefault((system, verb, reason), []).append(name)
    for (system, verb, reason), names in places.items():
        noun = "set-ups" if len(names) > 1 else "set-up"
        yield f"{system} {verb} in the {noun} {', '.join(names)}: {reason}"
