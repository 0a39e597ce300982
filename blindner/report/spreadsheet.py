"""A run's scores as CSV: one row for each set-up, domain and system, in full precision."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from typing import Any

from ..evaluation import Row
from ..runs.analyses import DomainScores
from ..runs.results import Results
from . import tables
from .by_type import type_scores
from .frame import COORDINATES, coordinates
from .layout import printable
from .multidomain import ORACLE
from .setups import SetupView, setups_of
from .sheet import Sheet

_FIGURES = (
    "f1",
    "sd",
    "delta",
    "delta_low",
    "delta_high",
    "error_reduction",
    "p_better",
    "p_worse",
    "p_corrected",
    "sign_flip_p_better",
    "sign_flip_p_worse",
)
_COLUMNS = ("setup", "kind", "domain", "system", *_FIGURES, "verdict", "baseline", "test", "note")
# Types are columns, such as recall:PER, so that a system keeps its one row for a domain.
_OF_A_TYPE = ("precision", "recall", "f1", "gold")
# A spreadsheet would take the marks themselves for formulas.
_VERDICTS = {"": "", "+": "better", "++": "best", "-": "worse"}
_HOLES = {
    tables.FAILED: "Failed.",
    tables.NOT_RUN: "Not run.",
    tables.INCOMPLETE: "Incomplete: a domain failed or was not run.",
    tables.NO_GOLD: "No gold entities, so left out of the means.",
}
_FORMULA = tuple("=+-@＝＋－＠")

Record = dict[str, Any]


def results_csv(results: Results) -> str:
    stream = io.StringIO()
    types = sorted({name for outcome in results.outcomes for name in outcome.by_type})
    columns = [*_COLUMNS, *COORDINATES, *(_column(m, name) for name in types for m in _OF_A_TYPE)]
    csv.writer(stream, lineterminator="\n").writerow(columns)
    writer = csv.DictWriter(stream, columns, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for record in (*_cells(results), *_gaps(results), *_pooled(results), *_trends(results)):
        setup = results.setups.get(record["setup"])
        warning = f"Not blind: {setup.not_blind}." if setup and setup.not_blind else ""
        record["note"] = " ".join(filter(None, (warning, record.get("note"), results.caveat)))
        record |= coordinates(results, record["setup"])
        writer.writerow({k: _text(v) if isinstance(v, str) else v for k, v in record.items()})
    return stream.getvalue().removesuffix("\n")


def sheet_csv(sheet: Sheet) -> str:
    """The sheet's tables as they are printed, each under its title and above its notes."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for table in sheet.tables:
        cells = ([str(entry) for entry in row] for row in table.rows if row)
        notes = ([note] for note in (*table.notes, *sheet.notes))
        rows = [[table.title], table.flat_header, *cells, *notes, []]
        writer.writerows(map(_text, row) for row in rows)
    return stream.getvalue().rstrip("\n")


def _text(text: str) -> str:
    return printable(f"'{text}" if text.lstrip().startswith(_FORMULA) else text)


def _place(setup: str, kind: str, domain: str, system: str) -> Record:
    return {"setup": setup, "kind": kind, "domain": domain, "system": system}


def _cells(results: Results) -> Iterator[Record]:
    reasons = {(f.setup, f.domain, f.system): f"Failed: {f.reason}" for f in results.failures}
    for setup in setups_of(results):
        comparison = setup.comparison
        for kind, rows in (("domain", comparison.domains), ("mean", comparison.means)):
            for row, system in ((row, system) for row in rows for system in comparison.systems):
                place = _place(setup.name, kind, row.name, system)
                if system in row.cells and not row.lacks_gold:
                    types = _by_type(setup, system, row.name) if kind == "domain" else {}
                    yield place | _figures(row, system, comparison.baseline) | types
                else:
                    reason = reasons.get((setup.name, row.name, system))
                    yield place | {"note": reason or _HOLES[tables.hole(setup, row, system)]}


def _trends(results: Results) -> Iterator[Record]:
    """Each system against itself in another set-up, which stands as the baseline."""
    for system, trend in results.trends.items():
        for row in tables.rows_of([trend]):
            for setup in (name for name, cell in row.cells.items() if cell.delta is not None):
                yield _place(setup, "trend", row.name, system) | _figures(
                    row, setup, trend.baseline
                )


def _by_type(setup: SetupView, system: str, domain: str) -> Record:
    scores = type_scores(setup, system, [domain]) or {}
    return {_column(m, name): getattr(scores[name], m) for name in scores for m in _OF_A_TYPE}


def _column(measure: str, kind: str) -> str:
    return f"{measure}:{printable(kind)}"


def _figures(row: Row, system: str, baseline: str) -> Record:
    cell = row.cells[system]
    record = {name: getattr(cell, name, None) for name in _FIGURES}
    record["delta_low"], record["delta_high"] = cell.interval or (None, None)
    if cell.delta is None:
        return record
    test = "too few documents" if row.too_few_documents else row.test
    return record | {"verdict": _VERDICTS[cell.mark], "baseline": baseline, "test": test}


def _gaps(results: Results) -> Iterator[Record]:
    for domain, gaps in results.gaps.items():
        for system, gap in gaps.items():
            yield _place("blind", "test split", domain, system) | {"f1": gap.blind}
            yield _place("in-domain", "test split", domain, system) | {"f1": gap.in_domain}
    for failure in results.failures:
        if failure.setup == "in-domain":
            place = _place(failure.setup, "test split", failure.domain, failure.system)
            yield place | {"note": f"Failed: {failure.reason}"}


def _pooled(results: Results) -> Iterator[Record]:
    for name, setup in results.setups.items():
        for system, scores in setup.scores.items():
            yield _place(name, "pooled", "micro", system) | {"f1": scores.micro}
        for verb, reasons in (("Failed", setup.failed), ("Not run", setup.refused)):
            for system, reason in reasons.items():
                yield _place(name, "mean", "macro", system) | {"note": f"{verb}: {reason}"}
    for name, in_domain in results.in_domain.items():
        for domain, scores in in_domain.models.items():
            yield from _unranked(name, f"{in_domain.system} trained on {domain}", scores)
        yield from _unranked(name, ORACLE, in_domain.oracle)


def _unranked(setup: str, system: str, scores: DomainScores) -> Iterator[Record]:
    for domain, f1 in scores.by_domain.items():
        yield _place(setup, "domain", domain, system) | {"f1": f1}
    yield _place(setup, "mean", "macro", system) | {"f1": scores.macro}
    yield _place(setup, "pooled", "micro", system) | {"f1": scores.micro}
