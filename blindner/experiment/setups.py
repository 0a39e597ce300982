"""Sorting a run's attempts into one table for each set-up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..evaluation import Counts
from ..runs.results import Failure, SetupResults
from ..runs.tabulation import domain_scores, tabulate
from ..systems.recipes import Recipe
from .folds import Setup, TestSet
from .job import Attempt, Job


def setup_tables(
    jobs: Sequence[Job],
    attempts: Sequence[Attempt],
    failures: Sequence[Failure],
    recipes: Mapping[str, Recipe],
    baseline: str,
) -> dict[str, SetupResults]:
    rows: dict[Setup, dict[TestSet, None]] = defaultdict(dict)
    for test in (test for job in jobs for test in job.fold.tests if not test.setup.is_aside):
        rows[test.setup][test] = None
    counts: dict[tuple[str, TestSet], list[Counts]] = defaultdict(list)
    for attempt in attempts:
        counts[attempt.job.name, attempt.test].append(attempt.counts)
    seeds = sorted({job.seed for job in jobs})
    # A cell that lacks any of its seeds is a hole.
    whole = {cell: by_seed for cell, by_seed in counts.items() if len(by_seed) == len(seeds)}

    tables = {}
    for setup, tests in rows.items():
        refused = {j.name: j.refusal for j in jobs if j.refusal and not setup.is_domain_known}
        # An average over the rest of a pool would mislead.
        failed = {f.system: f.reason for f in failures if setup.is_pooled and f.setup == setup.name}
        systems = [name for name in recipes if name not in refused | failed]
        table = SetupResults([test.domain for test in tests], {}, {}, {}, None)
        if systems:
            cells = {name: {t.domain: whole.get((name, t)) for t in tests} for name in systems}
            means = sorted({test.mean for test in tests})
            members = {mean: [t.domain for t in tests if t.mean == mean] for mean in means}
            first = baseline if baseline in systems else systems[0]
            table = tabulate(cells, members, first, recipes[first].settings.significance, seeds[0])
        pooled = systems if setup.is_pooled else []
        scores = {name: domain_scores({t.domain: whole[name, t] for t in tests}) for name in pooled}
        tables[setup.name] = replace(table, scores=scores, refused=refused, failed=failed)
    return tables
