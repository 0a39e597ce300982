"""How often each test marks two equally good systems, and how often the intervals hold the truth.

    python benchmarks/calibration.py [--trials N]

The thresholds in blindner/evaluation/significance.py are read from the first table that this
prints. The second is of the mean over several domains.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable
from typing import get_args
from unittest.mock import patch

import numpy as np

from blindner.evaluation import Counts, significance
from blindner.evaluation.paired import DomainGroup, PairedDomain, Test
from blindner.evaluation.resampling import Floats, Integers
from blindner.report.layout import text_table

# Both tails of a sampled test are at exactly 5% when resamples + 1 is a multiple of 20.
RESAMPLES = 499
BANDS = ((2, 5), (5, 10), (10, 20), (20, 50), (50, 100), (100, 200), (200, 400))
# For each mean, the band of each of its domains.
MEANS = {
    "2 of 5 to 10": [(5, 10)] * 2,
    "5 of 5 to 10": [(5, 10)] * 5,
    "12 of 5 to 10": [(5, 10)] * 12,
    "5 of 10 to 20": [(10, 20)] * 5,
    "5 of 50 to 100": [(50, 100)] * 5,
    "1 of 5 to 10, 4 of 50 to 100": [(5, 10), *[(50, 100)] * 4],
}
# Found and spurious spans per gold entity. Either pair gives an F1 of 70 in the population.
BALANCED = (0.7, 0.3)
CAUTIOUS = (0.6, 0.8 / 7)
TRUE_F1 = 70.0

# The fewest and the most effective documents of a domain.
Band = tuple[int, int]
# Each draws the gold entities of so many documents.
Sizes = Callable[[np.random.Generator, int], Integers]
SIZES: dict[str, Sizes] = {
    "even": lambda rng, n: rng.poisson(20, n),
    "uneven": lambda rng, n: rng.poisson(rng.lognormal(2, 1, n)),
    "short": lambda rng, n: rng.poisson(1.5, n),
}


def simulate_system(
    rng: np.random.Generator, gold: Integers, ease: Floats, found: float, spurious: float
) -> Counts:
    """Errors cluster by document: partly as for every system, partly in this system's own way."""
    recall = found + ease + rng.uniform(-0.15, 0.15, len(gold))
    correct = rng.binomial(gold, recall)
    wrong = rng.poisson(spurious * gold * rng.gamma(4, 1 / 4, len(gold)))
    return Counts(("X",), np.stack([correct, correct + wrong, gold], axis=1)[:, None])


def draw_gold(rng: np.random.Generator, sizes: Sizes, low: int, high: int) -> Integers:
    """The fewest documents, five or more, that reach an effective size drawn from the band."""
    while True:
        wanted = np.exp(rng.uniform(np.log(low), np.log(high)))
        gold = sizes(rng, 5 * high)
        effective = gold.cumsum() ** 2 / np.maximum((gold**2).cumsum(), 1)
        documents = max(int(np.argmax(effective >= wanted)) + 1, significance.FEWEST_DOCUMENTS)
        if low <= effective[documents - 1] < high:
            return gold[:documents]


def simulate_domain(rng: np.random.Generator, band: Band, trial: int) -> PairedDomain:
    """Trials take turns at the documents' sizes, and at whether the two systems err alike."""
    # Five documents of even size are never as few as those of the first band.
    shapes = [sizes for name, sizes in SIZES.items() if name != "even" or band[1] > 5]
    gold = draw_gold(rng, shapes[trial // 2 % len(shapes)], *band)
    ease = rng.uniform(-0.15, 0.15, len(gold))
    rates = {"a": BALANCED, "b": CAUTIOUS if trial % 2 else BALANCED}
    runs = {name: [simulate_system(rng, gold, ease, *rates[name])] for name in rates}
    return PairedDomain("", runs, RESAMPLES, int(rng.integers(1 << 62)))


def judge(group: DomainGroup) -> dict[str, float]:
    outcome = {}
    for test in get_args(Test):
        marked = min(group.p_values(test, "a", "b")) <= significance.ALPHA
        outcome[test] = marked / 2  # the mean of the two tails
    for name, rival, truth in (("Δ covered", "b", 0.0), ("F1 covered", None, TRUE_F1)):
        interval = group.interval("a", rival)
        assert interval is not None
        outcome[name] = interval[0] <= truth <= interval[1]
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000, help="for each row")
    trials = parser.parse_args().trials
    rng = np.random.default_rng(0)
    single = {f"{low} to {high}": [(low, high)] for low, high in BANDS}
    for heading, cases in (("Effective documents", single), ("Mean of domains", MEANS)):
        rows = []
        for case, bands in cases.items():
            outcomes = defaultdict(list)
            for trial in range(trials):
                group = DomainGroup([simulate_domain(rng, band, trial) for band in bands])
                for name, value in judge(group).items():
                    outcomes[name].append(value)
            rows.append([case, *(f"{100 * np.mean(v):.1f}" for v in outcomes.values())])
        print(text_table([heading, *outcomes], rows), end="\n\n")
    error = 100 * np.sqrt(0.05 * 0.95 / trials)
    print(f"Percent of {trials:,} trials a row. Standard errors are about {error:.1f}.")


if __name__ == "__main__":
    # The table shows what an interval would do below its threshold too.
    with patch.object(significance, "FEWEST_FOR_INTERVAL", 0):
        main()
