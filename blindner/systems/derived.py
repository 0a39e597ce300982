"""Training text that tasks make: the sources recased, or external text with a teacher's labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..arrays import Doubles
from ..data.document import Document
from ..data.table import TokenTable
from ..execution.tasks import Task
from .parts import Part


@dataclass(frozen=True, eq=False)
class DerivedPart:
    """It stands where a part does. In a CRF's loss, each of its sentences counts `weight` times."""

    domain: str
    split: str
    table: Task[TokenTable]
    labelled: Task[tuple[Document, ...]]
    weight: float = 1.0


AnyPart: TypeAlias = Part | DerivedPart


def weight_of(part: AnyPart) -> float:
    return part.weight if isinstance(part, DerivedPart) else 1.0


def sentence_weights(parts: Sequence[AnyPart]) -> Task[Doubles] | None:
    """None where every sentence counts once."""
    weights = list(map(weight_of, parts))
    if set(weights) == {1.0}:
        return None
    return Task(_by_sentence, [part.table for part in parts], weights)


def _by_sentence(tables: Sequence[TokenTable], weights: Sequence[float]) -> Doubles:
    counts = [len(table.sentence_starts) - 1 for table in tables]
    return np.repeat(np.array(weights, np.float64), counts)
