"""L-BFGS on feature dicts by the native trainer, with the meaning that CRFsuite gives to each
parameter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from ..arrays import Bools, Doubles, Floats, Ints, Longs, positions_in
from ..crf.chain import Chain
from ..crf.design import Weights
from ..crf.native.lbfgs import until_settled
from ..crf.native.objective import Pairs
from ..crf.native.retracing import Path
from ..crf.native.trainer import Training
from ..jit import kernel
from .factoring import factored
from .features import Features, Reader, Words
from .log import Log, dev_scores
from .modelfile import model_bytes

Examples = Iterable[tuple[Any, Any]]

# Given this many iterations, CRFsuite ends so near the optimum that any way there will do.
_ENOUGH_ITERATIONS = 300


def fit_model(
    examples: Examples, dev: Examples, parameters: dict[str, Any], threads: int, log: Log
) -> bytes:
    """A CRFsuite model file's content. `parameters` go by CRFsuite's names."""
    reader = Reader()
    features, gold = reader.read(examples)
    if not len(gold):
        raise ValueError("There are no tokens to train on.")
    dev_features, dev_gold = reader.read(dev)
    labels, families = list(reader.labels), reader.names.families[: reader.names.used[0]]
    pairs = _pairs(features, gold, len(families), len(labels), parameters)
    design, attributes = factored(features, families)
    del features
    held_out = (
        _HeldOut(dev_features, dev_gold, families, attributes, labels) if len(dev_gold) else None
    )
    log.prepared(sum(map(np.count_nonzero, pairs)), parameters)

    problem = (design, gold, len(labels), parameters["c1"], parameters["c2"])
    path = Path(*(parameters[name] for name in Path._fields))
    pairs = Pairs(pairs.state[attributes], pairs.transitions)
    with closing(Training(*problem, pairs, threads)) as training:
        if 0 < path.max_iterations < _ENOUGH_ITERATIONS:
            steps = training.retrace(path)
        else:
            steps = training.descend(path.max_iterations or 2**31)
        for step in until_settled(steps, parameters["delta"], parameters["period"]):
            _, norm, slope = sizes = training.sizes(step)
            if step.number:
                log.iteration(
                    step, sizes, held_out.scores(training.weights(step)) if held_out else ()
                )
            if slope <= parameters["epsilon"] * max(norm, 1.0):
                break
        weights = training.weights(step)
    log.optimised()

    used = np.flatnonzero(weights.state.any(axis=1))
    used = used[np.argsort(attributes[used])]
    names = [label.encode() for label in labels], reader.names.spelt(attributes[used])
    model = model_bytes(*names, weights.state[used], weights.transitions)
    log.stored(sizes[0], len(used))
    return model


class _HeldOut:
    """The dev set, which is scored at each iteration and changes nothing."""

    def __init__(
        self, features: Features, gold: Ints, families: Words, trained: Longs, labels: list[str]
    ) -> None:
        self._design, attributes = factored(features, families)
        self._rows = np.argsort(trained)[attributes]
        self._gold, self._labels = gold, labels

    def scores(self, weights: Weights) -> Iterator[str]:
        unary = Weights(weights.state[self._rows], weights.transitions).unary(self._design)
        starts = self._design.sentence_starts
        found = Chain(unary, weights.transitions.astype(np.float64), starts).best_path()
        return dev_scores(self._labels, self._gold, found, starts)


def _pairs(
    features: Features, gold: Ints, attributes: int, labels: int, parameters: dict[str, Any]
) -> Pairs:
    """A pair has a weight if it occurs, even with the value zero, or if all possible ones are
    asked for; and if its values sum to the least frequency."""
    sums, seen = _tally(*features.tokens, features.values, gold, attributes, labels)
    if parameters["feature.possible_states"]:
        seen |= seen.any(axis=1, keepdims=True)
    inner = np.flatnonzero(positions_in(features.sentence_starts))
    follows = np.bincount(gold[inner - 1] * labels + gold[inner], minlength=labels**2)
    may_follow = (follows > 0) | parameters["feature.possible_transitions"]
    least = parameters["feature.minfreq"]
    return Pairs(seen & (sums >= least), (may_follow & (follows >= least)).reshape(labels, labels))


@kernel
def _tally(
    starts: Longs, items: Ints, values: Floats, gold: Ints, attributes: int, labels: int
) -> tuple[Doubles, Bools]:
    sums, seen = np.zeros((attributes, labels)), np.zeros((attributes, labels), np.bool_)
    for token, label in enumerate(gold):
        for j in range(starts[token], starts[token + 1]):
            sums[items[j], label] += values[j]
            seen[items[j], label] = True
    return sums, seen
