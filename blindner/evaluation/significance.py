"""From resampled differences to p-values and intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from .resampling import Floats, Integers, all_subset_sums, random_subset_sums

ALPHA = 0.05
# Swapping four documents gives 16 outcomes, so no p-value lies below 1/16.
FEWEST_DOCUMENTS = 5
# In effective documents. benchmarks/calibration.py is the simulation behind both.
FEWEST_FOR_BOOTSTRAP = 50
FEWEST_FOR_INTERVAL = 5
# Differences in F1 below this are rounding error, and count as ties.
TIE = 1e-9


class PValues(NamedTuple):
    """One-tailed: `better` is small when a system beats its rival, `worse` when it loses."""

    better: float
    worse: float


def effective_documents(entities: Integers) -> float:
    """Kish's effective sample size, with each document weighted by its gold entities."""
    return int(entities.sum()) ** 2 / max(int((entities**2).sum()), 1)


def tail_shares(delta: float, null: Floats, *, exact: bool = False) -> PValues:
    """How often `null` reaches `delta`. A sample, unlike an enumeration, counts `delta` itself."""
    extra = 0 if exact else 1
    above = int(np.count_nonzero(null >= delta - TIE))
    below = int(np.count_nonzero(null <= delta + TIE))
    return PValues((above + extra) / (len(null) + extra), (below + extra) / (len(null) + extra))


def t_test(delta: float, resampled: Floats, degrees_of_freedom: int) -> PValues:
    """Student's t, for `delta` over its bootstrap standard error."""
    error = float(resampled.std(ddof=1))
    if error < TIE:  # t is 0/0 or infinite; the resamples support no more than their own share
        return tail_shares(delta, resampled - delta)
    t = delta / error
    return PValues(float(stdtr(degrees_of_freedom, -t)), float(stdtr(degrees_of_freedom, t)))


def can_enumerate(units: int, resamples: int) -> bool:
    """Whether all 2 ** units subsets are no more than `resamples` random ones."""
    return units < resamples.bit_length()


def sign_flip_test(deltas: Sequence[float], resamples: int, rng: np.random.Generator) -> PValues:
    """Whether `deltas` sum to more, or less, than they would with random signs."""
    values = np.array([delta for delta in deltas if delta]).reshape(-1, 1)
    exact = can_enumerate(len(values), resamples)
    flipped = all_subset_sums(values) if exact else random_subset_sums(values, resamples, rng)
    total = float(values.sum())
    return tail_shares(total, total - 2 * flipped[:, 0], exact=exact)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def widened_mean(deviations: Floats, documents: Floats) -> Floats:
    """The mean of [domains, resamples] bootstrap deviations, as wide as a 95% interval needs.

    A bootstrap of n documents divides the variance by n where n - 1 is unbiased, and reads z where
    Student's t is due. The mean takes one t, with Welch and Satterthwaite's degrees of freedom.
    """
    unbiased = deviations * np.sqrt(documents / (documents - 1))[:, None]
    variances = unbiased.var(axis=1) + TIE**2  # never all zero
    freedom = variances.sum() ** 2 / (variances**2 / (documents - 1)).sum()
    quantile = 1 - ALPHA / 2
    widened: Floats = unbiased.mean(axis=0) * stdtrit(freedom, quantile) / ndtri(quantile)
    return widened


def percentile_interval(draws: Floats, lowest: float, highest: float) -> tuple[float, float]:
    """The middle 95% of `draws`, kept within the possible values."""
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2]).clip(lowest, highest).tolist()
    return low, high
