"""A run's scores as CSV: one row for each set-up, domain and system, in full precision."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from typing import Any

from ..evaluation import Row
from ..runs.analyses import DomainScores
from ..runs.results import Results
from .layout import printable
from .multidomain import ORACLE
from .setups import setups_of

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
# A spreadsheet would take the marks themselves for formulas.
_VERDICTS = {"": "", "+": "better", "++": "best", "-": "worse"}
_FORMULA = tuple("=+-@＝＋－＠")

Record = dict[str, Any]


def results_csv(results: Results) -> str:
    stream = io.StringIO()
    stream.write(",".join(_COLUMNS) + "\n")
    writer = csv.DictWriter(stream, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for record in (*_cells(results), *_gaps(results), *_pooled(results)):
        record["note"] = " ".join(filter(None, (record.get("note"), results.caveat)))
        writer.writerow({k: _text(v) if isinstance(v, str) else v for k, v in record.items()})
    return stream.getvalue().removesuffix("\n")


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
                if system in row.cells:
                    yield place | _figures(row, system, comparison.baseline)
                else:
                    reason = reasons.get((setup.name, row.name, system))
                    yield place | {"note": reason or "Incomplete: a domain failed."}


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
