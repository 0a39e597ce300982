"""A run's results, as users hold them."""

from __future__ import annotations

from typing import Any

import msgspec

from ..errors import unknown_name
from ..experiment.results import Results
from .tables import results_text


class Report:
    """Print it for the tables."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def __str__(self) -> str:
        return results_text(self._results)

    def __repr__(self) -> str:
        return f"<Report of {', '.join(self.systems)} on {self._results.corpus}>"

    @property
    def systems(self) -> list[str]:
        return list(self._results.comparison.systems)

    @property
    def domains(self) -> list[str]:
        return [row.name for row in self._results.comparison.domains]

    def f1(self, system: str, domain: str | None = None) -> float:
        """Blind F1 from 0 to 100 on a target, or without one, the table's first mean."""
        self._check(system, domain)
        comparison = self._results.comparison
        rows = comparison.means if domain is None else comparison.domains
        return next(row for row in rows if domain in (None, row.name)).cells[system].f1

    def chosen(self, system: str, domain: str) -> dict[str, Any]:
        """The settings that tuning chose for a target, with the first seed."""
        self._check(system, domain)
        found = (o for o in self._results.outcomes if (o.system, o.domain) == (system, domain))
        return dict(next(found).chosen)

    def to_dict(self) -> dict[str, Any]:
        """What a run folder's results.json holds."""
        return dict(msgspec.json.decode(msgspec.json.encode(self._results)))

    def _check(self, system: str, domain: str | None) -> None:
        if system not in self.systems:
            raise unknown_name("system", system, self.systems)
        if domain is not None and domain not in self.domains:
            raise unknown_name("target domain", domain, self.domains)
