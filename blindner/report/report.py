"""A run's results, as users hold them."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from ..errors import BlindnerError, unknown_name, warn
from ..files import atomic_write
from ..runs.results import Failure
from ..runs.run import Run
from ..runs.views import to_tree
from .choosing import picture_named, setups_at, with_table
from .formats import EXTRAS, FIGURE_FORMATS, FORMATS, report_format
from .frame import results_frame
from .latex import sheet_latex
from .markdown import sheet_markdown
from .methods import methods_text
from .setups import setups_of
from .sheets import sheet_of
from .spreadsheet import results_csv, sheet_csv
from .text import sheet_text


class Report:
    """Print it for the tables, or render or save it in any format. A notebook shows it."""

    def __init__(self, run: Run) -> None:
        self._run, self._results = run, run.results

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<Report of {', '.join(self.systems)} on {self._results.corpus}>"

    def _repr_html_(self) -> str:
        from .page import fragment_html

        return fragment_html(sheet_of(self._results))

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

    @property
    def tables(self) -> dict[str, str]:
        """The title of each table, by the name that `table=` takes."""
        sheet = sheet_of(self._results)
        return {table.name: table.title for table in (*sheet.tables, *sheet.details)}

    @property
    def figures(self) -> dict[str, str]:
        """The title of each figure, by the name that `figure=` takes. The first is the default."""
        return {picture.name: picture.title for picture in sheet_of(self._results).pictures}

    def f1(
        self,
        system: str,
        domain: str | None = None,
        *,
        setup: str | None = None,
        source: str | None = None,
        shots: int | None = None,
        fraction: float | None = None,
    ) -> float:
        """F1 from 0 to 100 on a domain, or without one, the table's first mean.

        A matrix needs `source`, and a curve `shots` or `fraction`. `setup` is known, unknown or
        zero-shot for a multidomain run, and lower or upper for recased targets. By default it is
        the first set-up that has the domain.
        """
        self._check(system, domain)
        names = setups_at(self._results, setup, source=source, shots=shots, fraction=fraction)
        rows = [
            row
            for view in setups_of(self._results)
            if view.name in names
            for row in ([view.headline] if domain is None else view.comparison.domains)
            if domain in (None, row.name)
        ]
        if not rows or system not in rows[0].cells:
            raise self._absent("score", system, domain, names)
        return rows[0].cells[system].f1

    def chosen(
        self,
        system: str,
        domain: str,
        *,
        seed: int | None = None,
        source: str | None = None,
        shots: int | None = None,
        fraction: float | None = None,
    ) -> dict[str, Any]:
        """The settings that tuning chose for a target.

        Where the seeds chose differently and `seed` names none, it warns and gives the first's.
        """
        self._check(system, domain)
        if seed is not None and seed not in self._results.seeds:
            raise unknown_name("seed", str(seed), map(str, self._results.seeds))
        names = setups_at(self._results, None, source=source, shots=shots, fraction=fraction)
        by_seed = {
            outcome.seed: outcome.chosen
            for outcome in self._results.outcomes
            if (outcome.system, outcome.domain) == (system, domain)
            and outcome.setup in names
            and seed in (None, outcome.seed)
        }
        if not by_seed:
            raise self._absent("settings", system, domain, names)
        first, *others = by_seed.values()
        if any(other != first for other in others):
            choices = "; ".join(f"seed {seed}: {chosen}" for seed, chosen in by_seed.items())
            warn(
                f"The seeds chose differently for {system} on {domain} ({choices}). "
                "This is the first's choice; name another with `seed=`."
            )
        return dict(first)

    def to_dict(self) -> dict[str, Any]:
        """What a run folder's results.json holds. That of `compare` has `comparisons` too."""
        tree = to_tree(self._results)
        return (
            {"comparisons": self._comparisons(), **tree} if tree["kind"] == "comparison" else tree
        )

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each system, domain, seed, type and set-up.

        It has precision, recall and f1, and the counts correct, predicted and gold, which add up.
        """
        return results_frame(self._results)

    def methods(self, format: str = "text") -> str:
        """A paragraph on how the run was made, and then its BibTeX.

        As text, markdown or latex; or as bibtex, which is the references alone.
        """
        return methods_text(self._run, format)

    def render(
        self,
        format: str = "text",
        *,
        table: str | None = None,
        label: str | None = None,
        show: Sequence[str] | str | None = None,
    ) -> str:
        """As text, markdown, latex, csv, json, or html: one page that needs no other file.

        `table` is one of `tables`, to be drawn alone, and `label` is its label in LaTeX. `show`
        names the optional parts of a table of F1: test, wins and reduction. By default a table on
        its own has none of them.
        """
        if format not in FORMATS:
            raise unknown_name("report format", format, FORMATS)
        if label is not None and (table is None or format != "latex"):
            raise BlindnerError("`label=` is for one table in LaTeX. Choose it with `table=`.")
        if format == "json":
            if table is not None:
                raise BlindnerError("JSON holds the whole run. Give a table in another format.")
            return json.dumps(self.to_dict(), indent=2)
        sheet = sheet_of(self._results, _extras(show, None if table is None else ()))
        sheet = sheet if table is None else with_table(sheet, table)
        if format == "html":
            from .page import fragment_html, page_html

            return page_html(self._run, sheet) if table is None else fragment_html(sheet)
        if format == "csv":
            return results_csv(self._results) if table is None else sheet_csv(sheet)
        if format == "latex":
            stem, start = label or f"tab:{self._results.corpus}-", len(table or "") if label else 0
            return sheet_latex(sheet, [stem + drawn.name[start:] for drawn in sheet.tables])
        return sheet_text(sheet) if format == "text" else sheet_markdown(sheet)

    def save(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        table: str | None = None,
        label: str | None = None,
        show: Sequence[str] | str | None = None,
        figure: str | None = None,
    ) -> None:
        """Write one file, whole or not at all. By default its ending gives the format.

        As pdf, svg or png, it is one of `figures`. The other arguments are those of `render`.
        """
        format = report_format(format, path)
        if format in FIGURE_FORMATS:
            from .figures import figure_bytes

            content = figure_bytes(picture_named(sheet_of(self._results), figure or table), format)
        elif figure is not None:
            raise BlindnerError("A figure is saved to a file that ends in .pdf, .svg or .png.")
        else:
            content = self.render(format, table=table, label=label, show=show).encode() + b"\n"
        with atomic_write(path) as stream:
            stream.write(content)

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
        self, what: str, system: str, domain: str | None, setups: Sequence[str]
    ) -> BlindnerError:
        reasons = (
            f"It failed on {f.domain}: {f.reason}"
            for f in self.failures
            if f.system == system and domain in (None, f.domain) and f.setup in setups
        )
        reason = next(reasons, "It was not run there.")
        return BlindnerError(f"{system} has no {what} for {domain or 'the mean'}. {reason}")


def _extras(
    show: Sequence[str] | str | None, default: Sequence[str] | None
) -> Sequence[str] | None:
    if show is None:
        return default
    names = [name.strip() for name in show.split(",")] if isinstance(show, str) else show
    for name in names:
        if name not in (*EXTRAS, "all", "none", ""):
            raise unknown_name("part of a table", name, (*EXTRAS, "all", "none"))
    return EXTRAS if "all" in names else names
