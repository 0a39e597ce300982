"""Several systems on the same documents, and the paired tests between two of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np

from ..errors import BlindnerError
from . import significance
from .counts import CORRECT, GOLD, PREDICTED, Counts
from .resampling import (
    Floats,
    Integers,
    all_subset_sums,
    bootstrap_sums,
    named_generator,
    random_subset_sums,
)
from .significance import FEWEST_DOCUMENTS, TIE, PValues

Test = Literal["bootstrap", "t-test", "randomisation"]


def _f1(sums: Floats | Integers) -> Floats:
    """F1 from a last axis of (correct, predicted + gold)."""
    f1: Floats = 200.0 * sums[..., 0] / np.maximum(sums[..., 1], 1)
    return f1


class PairedDomain:
    """One domain's counts for every run: a system at one seed.

    Resamples are drawn once, when first needed, from the seed and the domain's name, and all runs
    share them.
    """

    def __init__(
        self, name: str, runs: Mapping[str, Sequence[Counts]], resamples: int, seed: int
    ) -> None:
        self.name = name
        self.resamples = resamples
        self._seed = seed
        self._runs: dict[str, slice] = {}
        tables: list[Integers] = []
        gold = np.zeros(0, np.int64)
        for system, seeds in runs.items():
            self._runs[system] = slice(len(tables), len(tables) + len(seeds))
            tables += [counts.by_document for counts in seeds]
            gold = tables[0][:, GOLD]
            if not all(np.array_equal(t[:, GOLD], gold) for t in tables[self._runs[system]]):
                raise BlindnerError(
                    f"In the domain {name!r}, the counts of {system!r} are of other gold documents "
                    "than the first counts given. A paired test needs the same documents in order."
                )
        self.documents = len(gold)
        # Where every system failed, the gold is not known, and the domain stays a hole.
        self.lacks_gold = bool(tables) and not gold.any()
        self.effective_documents = significance.effective_documents(gold)
        stacked = np.stack(tables, axis=1) if tables else np.zeros((0, 0, 3), np.int64)
        sizes = stacked[..., PREDICTED] + stacked[..., GOLD]
        self._values = np.stack([stacked[..., CORRECT], sizes], axis=2)  # [documents, runs, 2]
        self._totals = self._values.sum(axis=0)

    def has(self, system: str) -> bool:
        return system in self._runs

    def f1_by_seed(self, system: str) -> Floats:
        return _f1(self._totals[self._runs[system]])

    def f1(self, system: str) -> float:
        return float(self.f1_by_seed(system).mean())

    def resampled_f1(self, system: str) -> Floats:
        """F1 in each bootstrap resample, as the mean over seeds."""
        means: Floats = self._bootstrap[:, self._runs[system]].mean(axis=1)
        return means

    def deviations(self, system: str, rival: str | None) -> Floats:
        """How far each resample moves F1, or its lead over `rival`."""
        moved = self.resampled_f1(system) - self.f1(system)
        return moved if rival is None else moved - self.deviations(rival, None)

    def telling_documents(self, system: str, rival: str | None) -> float:
        """Only documents on which two systems differ tell how far their difference varies."""
        differing = self.documents if rival is None else len(self.differences(system, rival))
        return min(self.effective_documents, max(differing, FEWEST_DOCUMENTS))

    def differences(self, system: str, rival: str) -> Integers:
        """[documents, pairs of runs, 2]: what a swap moves, for the documents where it matters."""
        ours, theirs = self._pair_runs(system, rival)
        moved = self._values[:, theirs] - self._values[:, ours]
        differing: Integers = moved[moved.any(axis=(1, 2))]
        return differing

    def swapped_deltas(self, system: str, rival: str, *, exact: bool) -> Floats:
        """The difference in F1 after the two trade their output on some of the documents."""
        ours, theirs = self._pair_runs(system, rival)
        if exact:
            columns = self.differences(system, rival).reshape(-1, 2 * len(ours))
            moved = all_subset_sums(columns).reshape(-1, len(ours), 2)
        else:
            moved = self._swapped[:, theirs] - self._swapped[:, ours]
        deltas = _f1(self._totals[ours] + moved) - _f1(self._totals[theirs] - moved)
        means: Floats = deltas.mean(axis=1)
        return means

    def _pair_runs(self, system: str, rival: str) -> tuple[Integers, Integers]:
        """Runs side by side. Unequal numbers of seeds are repeated until they match."""
        ours, theirs = (np.arange(len(self._totals))[self._runs[name]] for name in (system, rival))
        pairs = math.lcm(len(ours), len(theirs))
        return np.resize(ours, pairs), np.resize(theirs, pairs)

    @cached_property
    def _columns(self) -> Integers:
        return self._values.reshape(self.documents, self._totals.size)

    @cached_property
    def _bootstrap(self) -> Floats:
        rng = named_generator(self._seed, "bootstrap", self.name)
        return _f1(
            bootstrap_sums(self._columns, self.resamples, rng).reshape(self.resamples, -1, 2)
        )

    @cached_property
    def _swapped(self) -> Floats:
        rng = named_generator(self._seed, "randomisation", self.name)
        return random_subset_sums(self._columns, self.resamples, rng).reshape(self.resamples, -1, 2)


@dataclass(frozen=True)
class DomainGroup:
    """The mean over one or more domains. Documents are resampled or swapped within each."""

    domains: Sequence[PairedDomain]

    @property
    def documents(self) -> int:
        return sum(domain.documents for domain in self.domains)

    @property
    def effective_documents(self) -> float:
        """Kish's size again, with every domain that has entities carrying the same weight."""
        sizes = [d.effective_documents for d in self.domains if d.effective_documents]
        return len(sizes) ** 2 / sum(1 / size for size in sizes) if sizes else 0.0

    def has(self, system: str) -> bool:
        return all(domain.has(system) for domain in self.domains)

    def choose_test(self, wanted: Test | Literal["auto"]) -> Test:
        """Randomisation wherever one of the domains needs it, since it is valid for all."""
        if any(domain.documents < FEWEST_DOCUMENTS for domain in self.domains):
            return "randomisation"
        if wanted != "auto":
            return wanted
        enough = self._smallest >= significance.FEWEST_FOR_BOOTSTRAP
        return "bootstrap" if enough else "randomisation"

    def f1(self, system: str) -> float:
        return math.fsum(domain.f1(system) for domain in self.domains) / len(self.domains)

    def sd(self, system: str) -> float | None:
        """The sample standard deviation over seeds, if every domain has the same two or more."""
        scores = [domain.f1_by_seed(system) for domain in self.domains]
        if len(scores[0]) < 2 or len({len(seeds) for seeds in scores}) > 1:
            return None
        return float(np.mean(scores, axis=0).std(ddof=1))

    def delta(self, system: str, rival: str) -> float:
        delta = self.f1(system) - self.f1(rival)
        return delta if abs(delta) > TIE else 0.0

    def interval(self, system: str, rival: str | None = None) -> tuple[float, float] | None:
        """A 95% interval for F1, or for its lead over `rival`. None if documents are too few."""
        if self._smallest < significance.FEWEST_FOR_INTERVAL:
            return None
        estimate = self.f1(system) - (0 if rival is None else self.f1(rival))
        draws = estimate + significance.widened_mean(
            np.array([domain.deviations(system, rival) for domain in self.domains]),
            np.array([domain.telling_documents(system, rival) for domain in self.domains]),
        )
        return significance.percentile_interval(draws, 0 if rival is None else -100, 100)

    def p_values(self, test: Test, system: str, rival: str) -> PValues:
        delta = self.delta(system, rival)
        if test == "randomisation":
            return self._randomisation(delta, system, rival)
        draws = [d.resampled_f1(system) - d.resampled_f1(rival) for d in self.domains]
        resampled = np.mean(draws, axis=0)
        if test == "t-test":
            return significance.t_test(delta, resampled, self.documents - len(self.domains))
        return significance.tail_shares(delta, resampled - delta)

    def _randomisation(self, delta: float, system: str, rival: str) -> PValues:
        differing = sum(len(domain.differences(system, rival)) for domain in self.domains)
        exact = significance.can_enumerate(differing, self.domains[0].resamples)
        parts = [domain.swapped_deltas(system, rival, exact=exact) for domain in self.domains]
        if exact:
            total = reduce(lambda sums, part: np.add.outer(sums, part).ravel(), parts)
        else:
            total = np.sum(parts, axis=0)
        return significance.tail_shares(delta, total / len(parts), exact=exact)

    @property
    def _smallest(self) -> float:
        return min(domain.effective_documents for domain in self.domains)
