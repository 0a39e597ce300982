"""Attributes from a frozen encoder's states."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import scipy.linalg
from threadpoolctl import ThreadpoolController

from ..arrays import Bools, Floats, require
from ..data.table import TokenTable, join_tables
from ..encoders.states import FrozenEncoder
from .annotators import Annotator
from .columns import Columns, Vectors

STATE = "state"

# The projection is fitted on at most this many capitalised tokens, and as many others.
_SAMPLE = 10_000
# Every token's vector has this length, which sets how hard the penalty bears on its weights.
_LENGTH = 4.0
_LEAST_SPREAD = 1e-3


@dataclass(frozen=True)
class FromStates(Annotator, kind="encoder-states"):
    """A token's vector is (state - mean) · projection, brought to one length."""

    encoder: FrozenEncoder
    mean: Floats
    projection: Floats

    def __post_init__(self) -> None:
        require(self.projection.ndim == 2 and self.projection.size, "projection")
        require(self.mean.shape == self.projection.shape[:1], "projection")

    @classmethod
    def fit(
        cls, encoder: FrozenEncoder, sources: Sequence[TokenTable], dimensions: int
    ) -> FromStates:
        """Principal components of the standardised states, each scaled by variance^(-1/4).

        That is half way to whitening: names differ along components of little variance.
        """
        table = join_tables(sources)[0]
        sampled, bounds = _sampled(table), pairwise(table.document_starts.tolist())
        states = [
            encoder.states(document)[sampled[start:end]]
            for document, (start, end) in zip(table.sentences_by_document(), bounds, strict=True)
            if sampled[start:end].any()
        ]
        sample = np.concatenate(states, dtype=np.float32)
        mean, spread = sample.mean(axis=0), np.maximum(sample.std(axis=0), _LEAST_SPREAD)
        sample = (sample - mean) / spread
        variances, axes = scipy.linalg.eigh(sample.T @ sample / len(sample))
        scaled = axes * np.maximum(variances, _LEAST_SPREAD) ** -0.25 / spread[:, None]
        return cls(encoder, mean, np.array(scaled[:, ::-1][:, :dimensions], np.float32, order="C"))

    def annotate(self, table: TokenTable) -> Columns:
        vectors = np.empty((len(table), self.projection.shape[1]), np.float32)
        bounds = pairwise(table.document_starts.tolist())
        # A product's rounding follows its shape and its threads: so one document, on one thread.
        with _libraries().limit(limits=1, user_api="blas"):
            for document, (start, end) in zip(table.sentences_by_document(), bounds, strict=True):
                if document:
                    vectors[start:end] = self._projected(self.encoder.states(document) - self.mean)
        return {STATE: Vectors(vectors, np.arange(len(table), dtype=np.int32))}

    def _projected(self, centred: Floats) -> Floats:
        vectors = centred @ self.projection
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _LEAST_SPREAD)
        return np.asarray(vectors * (_LENGTH / lengths))


def _sampled(table: TokenTable) -> Bools:
    """Tokens spread evenly over the text, with far more than their share of capitalised ones."""
    is_capitalised = np.array([word[:1].isupper() for word in table.words], bool)[table.word_ids]
    sampled = np.zeros(len(table), bool)
    for tokens in (np.flatnonzero(is_capitalised), np.flatnonzero(~is_capitalised)):
        sampled[tokens[:: len(tokens) // _SAMPLE + 1]] = True
    return sampled


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
