"""Fitting weights with the native objective."""

from __future__ import annotations

from contextlib import closing

import numpy as np

from ...arrays import Doubles, Ints, require
from ...settings.sections import CrfSettings
from ..design import Design, Weights
from .lbfgs import minimise
from .merging import merge_twins
from .objective import Objective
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
    """The penalty on an attribute's weights is c2 over its entry in `variances`, one by default.

    A sentence of weight 2 counts as two copies of it would.
    """
    if sentence_weights is not None:
        require(len(sentence_weights) == len(design.sentence_starts) - 1, "sentence weights")
        require(((sentence_weights >= 0) & (sentence_weights < np.inf)).all(), "sentence weights")
    merged = merge_twins(
        design, np.ones(design.attribute_count) if variances is None else variances
    )
    with closing(Team(max(1, min(threads, len(gold) // _TOKENS_PER_THREAD)))) as team:
        penalties, all_pairs = settings.c2 / merged.variances, settings.pairs == "all"
        objective = Objective(
            merged.design,
            gold,
            label_count,
            penalties,
            settings.c2,
            all_pairs,
            team,
            sentence_weights,
        )
        found = minimise(objective, settings.max_iterations, settings.tolerance, team)
        state, transitions = objective.weights(found.parameters)
    return Weights(merged.spread(state), transitions.copy(), found.loss, found.iterations)
