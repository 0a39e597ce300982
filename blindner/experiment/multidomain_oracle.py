"""The best in-domain model for each sentence, chosen with its gold labels: an upper bound."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from ..data.document import Document, Sentence


def oracle_choice(
    gold: Sequence[Document], by_model: Sequence[Sequence[Document]], draws: random.Random
) -> tuple[list[Document], list[int]]:
    """The documents as the oracle tags them, and for how many sentences it took each model."""
    chosen, times = [], [0] * len(by_model)
    for document, *versions in zip(gold, *by_model, strict=True):
        sentences = []
        for truth, *guesses in zip(*(d.sentences for d in (document, *versions)), strict=True):
            merits = [_merit(truth, guess) for guess in guesses]
            best = max(merits)
            model = draws.choice([number for number, own in enumerate(merits) if own == best])
            times[model] += 1
            sentences.append(guesses[model])
        chosen.append(replace(document, sentences=tuple(sentences)))
    return chosen, times


def _merit(truth: Sentence, guess: Sentence) -> Fraction | int:
    """F1; or where the sentence has no entity, the fewer tokens in entities the better."""
    if not truth.spans:
        return -sum(span.end - span.start for span in guess.spans)
    correct = len(set(truth.spans) & set(guess.spans))
    return Fraction(2 * correct, len(truth.spans) + len(guess.spans))
