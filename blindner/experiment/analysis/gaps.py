"""What blindness costs: F1 on each target's test split, without and with its other splits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from ...evaluation import Counts
from ...runs.analyses import Gap
from ...runs.results import BLIND, IN_DOMAIN, Results
from ..job import Attempt
from ..runner import Runner


def with_gaps(results: Results, attempts: Sequence[Attempt], runner: Runner) -> Results:
    scores: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for attempt in attempts:
        test, counts = attempt.test, attempt.counts
        is_test = test.in_order([p.split == "test" for p in test.parts for _ in p.documents])
        f1 = Counts(counts.types, counts.array[is_test]).overall.f1
        scores[test.domain, attempt.job.name, test.setup.name].append(f1)
    gaps: dict[str, dict[str, Gap]] = {}
    for domain, system in dict.fromkeys(cell[:2] for cell in scores):
        blind, seen = (scores.get((domain, system, setup), []) for setup in (BLIND, IN_DOMAIN))
        if len(blind) == len(seen) == len(results.seeds):
            gaps.setdefault(domain, {})[system] = Gap(fmean(blind), fmean(seen))
    return replace(results, gaps=gaps)
