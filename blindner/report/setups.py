"""The one view of every kind of run: a comparison for each of its set-ups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..evaluation import Comparison, Row
from ..runs.results import Outcome, Results, SetupResults

_TITLES = {"known": "domain known", "unknown": "domain unknown", "zero-shot": "zero-shot"}
_CASES = {"lower": "in lower case", "upper": "in capitals"}


@dataclass(frozen=True)
class SetupView:
    """`title` is empty for a run's plain set-up.

    `seeds` holds the outcomes of each (system, domain), and `failed` those pairs that lost any.
    """

    name: str
    title: str
    comparison: Comparison
    seeds: dict[tuple[str, str], list[Outcome]]
    failed: set[tuple[str, str]]
    source: str | None
    shots: int | None
    fraction: float | None

    @property
    def outcomes(self) -> dict[tuple[str, str], Outcome]:
        """The first seed's."""
        return {place: seeds[0] for place, seeds in self.seeds.items()}

    @property
    def rows(self) -> list[Row]:
        return [*self.comparison.domains, *self.comparison.means]

    @property
    def headline(self) -> Row:
        return headline(self.comparison)

    def label(self, name: str) -> str:
        return f"{name} ({self.title})" if self.title else name


def headline(comparison: Comparison) -> Row:
    """The first mean, or else the only domain."""
    return (comparison.means or comparison.domains)[0]


def setups_of(results: Results) -> list[SetupView]:
    return list(_views(results))


def _views(results: Results) -> Iterator[SetupView]:
    seeds: defaultdict[str, dict[tuple[str, str], list[Outcome]]] = defaultdict(dict)
    for outcome in results.outcomes:
        seeds[outcome.setup].setdefault((outcome.system, outcome.domain), []).append(outcome)
    for name, setup in results.setups.items():
        if setup.comparison:
            place = setup.source, setup.shots, setup.fraction
            failed = {(f.system, f.domain) for f in results.failures if f.setup == name}
            title = title_of(name, setup)
            yield SetupView(name, title, setup.comparison, seeds[name], failed, *place)


def title_of(name: str, setup: SetupResults) -> str:
    if setup.source is not None:
        return f"from {setup.source}"
    if setup.shots is not None:
        shots = f"{setup.shots:,} {'shot' if setup.shots == 1 else 'shots'}"
        return f"{shots}, not blind" if setup.shots else shots
    if setup.fraction is not None:
        return f"{100 * setup.fraction:g}% of the sources"
    return _CASES[setup.recased] if setup.recased else _TITLES.get(name, "")
