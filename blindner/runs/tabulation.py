"""From counts to tables. Every protocol comes this way, and so do runs that are joined."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from ..evaluation import Comparison, Counts, compare_systems
from ..settings.access import changed
from ..settings.sections import Settings, SignificanceSettings
from .analyses import DomainScores
from .results import Results, SetupResults

#: By system and domain, the counts of each seed; None is a hole.
Cells = Mapping[str, Mapping[str, Sequence[Counts] | None]]
#: The domains of each of a table's means.
Means = Mapping[str, Sequence[str]]


def tabulate(
    cells: Cells, means: Means, baseline: str, settings: SignificanceSettings, seed: int
) -> SetupResults:
    comparison = compare_systems(cells, baseline, settings, seed, means)
    return SetupResults([row.name for row in comparison.domains], {}, {}, {}, comparison)


def with_tables(
    results: Results, counts: Mapping[str, Counts], means: Mapping[str, Means]
) -> Results:
    """Fill in set-ups that so far have only their domains. `counts` are by an outcome's key."""
    by_seed: dict[tuple[str, str, str], list[Counts]] = defaultdict(list)
    for outcome in sorted(results.outcomes, key=lambda outcome: outcome.seed):
        by_seed[outcome.setup, outcome.system, outcome.domain].append(counts[outcome.key])
    # A cell that lacks any of its seeds is a hole.
    whole = {cell: seeds for cell, seeds in by_seed.items() if len(seeds) == len(results.seeds)}
    cells = {
        name: {s: {d: whole.get((name, s, d)) for d in setup.domains} for s in results.systems}
        for name, setup in results.setups.items()
    }
    setups = {name: _filled(results, name, cells[name], means[name]) for name in results.setups}
    return replace(results, setups=setups, trends=_trends(results, cells, means))


def _filled(results: Results, name: str, cells: Cells, means: Means) -> SetupResults:
    setup, scores, failed = results.setups[name], {}, {}
    cells = {system: row for system, row in cells.items() if system not in setup.refused}
    if results.kind == "multidomain":
        # Its domains are pooled, and an average over those that are left would mislead.
        failed = {f.system: f.reason for f in results.failures if f.setup == name}
        cells = {system: row for system, row in cells.items() if all(row.values())}
        scores = {
            s: domain_scores({d: c or () for d, c in row.items()}) for s, row in cells.items()
        }
    comparison = None
    if cells:
        baseline = results.baseline if results.baseline in cells else next(iter(cells))
        settings = _significance(results, baseline)
        comparison = compare_systems(cells, baseline, settings, results.seeds[0], means)
    return replace(setup, scores=scores, failed=failed, comparison=comparison)


def _trends(
    results: Results, cells: Mapping[str, Cells], means: Mapping[str, Means]
) -> dict[str, Comparison]:
    """Each system against itself along a curve, or on recased text against the text as written."""
    names = list(results.setups)
    if len(names) < 2 or not results.is_along_an_axis:
        return {}
    start = names[-1] if results.setups[names[0]].fraction is not None else names[0]
    domains, settings = results.setups[start].domains, _significance(results, results.baseline)
    return {
        system: compare_systems(
            {name: {d: cells[name][system].get(d) for d in domains} for name in names},
            start,
            settings,
            results.seeds[0],
            means[start],
        )
        for system in results.systems
    }


def _significance(results: Results, baseline: str) -> SignificanceSettings:
    given = {n: v for n, v in results.settings[baseline].items() if n.startswith("significance.")}
    return changed(Settings(), given).significance


def domain_scores(counts: Mapping[str, Sequence[Counts]]) -> DomainScores:
    """`counts` has one entry for each seed. A domain without gold entities is in no mean."""
    by_domain = {name: fmean(seed.overall.f1 for seed in seeds) for name, seeds in counts.items()}
    pooled = (Counts.concatenate(seed).overall.f1 for seed in zip(*counts.values(), strict=True))
    scored = [by_domain[name] for name, seeds in counts.items() if seeds[0].overall.gold]
    return DomainScores(by_domain, fmean(pooled), fmean(scored or [0.0]))
