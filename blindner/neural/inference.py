"""Applying a network to text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Longs
from ..crf.chain import Chain
from ..data.table import TokenTable
from ..lexicons.vectors import WordVectors
from .network import Network
from .runtime import for_training, one_thread
from .text import selected, tagging_batches, token_grid
from .weights import UNKNOWN, TrainedNetwork

_TOKENS_AT_ONCE, _TYPES_AT_ONCE = 2048, 1024


class Routed(NamedTuple):
    """The chain of some sentences, and the number of each of its tokens in the whole text."""

    chain: Chain
    tokens: Longs


class Predictor:
    def __init__(self, network: Network, vectors: Sequence[WordVectors]) -> None:
        self._network, self._vectors = network, vectors

    @classmethod
    def of(cls, weights: TrainedNetwork, vectors: Sequence[WordVectors], device: str) -> Predictor:
        """A matrix product rounds differently for each shape of batch.

        So this one computes in double precision and rounds its scores to single, far above that.
        """
        return cls(Network.restored(weights).to(for_training(device), torch.float64), vectors)

    def chains(self, table: TokenTable, domains: Longs, private: bool) -> Iterator[Routed]:
        """A chain for each CRF in use. A sentence's domain is a number, or UNKNOWN.

        Where it is known, `private` has its own layers score the sentence, not the shared ones.
        """
        network, starts = self._network, table.sentence_starts
        scores = np.empty((len(table), network.shape.labels), np.float32)
        private = private and bool((domains != UNKNOWN).any())
        with one_thread(), torch.no_grad():
            for sentences, states in self._states(table, domains):
                tokens, lengths = token_grid(starts, sentences)
                found = network.label_scores(states, domains[sentences] if private else None)
                real = np.arange(len(tokens))[:, None] < lengths
                scores[tokens[real]] = found.numpy(force=True)[real]
        heads = (domains + 1) * (private and network.shape.private_crf)
        for head in np.unique(heads).tolist():
            routed, tokens = selected(table, np.flatnonzero(heads == head))
            unary = scores[tokens].astype(np.float64)
            yield Routed(network.crf.chain(unary, routed.sentence_starts, head), tokens)

    def chain(self, table: TokenTable, domain: int, private: bool) -> Chain:
        """For text of one domain."""
        domains = np.full(len(table.sentence_starts) - 1, domain)
        return next(self.chains(table, domains, private)).chain

    def likeliest_domains(self, table: TokenTable) -> Longs:
        lengths = np.diff(table.sentence_starts)
        found = np.empty(len(lengths), np.int64)
        with one_thread(), torch.no_grad():
            for sentences, states in self._states(table, None):
                scores = self._network.domain_scores(states, lengths[sentences])
                found[sentences] = scores.float().argmax(1).numpy(force=True)
        return found

    def _states(self, table: TokenTable, domains: Longs | None) -> Iterator[tuple[Longs, Tensor]]:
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
            batch_domains = None if domains is None else domains[sentences]
            yield sentences, network.states(represented, places[tokens], lengths, batch_domains)
