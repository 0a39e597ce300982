"""The one view of every kind of run: a comparison for each of its set-ups."""

from __future__ import annotations

from dataclasses import dataclass

from ..evaluation import Comparison, Row
from ..runs.results import Outcome, Results

SETUP_TITLES = {"known": "domain known", "unknown": "domain unknown", "zero-shot": "zero-shot"}


@dataclass(frozen=True)
class SetupView:
    """`title` is empty for a run's only set-up. `outcomes` are the first seed's."""

    name: str
    title: str
    comparison: Comparison
    outcomes: dict[tuple[str, str], Outcome]

    @property
    def rows(self) -> list[Row]:
        return [*self.comparison.domains, *self.comparison.means]

    @property
    def headline(self) -> Row:
        """The first mean, or else the only domain."""
        return (self.comparison.means or self.comparison.domains)[0]

    def label(self, name: str) -> str:
        return f"{name} ({self.title})" if self.title else name


def setups_of(results: Results) -> list[SetupView]:
    return [
        SetupView(
            name,
            SETUP_TITLES.get(name, ""),
            setup.comparison,
            {
                (outcome.system, outcome.domain): outcome
                for outcome in results.outcomes
                if (outcome.setup, outcome.seed) == (name, results.seeds[0])
            },
        )
        for name, setup in results.setups.items()
        if setup.comparison
    ]
