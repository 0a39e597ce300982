"""A run's sheet: its protocol's own tables, and what is said of every run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from ..runs.results import BLIND, Results, Signature
from .by_type import type_tables
from .curve import curve_sheet
from .formats import EXTRAS
from .matrix import matrix_sheet
from .multidomain import multidomain_sheet
from .pictures import Picture
from .setups import setups_of, title_of
from .sheet import Sheet, Table
from .titles import why_not_blind
from .transfer import ablation_sheet, transfer_sheet

Named = TypeVar("Named", Table, Picture)
_SHEETS = {
    "lodo": transfer_sheet,
    "comparison": transfer_sheet,
    "ablation": ablation_sheet,
    "multidomain": multidomain_sheet,
    "matrix": matrix_sheet,
    "curve": curve_sheet,
}


def sheet_of(results: Results, extras: Collection[str] | None = None) -> Sheet:
    if extras is None:
        # The second paper's many systems leave no room for error reductions.
        extras = ("test", "wins") if results.kind == "multidomain" else EXTRAS
    sheet = _SHEETS[results.kind](results, extras)
    pooled, by_domain = type_tables(results)
    sheet = replace(
        sheet,
        scores=_told_apart([*sheet.scores, *pooled]),
        details=_told_apart([*sheet.details, *by_domain]),
        pictures=_told_apart(sheet.pictures),
        notes=[*sheet.notes, *_notes(results)],
        signature=_signature_line(results.signature),
    )
    return _labelled(sheet, reason) if (reason := why_not_blind(results)) else sheet


def _told_apart(things: Sequence[Named]) -> list[Named]:
    turns, named = Counter[str](), []
    for thing in things:
        turns[thing.name] += 1
        turn = turns[thing.name]
        named.append(thing if turn == 1 else replace(thing, name=f"{thing.name}-{turn}"))
    return named


def _labelled(sheet: Sheet, reason: str) -> Sheet:
    """Every table and figure says so, since any of them may be copied on its own."""
    warning = f"Not blind: {reason}."

    def labelled(tables: Sequence[Table]) -> list[Table]:
        return [
            replace(table, title=f"{table.title} (not blind)", notes=[warning, *table.notes])
            for table in tables
        ]

    return replace(
        sheet,
        title=f"{sheet.title} (not blind)",
        scores=labelled(sheet.scores),
        choices=labelled(sheet.choices),
        details=labelled(sheet.details),
        pictures=[replace(picture, warning=warning) for picture in sheet.pictures],
        not_blind=warning,
    )


def _notes(results: Results) -> Iterator[str]:
    yield from _failures(results)
    rows = (row for setup in setups_of(results) for row in setup.comparison.means)
    if empty := ", ".join(dict.fromkeys(name for row in rows for name in row.left_out)):
        yield f"Left out of the means and tests, for lack of gold entities: {empty}."
    for domain, types in results.unseen_types.items():
        yield f"{domain} has types that no source has, all counted as missed: {', '.join(types)}."
    yield from results.notes
    if results.caveat:
        yield results.caveat


def _failures(results: Results) -> Iterator[str]:
    """A set-up that pools its domains loses a system whole, which its own sheet reports."""
    places: dict[tuple[str, str], list[str]] = {}
    for failure in results.failures:
        setup = results.setups.get(failure.setup)
        if setup and failure.system in setup.failed:
            continue
        where = title_of(failure.setup, setup) if setup else failure.setup
        details = [] if failure.setup == BLIND else [where]
        details += [f"seed {failure.seed}"] if len(results.seeds) > 1 else []
        place = f"{failure.domain} ({', '.join(details)})" if details else failure.domain
        places.setdefault((failure.system, failure.reason), []).append(place)
    for (system, reason), names in places.items():
        yield f"{system} failed on {', '.join(names)}: {reason}"
    if places:
        yield "No mean or test is given that would lack a domain or a seed."


def _signature_line(signature: Signature) -> str:
    digests = {"corpus": signature.corpus, **signature.files}
    facts = [f"blindner {signature.blindner}", *(f"{name} {d[:12]}" for name, d in digests.items())]
    return f"{signature.command}  # {', '.join(facts)}"
