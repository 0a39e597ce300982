"""How often each test marks two equally good systems, and how often the intervals hold the truth.

    python benchmarks/calibration.py [--trials N]

The thresholds in blindner/evaluation/significance.py are read from the table that this prints.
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
# Found and spurious spans per gold entity. Either pair gives an F1 of 70 in the population.
BALANCED = (0.7, 0.3)
CAUTIOUS = (0.6, 0.8 / 7)
TRUE_F1 = 70.0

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


def run_trial(rng: np.random.Generator, gold: Integers, alike: bool) -> dict[str, float]:
    ease = rng.uniform(-0.15, 0.15, len(gold))
    rates = {"a": BALANCED, "b": BALANCED if alike else CAUTIOUS}
    runs = {name: [simulate_system(rng, gold, ease, *rates[name])] for name in rates}
    group = DomainGroup([PairedDomain("", runs, RESAMPLES, int(rng.integers(1 << 62)))])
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
    rows = []
    for low, high in BANDS:
        # Five documents of even size are never as few as these.
        shapes = [sizes for name, sizes in SIZES.items() if name != "even" or high > 5]
        outcomes = defaultdict(list)
        for trial in range(trials):
            gold = draw_gold(rng, shapes[trial // 2 % len(shapes)], low, high)
            for name, value in run_trial(rng, gold, alike=trial % 2 == 0).items():
                outcomes[name].append(value)
        rows.append([f"{low} to {high}", *(f"{100 * np.mean(v):.1f}" for v in outcomes.values())])
    print(text_table(["Effective documents", *outcomes], rows))
    error = 100 * np.sqrt(0.05 * 0.95 / trials)
    print(f"\nPercent of {trials:,} trials a row. Standard errors are about {error:.1f}.")


if __name__ == "__main__":
    # The table shows what an interval would do below its threshold too.
    with patch.object(significance, "FEWEST_FOR_INTERVAL", 0):
        main()
