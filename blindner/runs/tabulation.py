"""From counts to a set-up's table. Every protocol comes this way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean

from ..evaluation import Counts, compare_systems
from ..settings.sections import SignificanceSettings
from .analyses import DomainScores
from .results import SetupResults

#: By system and domain, the counts of each seed; None is a hole.
Cells = Mapping[str, Mapping[str, Sequence[Counts] | None]]


def tabulate(
    cells: Cells,
    means: Mapping[str, Sequence[str]],
    baseline: str,
    settings: SignificanceSettings,
    seed: int,
) -> SetupResults:
    comparison = compare_systems(cells, baseline, settings, seed, means)
    return SetupResults([row.name for row in comparison.domains], {}, {}, {}, comparison)


def domain_scores(counts: Mapping[str, Sequence[Counts]]) -> DomainScores:
    """`counts` has one entry for each seed."""
    by_domain = {name: fmean(seed.overall.f1 for seed in seeds) for name, seeds in counts.items()}
    pooled = (Counts.concatenate(seed).overall.f1 for seed in zip(*counts.values(), strict=True))
    return DomainScores(by_domain, fmean(pooled), fmean(by_domain.values()))
