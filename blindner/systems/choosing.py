"""Choosing entities among spans that may overlap."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Real

from ..errors import BlindnerError
from .parts import Prediction

# At most 1 / threshold spans hold any one token, so this keeps the time linear in the text.
LEAST_THRESHOLD = 0.0001

Scored = tuple[tuple[int, int, str], float]


def check_threshold(threshold: object) -> None:
    if not isinstance(threshold, Real) or not LEAST_THRESHOLD <= float(threshold) <= 1:
        limits = f"from {LEAST_THRESHOLD} to 1"
        raise BlindnerError(f"`threshold=` is a probability {limits}, not {threshold!r}.")


def scored(prediction: Prediction) -> Iterable[Scored]:
    chances = prediction.confidences or [0.0] * len(prediction.spans)
    return zip(prediction.spans, chances, strict=True)


def chosen(forced: Sequence[tuple[int, int, str]], offered: Prediction) -> Prediction:
    """The forced spans in turn, then the offered from the likeliest, where there is still room."""
    likeliest_first = sorted(scored(offered), key=lambda item: (-item[1], item[0]))
    taken: set[int] = set()
    kept = []
    for span, chance in chain(((span, 1.0) for span in forced), likeliest_first):
        if taken.isdisjoint(tokens := range(span[0], span[1])):
            taken.update(tokens)
            kept.append((span, chance))
    kept.sort()
    return Prediction([span for span, _ in kept], [chance for _, chance in kept])
