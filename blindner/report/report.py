"""A run's results, as users hold them."""

from __future__ import annotations

import json
import os
from typing import Any

from ..errors import BlindnerError, unknown_name
from ..files import atomic_write
from ..runs.results import Failure
from ..runs.run import Run
from ..runs.views import to_tree
from .formats import report_format
from .latex import sheet_latex
from .markdown import sheet_markdown
from .multidomain import multidomain_sheet
from .setups import setups_of
from .sheet import Sheet
from .spreadsheet import results_csv
from .text import sheet_text
from .transfer import transfer_sheet

_SHEETS = {
    **dict.fromkeys(("lodo", "ablation", "comparison"), transfer_sheet),
    "multidomain": multidomain_sheet,
}


class Report:
    """Print it for the tables, or render or save it in any format."""

    def __init__(self, run: Run) -> None:
        self._run, self._results = run, run.results

    def __str__(self) -> str:
        return sheet_text(self._sheet)

    def __repr__(self) -> str:
        return f"<Report of {', '.join(self.systems)} on {self._results.corpus}>"

    @property
    def systems(self) -> list[str]:
        return list(self._results.systems)

    @property
    def domains(self) -> list[str]:
        rows = (row for setup in setups_of(self._results) for row in setup.comparison.domains)
        return list(dict.fromkeys(row.name for row in rows))

    @property
    def failures(self) -> list[Failure]:
        """The holes in the tables, each with its system, domain, seed, setup and reason."""
        return list(self._results.failures)

    def f1(self, system: str, domain: str | None = None, *, setup: str | None = None) -> float:
        """F1 from 0 to 100 on a domain, or without one, the table's first mean.

        `setup` is for a multidomain run: known, unknown or zero-shot. By default it is the first
        of them that has the domain.
        """
        self._check(system, domain)
        setups = {view.name: view for view in setups_of(self._results)}
        if setup is not None and setup not in setups:
            raise unknown_name("set-up", setup, setups)
        rows = [
            row
            for view in ([setups[setup]] if setup else setups.values())
            for row in ([view.headline] if domain is None else view.comparison.domains)
            if domain in (None, row.name)
        ]
        if not rows or system not in rows[0].cells:
            raise self._absent("score", system, domain, setup)
        return rows[0].cells[system].f1

    def chosen(self, system: str, domain: str) -> dict[str, Any]:
        """The settings that tuning chose for a target, with the first seed."""
        self._check(system, domain)
        place = system, domain, self._results.seeds[0]
        shown = (o for o in self._results.outcomes if o.setup in self._results.setups)
        found = [o.chosen for o in shown if (o.system, o.domain, o.seed) == place]
        if not found:
            raise self._absent("settings", system, domain, None)
        return dict(found[0])

    def to_dict(self) -> dict[str, Any]:
        """What a run folder's results.json holds. That of `compare` has `comparisons` too."""
        tree = to_tree(self._results)
        return (
            {"comparisons": self._comparisons(), **tree} if tree["kind"] == "comparison" else tree
        )

    def render(self, format: str = "text") -> str:
        """As text, markdown, latex, csv, json, or html: one page that needs no other file."""
        format = report_format(format)
        if format == "html":
            from .page import page_html

            return page_html(self._run, self._sheet)
        if format == "json":
            return json.dumps(self.to_dict(), indent=2)
        if format == "csv":
            return results_csv(self._results)
        draw = {"text": sheet_text, "markdown": sheet_markdown, "latex": sheet_latex}[format]
        return draw(self._sheet)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write one file, whole or not at all. By default its ending gives the format."""
        text = self.render(report_format(format, path))
        with atomic_write(path) as stream:
            stream.write(text.encode() + b"\n")

    @property
    def _sheet(self) -> Sheet:
        return _SHEETS[self._results.kind](self._results)

    def _comparisons(self) -> list[dict[str, Any]]:
        [setup] = setups_of(self._results)
        row, baseline = setup.headline, setup.comparison.baseline
        return [
            {
                "system": system,
                "baseline": baseline,
                "f1": cell.f1,
                "baseline_f1": row.cells[baseline].f1,
                "delta": cell.delta,
                "interval": cell.interval and list(cell.interval),
                "p_value": cell.p_better,
                "mark": cell.mark,
                "test": row.test,
            }
            for system, cell in row.cells.items()
            if system != baseline
        ]

    def _check(self, system: str, domain: str | None) -> None:
        if system not in self.systems:
            raise unknown_name("system", system, self.systems)
        if domain is not None and domain not in self.domains:
            raise unknown_name("target domain", domain, self.domains)

    def _absent(
        self, what: str, system: str, domain: str | None, setup: str | None
    ) -> BlindnerError:
        reasons = (
            f"It failed on {f.domain}: {f.reason}"
            for f in self.failures
            if f.system == system and domain in (None, f.domain) and setup in (None, f.setup)
        )
        reason = next(reasons, "It was not run there.")
        return BlindnerError(f"{system} has no {what} for {domain or 'the mean'}. {reason}")
