"""The best in-domain model for each sentence, chosen with its gold labels: an upper bound."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Longs
from ...data.document import Document


def oracle_choice(
    gold: Sequence[Document], by_model: Sequence[Sequence[Document]], draws: random.Random
) -> tuple[list[Document], list[int]]:
    """The documents with the highest F1 that any choice gives, and how often each model is taken.

    The best F1 of each sentence would not do: it cannot tell one wrong entity from five.
    """
    truths = [set(s.spans) for d in gold for s in d.sentences]
    guesses = list(
        zip(*([s for d in documents for s in d.sentences] for documents in by_model), strict=True)
    )
    counts = [
        [(len(truth.intersection(guess.spans)), len(guess.spans)) for guess in row]
        for truth, row in zip(truths, guesses, strict=True)
    ]
    correct, predicted = np.array(counts, np.int64).reshape(-1, len(by_model), 2).transpose(2, 0, 1)
    merits = _merits(correct, predicted, sum(map(len, truths)))
    models = [draws.choice(np.flatnonzero(row == row.max()).tolist()) for row in merits]
    chosen = (row[model] for row, model in zip(guesses, models, strict=True))
    documents = [replace(d, sentences=tuple(next(chosen) for _ in d.sentences)) for d in gold]
    return documents, [models.count(model) for model in range(len(by_model))]


def _merits(correct: Longs, predicted: Longs, gold: int) -> Longs:
    """[sentence, model] values whose row maxima together give the best F1.

    Dinkelbach's method: take the largest 2 · correct − F1 · predicted, until F1 stops rising.
    """
    sentences, above, below = np.arange(len(correct)), 0, 1
    while True:
        merits: Longs = 2 * correct * below - above * predicted
        taken = sentences, merits.argmax(axis=1)
        new_above, new_below = 2 * int(correct[taken].sum()), int(predicted[taken].sum()) + gold
        if new_above * below <= above * new_below:
            return merits
        above, below = new_above, new_below
