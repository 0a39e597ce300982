"""The labels inside a model, and the way between them and spans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Ints, require
from ..crf.chain import Constraints
from ..data.document import Document
from ..data.schemes import OUTSIDE, split_tag, to_tags
from ..data.table import intern, look_up, numbered


@dataclass(frozen=True)
class Labels:
    """O, then the BIO tags seen in training."""

    tags: tuple[str, ...]

    def __post_init__(self) -> None:
        require(self.tags[:1] == (OUTSIDE,), "labels")
        require(all(split_tag(tag)[0] in ("B", "I") for tag in self.tags[1:]), "labels")

    @classmethod
    def fit(cls, documents: Sequence[Document]) -> tuple[Labels, Ints]:
        """The labels of the documents, and each token's."""
        sentences = (sentence for document in documents for sentence in document.sentences)
        gold = [tag for s in sentences for tag in to_tags(s.spans, len(s.tokens))]
        tags = (OUTSIDE, *sorted(set(gold) - {OUTSIDE}, key=lambda tag: split_tag(tag)[::-1]))
        return cls(tags), look_up(gold, numbered(tags))

    @cached_property
    def types(self) -> list[str]:
        """Each label's type, which is empty for O."""
        return ["", *(split_tag(tag)[1] for tag in self.tags[1:])]

    @cached_property
    def type_numbers(self) -> Ints:
        return intern(self.types)[1]

    @cached_property
    def continues(self) -> Bools:
        """Whether a label carries on the entity of the token before it."""
        return np.array([split_tag(tag)[0] == "I" for tag in self.tags])

    @cached_property
    def constraints(self) -> Constraints:
        same_type = np.array([[a == b for b in self.types] for a in self.types])
        return Constraints(~self.continues, same_type | ~self.continues)

    @cached_property
    def by_type(self) -> tuple[Ints, Ints]:
        """Each type's B label, and its I label or -1."""
        openers = np.flatnonzero(~self.continues)[1:].astype(np.int32)
        return openers, look_up([f"I-{self.types[b]}" for b in openers], numbered(self.tags))

    def spans(self, path: Ints) -> list[tuple[int, int, str]]:
        """The first token, the end and the type of each entity on a well-formed path."""
        inside, continues = path.nonzero()[0], self.continues.tolist()
        spans: list[tuple[int, int, str]] = []
        for t, label in zip(inside.tolist(), path.take(inside).tolist(), strict=True):
            first = spans.pop()[0] if continues[label] else t
            spans.append((first, t + 1, self.types[label]))
        return spans
