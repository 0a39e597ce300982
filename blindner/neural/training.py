"""Fitting a network with Adam, and keeping its best epoch."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..arrays import Ints, Longs
from ..crf.chain import Constraints
from ..data.table import TokenTable
from ..errors import BlindnerError
from ..execution.tasks import report_progress
from ..lexicons.vectors import WordVectors
from ..settings.sections import NeuralSettings
from .inference import Predictor
from .layers import LockedDropout, beside
from .network import Network
from .optimisers import RowAdam
from .runtime import for_training, one_thread
from .text import NetworkVocabulary, token_grid, training_batches
from .weights import Architecture, Stage, TrainedNetwork

#: A score on held-out text, from 0 to 100.
Judge = Callable[[Predictor], float]


@dataclass(frozen=True)
class Examples:
    """Each token's label and each sentence's domain, as numbers."""

    table: TokenTable
    labels: Ints
    allowed: Constraints
    domains: Longs


class Trainer:
    def __init__(
        self,
        examples: Examples,
        shape: Architecture,
        vectors: Sequence[WordVectors],
        settings: NeuralSettings,
        seed: int,
        device: str,
    ) -> None:
        self._examples, self._vectors, self._settings = examples, vectors, settings
        self._random = np.random.default_rng(seed)
        vocabulary = NetworkVocabulary.of(examples.table)
        initial = Network.initial(shape, vocabulary, bool(vectors), self._random)
        self.network = initial.to(for_training(device))
        self.network.words.requires_grad_(False)
        self._types = vocabulary.encode(examples.table.words, vectors)
        self._seen_once = np.bincount(examples.table.word_ids) == 1
        self._dropout = LockedDropout(settings.dropout, self._random)

    def fit(self, stages: Mapping[str, Longs], judge: Judge | None) -> TrainedNetwork:
        """Each stage has its sentences, and starts from the best epoch of the one before."""
        total, records = len(stages) * self._settings.epochs, []
        with one_thread():
            for number, (name, sentences) in enumerate(stages.items()):
                done = number * self._settings.epochs
                records.append(self._stage(name, sentences, judge, done, total))
        report_progress(total, total)
        network = self.network
        return TrainedNetwork(network.shape, network.vocabulary, network.arrays(), records)

    def _stage(
        self, name: str, sentences: Longs, judge: Judge | None, done: int, total: int
    ) -> Stage:
        settings, scores = self._settings, list[float]()
        best_epoch, best = settings.epochs, None
        self.start_optimisers()
        for epoch in range(1, settings.epochs + 1):
            report_progress(done + epoch - 1, total)
            self.epoch(sentences)
            if judge is None:
                continue
            scores.append(judge(Predictor(self.network, self._vectors)))
            # Early epochs may find no entity at all, which is no reason to stop.
            if scores[-1] > (top := max(scores[:-1], default=0)) or not top:
                best_epoch = epoch
                best = {key: tensor.clone() for key, tensor in self.network.state_dict().items()}
            elif epoch - best_epoch >= settings.patience:
                break
        if best is not None:
            self.network.load_state_dict(best)
        return Stage(name, scores, best_epoch)

    def start_optimisers(self) -> None:
        rate, decay = self._settings.learning_rate, self._settings.weight_decay
        dense = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._adam = torch.optim.Adam(dense, rate, weight_decay=decay, fused=True)
        self._row_adam = RowAdam(self.network.words, rate, decay)

    def epoch(self, sentences: Longs) -> None:
        starts, size = self._examples.table.sentence_starts, self._settings.batch_size
        for batch in training_batches(starts, sentences, size, self._random):
            loss, rows, vectors = self.loss(batch)
            if not math.isfinite(loss.item()):
                raise BlindnerError("Training diverged. Lower the setting neural.learning_rate.")
            self._adam.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._adam.step()
            if vectors.grad is not None:
                self._row_adam.step(rows, vectors.grad)

    def loss(self, sentences: Longs) -> tuple[Tensor, Longs, Tensor]:
        """The mean loss of the sentences; the rows of the word table in use, and their copy."""
        examples, network, shape = self._examples, self.network, self.network.shape
        tokens, lengths = token_grid(examples.table.sentence_starts, sentences)
        used, grid = np.unique(examples.table.word_ids[tokens], return_inverse=True)
        types, domains = self._types[used], examples.domains[sentences]
        # A word that occurs once sometimes plays one that training has never seen.
        unseen = self._random.random(len(used)) < self._settings.word_dropout
        rows = np.where(unseen & self._seen_once[used], 0, types.rows)
        vectors = network.words.index_select(0, beside(rows, network.words))
        vectors.requires_grad_(self._settings.update_words or not self._vectors)
        represented = network.represent(types, vectors)
        states = network.states(represented, grid, lengths, domains, self._dropout)

        terms = []
        if shape.labels:
            gold, shared = examples.labels[tokens].astype(np.int64), np.zeros_like(domains)
            scores = network.label_scores(states, None)
            terms.append(network.crf.loss(scores, gold, lengths, shared, examples.allowed))
            if shape.has_private_layers:
                scores = network.label_scores(states, domains) if shape.private_linear else scores
                heads = domains + 1 if shape.private_crf else shared
                terms.append(network.crf.loss(scores, gold, lengths, heads, examples.allowed))
        if shape.domain_task != "none":
            scores = network.domain_scores(states, lengths)
            entropy = cross_entropy(scores, beside(domains, scores), reduction="sum")
            terms.append(self._settings.domain_weight * entropy)
        return torch.stack(terms).sum() / len(sentences), rows, vectors
