"""Applying a network to text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ..arrays import Longs
from ..crf.chain import Chain
from ..data.table import TokenTable
from ..lexicons.vectors import WordVectors
from .network import Network
from .runtime import one_thread
from .text import tagging_batches, token_grid
from .weights import Weights

_TOKENS_AT_ONCE, _TYPES_AT_ONCE = 2048, 1024


class Predictor:
    def __init__(self, network: Network, vectors: Sequence[WordVectors]) -> None:
        self._network, self._vectors = network, vectors

    @classmethod
    def of(cls, weights: Weights, vectors: Sequence[WordVectors], device: str) -> Predictor:
        """A matrix product rounds differently for each shape of batch.

        So this one computes in double precision and rounds its scores to single, far above that.
        """
        return cls(Network.restored(weights).to(device, torch.float64), vectors)

    def chain(self, table: TokenTable, domain: int | None, private: bool) -> Chain:
        """The scores of text from one domain, by that domain's layers or by the shared ones."""
        network, starts = self._network, table.sentence_starts
        scores = np.empty((len(table), network.shape.labels), np.float32)
        with one_thread(), torch.no_grad():
            for sentences, states in self._states(table, domain):
                tokens, lengths = token_grid(starts, sentences)
                heads = _repeated(domain if private else None, sentences)
                real = np.arange(len(tokens))[:, None] < lengths
                scores[tokens[real]] = network.label_scores(states, heads).numpy(force=True)[real]
        own = domain is not None and private and network.shape.private_crf
        return network.crf.chain(scores.astype(np.float64), starts, (domain or 0) + 1 if own else 0)

    def likeliest_domains(self, table: TokenTable) -> Longs:
        lengths = np.diff(table.sentence_starts)
        found = np.empty(len(lengths), np.int64)
        with one_thread(), torch.no_grad():
            for sentences, states in self._states(table, None):
                scores = self._network.domain_scores(states, lengths[sentences])
                found[sentences] = scores.float().argmax(1).numpy(force=True)
        return found

    def _states(self, table: TokenTable, domain: int | None) -> Iterator[tuple[Longs, Tensor]]:
        if not len(table):
            return
        network = self._network
        types = network.vocabulary.encode(table.words, self._vectors)
        # In order of length, the words of a chunk need no padding.
        order = np.argsort(types.lengths, kind="stable")
        chunks = np.array_split(order, -(-len(order) // _TYPES_AT_ONCE))
        represented = torch.cat([network.represent(types[chunk]) for chunk in chunks])
        places = np.argsort(order)[table.word_ids]
        for sentences in tagging_batches(table.sentence_starts, _TOKENS_AT_ONCE):
            tokens, lengths = token_grid(table.sentence_starts, sentences)
            domains = _repeated(domain, sentences)
            yield sentences, network.states(represented, places[tokens], lengths, domains)


def _repeated(domain: int | None, sentences: Longs) -> Longs | None:
    return None if domain is None else np.full(len(sentences), domain)
