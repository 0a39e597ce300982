"""A CRF over feature groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Doubles, Ints, require
from ..crf.chain import Chain
from ..crf.design import Weights
from ..crf.native import trainer
from ..errors import BlindnerError
from ..settings.sections import CrfSettings
from .columns import AnnotatedText
from .encoder import Encoder
from .labels import Labels
from .templates import Group


@dataclass(frozen=True)
class Crf:
    encoder: Encoder
    labels: Labels
    weights: Weights

    def __post_init__(self) -> None:
        shape = (self.encoder.starts[-1], len(self.labels.tags))
        require(self.weights.state.shape == shape, "CRF weights")

    @classmethod
    def fit(
        cls,
        text: AnnotatedText,
        labels: Labels,
        gold: Ints,
        groups: Sequence[Group],
        settings: CrfSettings,
        threads: int = 1,
        sentence_weights: Doubles | None = None,
    ) -> Crf:
        """A sentence of weight 2 counts as two copies of it would; each has 1 by default."""
        if sentence_weights is not None and settings.trainer != "native":
            raise BlindnerError("Weighted sentences need crf.trainer=native.")
        encoder = Encoder.fit(text, groups)
        penalties = {group.name: group.penalty for group in groups}
        variances = np.repeat(
            [1 / penalties[t.group] for t in encoder.templates], np.diff(encoder.starts)
        )
        problem = (encoder.design(text), gold, len(labels.tags), settings)
        if settings.trainer == "native":
            return cls(
                encoder, labels, trainer.train(*problem, threads, variances, sentence_weights)
            )
        from ..crf import crfsuite

        return cls(encoder, labels, crfsuite.train(*problem, variances))

    def chain(self, text: AnnotatedText) -> Chain:
        """The scores of the text, with no label sequence forbidden yet."""
        unary = self.weights.unary(self.encoder.design(text))
        return Chain(unary, self.weights.transitions.astype(np.float64), text.table.sentence_starts)

    def top_features(self, count: int) -> dict[str, list[tuple[str, float]]]:
        top = {}
        for tag, weights in zip(self.labels.tags, self.weights.state.T, strict=True):
            best = np.argsort(-weights, kind="stable")[:count]
            top[tag] = [
                (self.encoder.describe(a), float(weights[a])) for a in best if weights[a] > 0
            ]
        return top
