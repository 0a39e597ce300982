"""A fit's progress in the lines that CRFsuite logs.

python-crfsuite's trainer parses those into `training_log_`, and prints them if it is verbose.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import Ints, Longs
from ..crf.native.lbfgs import Step


class Log:
    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer
        self._started = self._lap_started = time.perf_counter()
        trainer._before_train()
        self._say("", "Feature generation")

    def prepared(self, features: int, parameters: dict[str, Any]) -> None:
        self._say(f"Number of features: {features}", f"Seconds required: {self._lap():.3f}", "")
        self._say(
            "L-BFGS optimization", *(f"{key}: {value}" for key, value in parameters.items()), ""
        )

    def iteration(self, step: Step, sizes: tuple[int, float, float], scores: Iterable[str]) -> None:
        active, norm, slope = sizes
        self._say(
            f"***** Iteration #{step.number} *****",
            f"Loss: {max(step.loss, 0.0):f}",
            f"Feature norm: {norm:f}",
            f"Error norm: {slope:f}",
            f"Active features: {active}",
            f"Line search trials: {step.trials}",
            f"Line search step: {step.length:f}",
            f"Seconds required for this iteration: {self._lap():.3f}",
            *scores,
            "",
        )

    def optimised(self) -> None:
        seconds = time.perf_counter() - self._started
        self._say(f"Total seconds required for training: {seconds:.3f}", "", "Storing the model")

    def stored(self, features: int, attributes: int) -> None:
        self._say(
            f"Number of active features: {features}", f"Number of active attributes: {attributes}"
        )
        self._say(f"Seconds required: {self._lap():.3f}", "")

    def _lap(self) -> float:
        before, self._lap_started = self._lap_started, time.perf_counter()
        return self._lap_started - before

    def _say(self, *lines: str) -> None:
        for line in lines:
            self._trainer.message(line + "\n")


def dev_scores(labels: Sequence[str], gold: Ints, found: Ints, starts: Longs) -> Iterator[str]:
    """Scores by token. As in CRFsuite, a label that the gold lacks enters the means as zero."""
    right = gold == found
    matches, guesses, wanted = (
        np.bincount(tags, minlength=len(labels)) for tags in (gold[right], found, gold)
    )
    scores = np.column_stack(
        [matches / np.maximum(total, 1) for total in (guesses, wanted, (guesses + wanted) / 2)]
    )
    yield "Performance by label (#match, #model, #ref) (precision, recall, F1):"
    for label, *counts, row in zip(labels, matches, guesses, wanted, scores, strict=True):
        shown = [f"{score:.4f}" if counts[-1] else "******" for score in row]
        yield f"    {label}: ({', '.join(map(str, counts))}) ({', '.join(shown)})"
    means = ", ".join(f"{mean:f}" for mean in scores.mean(axis=0))
    yield f"Macro-average precision, recall, F1: ({means})"
    for name, hits in (("Item", right), ("Instance", np.logical_and.reduceat(right, starts[:-1]))):
        yield f"{name} accuracy: {hits.sum()} / {len(hits)} ({hits.mean():.4f})"
