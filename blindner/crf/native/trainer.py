"""Fitting weights with the native objective."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property

import numpy as np

from ...arrays import Doubles, Floats, Ints, require
from ...jit import kernel
from ...settings.sections import CrfSettings
from ..design import Design, Weights
from .lbfgs import Step, descend, until_settled
from .merging import merge_twins
from .objective import Objective, Pairs
from .orthants import Orthants, Smooth
from .retracing import Path, retrace
from .team import Team

# On fewer tokens than this, handing work to a thread costs more than the work.
_TOKENS_PER_THREAD = 20_000


def train(
    design: Design,
    gold: Ints,
    label_count: int,
    settings: CrfSettings,
    threads: int = 1,
    variances: Doubles | None = None,
    sentence_weights: Doubles | None = None,
) -> Weights:
    """Minimise until the settings say to stop. The other arguments are those of `Training`."""
    problem = (design, gold, label_count, settings.c1, settings.c2, settings.pairs == "all")
    with closing(Training(*problem, threads, variances, sentence_weights)) as training:
        *_, last = until_settled(training.descend(settings.max_iterations), settings.tolerance)
        return training.weights(last)


class Training:
    """One fit, whose caller decides when to stop.

    A weight w of an attribute costs c1·|w|/√v + c2·w²/v, where v is the attribute's entry in
    `variances`, one by default. A sentence of weight 2 counts as two copies of it would.
    """

    def __init__(
        self,
        design: Design,
        gold: Ints,
        label_count: int,
        c1: float,
        c2: float,
        pairs: Pairs | bool,
        threads: int = 1,
        variances: Doubles | None = None,
        sentence_weights: Doubles | None = None,
    ) -> None:
        if sentence_weights is not None:
            require(len(sentence_weights) == len(design.sentence_starts) - 1, "sentence weights")
            require(
                np.isfinite(sentence_weights).all() and sentence_weights.min() >= 0,
                "sentence weights",
            )
        variances = np.ones(design.attribute_count) if variances is None else variances
        # Twins can share a parameter only if all else is the same for them too.
        kinds = variances.view(np.uint64) if c1 else np.zeros(len(variances), np.uint64)
        if isinstance(pairs, Pairs):
            kinds = kinds + pairs.state @ np.random.default_rng(1).integers(
                2**64, size=label_count, dtype="u8"
            )
        self._merged = merged = merge_twins(design, variances, kinds)
        if isinstance(pairs, Pairs):
            pairs = Pairs(pairs.state[merged.kept], pairs.transitions)
        self._team = Team(max(1, min(threads, len(gold) // _TOKENS_PER_THREAD)))
        self._objective = objective = Objective(
            merged.design,
            gold,
            label_count,
            c2 / merged.variances,
            c2,
            pairs,
            self._team,
            sentence_weights,
        )
        self._l1 = Smooth()
        if c1:
            self._l1 = Orthants(objective.by_parameter(c1 / np.sqrt(variances[merged.kept]), c1))

    def close(self) -> None:
        self._team.close()

    @cached_property
    def _twins(self) -> Floats:
        return self._objective.by_parameter(np.bincount(self._merged.merged_into).astype(float), 1)

    def descend(self, max_iterations: int) -> Iterator[Step]:
        """The quickest way to the optimum."""
        return descend(self._objective, self._l1, max_iterations, self._team)

    def retrace(self, path: Path) -> Iterator[Step]:
        """CRFsuite's way."""
        return retrace(self._objective, self._l1, self._twins, path, self._team)

    def weights(self, step: Step) -> Weights:
        state, transitions = self._objective.weights(step.point)
        return Weights(self._merged.spread(state), transitions.copy(), step.loss, step.number)

    def sizes(self, step: Step) -> tuple[int, float, float]:
        """How many weights are not zero, their norm, and the norm of the steepest slope."""
        active, squares, slopes = _sizes(step.point, step.steepest, self._twins)
        return round(active), math.sqrt(squares), math.sqrt(slopes)


@kernel
def _sizes(point: Floats, steepest: Floats, twins: Floats) -> tuple[float, float, float]:
    active, squares, slopes = 0.0, 0.0, 0.0
    for i in range(len(twins)):
        active += twins[i] * np.float32(point[i] != 0)
        squares += point[i] * point[i] / twins[i]
        slopes += steepest[i] * steepest[i] * twins[i]
    return active, squares, slopes
