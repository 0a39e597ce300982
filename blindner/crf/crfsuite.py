"""Training by sklearn-crfsuite: the reference, and the way to the online algorithms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse
import sklearn_crfsuite

from ..arrays import Doubles, Ints
from ..settings.sections import CrfSettings
from .design import Design, Weights
from .ragged import Ragged

# CRFsuite drops a pair whose summed values lie below this, and dense values may be negative.
_KEEP_EVERY_PAIR = -1e30
_SENTENCES_AT_ONCE = 500


def train(
    design: Design,
    gold: Ints,
    label_count: int,
    settings: CrfSettings,
    variances: Doubles | None = None,
) -> Weights:
    """CRFsuite has one penalty, so a variance of v is had by scaling the attribute by √v."""
    scales = np.ones(design.attribute_count) if variances is None else np.sqrt(variances)
    model = estimator(settings)
    model.fit(feature_dicts(design, scales), label_lists(design, gold))
    weights = weights_of(model, design.attribute_count, label_count)
    return replace(weights, state=(weights.state * scales[:, None]).astype(np.float32))


def estimator(settings: CrfSettings) -> Any:
    by_algorithm: dict[str, dict[str, float]] = {
        "lbfgs": {"c1": settings.c1, "c2": settings.c2, "delta": settings.tolerance},
        "l2sgd": {"c2": settings.c2, "delta": settings.tolerance},
    }
    return sklearn_crfsuite.CRF(
        algorithm=settings.algorithm,
        max_iterations=settings.max_iterations,
        min_freq=_KEEP_EVERY_PAIR,
        all_possible_states=settings.pairs == "all",
        all_possible_transitions=True,
        **by_algorithm.get(settings.algorithm, {}),
    )


def feature_dicts(
    design: Design, scales: Doubles | None = None
) -> Iterator[list[dict[str, float]]]:
    """Sentence by sentence. Names are numbers, since CRFsuite mangles some text."""
    rows = scipy.sparse.vstack(
        [scipy.sparse.identity(design.attribute_count), _bundle_matrix(design)], format="csr"
    )
    if scales is not None:
        rows = rows @ scipy.sparse.diags_array(scales)
    tokens = _matrix(design.tokens, design.row_count)
    for first in range(0, len(design.sentence_starts) - 1, _SENTENCES_AT_ONCE):
        starts = design.sentence_starts[first : first + _SENTENCES_AT_ONCE + 1]
        chunk = tokens[starts[0] : starts[-1]] @ rows
        names, values = list(map(str, chunk.indices.tolist())), chunk.data.tolist()
        items = [dict(zip(names[a:b], values[a:b], strict=True)) for a, b in pairwise(chunk.indptr)]
        yield from (items[a:b] for a, b in pairwise(starts - starts[0]))


def label_lists(design: Design, gold: Ints) -> list[list[str]]:
    return [list(map(str, gold[a:b].tolist())) for a, b in pairwise(design.sentence_starts)]


def weights_of(model: Any, attribute_count: int, label_count: int) -> Weights:
    state = np.zeros((attribute_count, label_count), np.float32)
    transitions = np.zeros((label_count, label_count), np.float32)
    for table, found in ((state, model.state_features_), (transitions, model.transition_features_)):
        for (row, label), weight in found.items():
            table[int(row), int(label)] = weight
    last = model.training_log_.last_iteration or {}
    return Weights(state, transitions, float(last.get("loss", 0.0)), int(last.get("num", 0)))


def _matrix(lists: Ragged, columns: int) -> Any:
    entries = (np.ones(len(lists.items)), lists.items, lists.starts)
    return scipy.sparse.csr_array(entries, shape=(lists.size, columns), copy=True)


def _bundle_matrix(design: Design) -> Any:
    matrix = _matrix(design.bundles, design.attribute_count)
    for block in design.dense:
        cells = scipy.sparse.coo_array(block.values)
        places = (cells.row + block.bundle, cells.col + block.attribute)
        matrix = matrix + scipy.sparse.csr_array((cells.data, places), shape=matrix.shape)
    return matrix
