"""The one network behind every method: a BiLSTM under shared and private heads."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..arrays import Floats, Longs
from .crf import CrfLayer
from .layers import BiLstm, CharacterLstm, beside, final_states, reverse_gradient
from .text import VECTOR_SCALE, NetworkVocabulary, WordTypes
from .weights import Architecture, TrainedNetwork

Dropout = Callable[[Tensor], Tensor]


class Network(nn.Module):
    """Where there are private layers, head 0 is the shared one and head d + 1 is domain d's.

    A word's vector is its pretrained one plus its row of `words`. Row 0, for a word outside the
    vocabulary, stays zero. Made by `initial` or `restored`.
    """

    def __init__(self, shape: Architecture, vocabulary: NetworkVocabulary) -> None:
        super().__init__()
        self.shape, self.vocabulary = shape, vocabulary
        states = 2 * shape.hidden_size
        self.words = nn.Parameter(torch.empty(len(vocabulary.words) + 1, shape.word_size))
        self.characters = CharacterLstm(len(vocabulary.characters), shape.character_size)
        if shape.domain_size:
            self.domains = nn.Parameter(torch.empty(shape.domains, shape.domain_size))
        inputs = shape.word_size + 2 * shape.character_size + shape.domain_size
        self.lstm = BiLstm(inputs, shape.hidden_size)
        if shape.labels:
            heads = 1 + shape.domains * shape.private_linear
            self.projections = nn.Parameter(torch.empty(heads, states, shape.labels))
            self.biases = nn.Parameter(torch.empty(heads, 1, shape.labels))
            self.crf = CrfLayer(shape.labels, 1 + shape.domains * shape.private_crf)
        if shape.domain_task != "none":
            self.domain_head = nn.Linear(states, shape.domains)

    @classmethod
    def initial(
        cls,
        shape: Architecture,
        vocabulary: NetworkVocabulary,
        pretrained: bool,
        random: np.random.Generator,
    ) -> Network:
        """Drawn from `random` alone: torch's own generator is shared by a process's threads."""
        with torch.device("meta"):
            network = cls(shape, vocabulary)
        arrays = {}
        for name, parameter in network.named_parameters():
            bound = 0.0 if name == "words" and pretrained else _initial_bound(name, parameter)
            arrays[name] = random.uniform(-bound, bound, parameter.shape).astype(np.float32)
            if "bias_hh" in name:
                # The forget gate starts open.
                arrays[name].reshape(4, -1)[1] = 1
        arrays["words"][0] = 0
        network.load_state_dict({n: torch.from_numpy(a) for n, a in arrays.items()}, assign=True)
        return network

    @classmethod
    def restored(cls, weights: TrainedNetwork) -> Network:
        """Nothing is allocated by the sizes that a file states, only by the arrays it holds."""
        with torch.device("meta"):
            network = cls(weights.architecture, weights.vocabulary)
        tensors = {name: torch.tensor(array) for name, array in weights.arrays.items()}
        network.load_state_dict(tensors, assign=True)
        return network

    def arrays(self) -> dict[str, Floats]:
        return {name: values.numpy(force=True).copy() for name, values in self.named_parameters()}

    def represent(self, types: WordTypes, rows: Tensor | None = None) -> Tensor:
        """A vector for each distinct word. Training passes its own copy of their `rows`."""
        if rows is None:
            rows = embedding(beside(types.rows, self.words), self.words)
        if types.pretrained is not None:
            rows = rows + beside(types.pretrained, rows)
        return torch.cat([rows, self.characters(types.spellings, types.lengths)], 1)

    def states(
        self,
        represented: Tensor,
        grid: Longs,
        lengths: Longs,
        domains: Longs | None,
        dropout: Dropout = lambda values: values,
    ) -> Tensor:
        """The BiLSTM's output, given each token's row of `represented` as [time, sentence]."""
        inputs = embedding(beside(grid, represented), represented)
        if self.shape.domain_size:
            assert domains is not None
            feature = embedding(beside(domains, inputs), self.domains)
            inputs = torch.cat([inputs, feature.expand(len(inputs), -1, -1)], 2)
        return dropout(self.lstm(dropout(inputs), lengths))

    def label_scores(self, states: Tensor, domains: Longs | None) -> Tensor:
        """By the private layer of each sentence's domain, or without any by the shared one."""
        if domains is None or not self.shape.private_linear:
            return states @ self.projections[0] + self.biases[0]
        heads = beside(domains + 1, states)
        biases, projections = (
            layer.index_select(0, heads) for layer in (self.biases, self.projections)
        )
        return torch.baddbmm(biases, states.transpose(0, 1), projections).transpose(0, 1)

    def domain_scores(self, states: Tensor, lengths: Longs) -> Tensor:
        if self.shape.domain_task == "classifier":
            summary = final_states(states, lengths)
        else:
            shares = (np.arange(len(states))[:, None] < lengths) / lengths
            summary = (states * beside(shares[..., None], states)).sum(0)
        if self.shape.domain_task == "adversarial":
            summary = reverse_gradient(summary)
        scores: Tensor = self.domain_head(summary)
        return scores


def _initial_bound(name: str, parameter: Tensor) -> float:
    if name in ("words", "domains"):
        return VECTOR_SCALE
    if name == "characters.table":
        return 1.0
    if "bias" in name or name == "crf.transitions":
        return 0.0
    return float((6 / sum(parameter.shape[-2:])) ** 0.5)  # Glorot's
