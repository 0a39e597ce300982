"""The one view of every kind of run: a comparison for each of its set-ups."""

from __future__ import annotations

from dataclasses import dataclass

from ..evaluation import Comparison, Row
from ..experiment.multidomain_results import MultidomainResults, SetupOutcome
from ..runs.results import Failure, Outcome, Results

AnyResults = Results | MultidomainResults

SETUP_TITLES = {"known": "domain known", "unknown": "domain unknown", "zero-shot": "zero-shot"}


@dataclass(frozen=True)
class SetupView:
    """`title` is empty for a run's only set-up. `outcomes` are the first seed's."""

    name: str
    title: str
    comparison: Comparison
    outcomes: dict[tuple[str, str], Outcome | SetupOutcome]

    @property
    def rows(self) -> list[Row]:
        return [*self.comparison.domains, *self.comparison.means]

    @property
    def headline(self) -> Row:
        """The first mean, or else the only domain."""
        return (self.comparison.means or self.comparison.domains)[0]

    def label(self, name: str) -> str:
        return f"{name} ({self.title})" if self.title else name


def setups_of(results: AnyResults) -> list[SetupView]:
    comparisons: dict[str, Comparison]
    if isinstance(results, Results):
        comparisons = {"blind": results.comparison}
    else:
        comparisons = {n: s.comparison for n, s in results.setups.items() if s.comparison}
    return [
        SetupView(
            name,
            SETUP_TITLES.get(name, ""),
            comparison,
            {
                (outcome.system, outcome.domain): outcome
                for outcome in results.outcomes
                if (outcome.setup, outcome.seed) == (name, results.seeds[0])
            },
        )
        for name, comparison in comparisons.items()
    ]


def systems_of(results: AnyResults) -> list[str]:
    return list(results.comparison.systems if isinstance(results, Results) else results.systems)


def failures_of(results: AnyResults) -> list[Failure]:
    if isinstance(results, Results):
        return list(results.failures)
    return [
        Failure(system, domain, seed, name, reason)
        for name, setup in results.setups.items()
        for system, reason in setup.failed.items()
        for domain in setup.domains
        for seed in results.seeds
    ]
