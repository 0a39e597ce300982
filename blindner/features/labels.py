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
from ..data.table import look_up, numbered


@dataclass(frozen=True)
class Labels:
    """O, then the tags seen in training. `scheme` is BIO or IOBES."""

    tags: tuple[str, ...]
    scheme: str

    def __post_init__(self) -> None:
        require(self.tags[:1] == (OUTSIDE,) and self.scheme in ("BIO", "IOBES"), "labels")
        require(all(split_tag(tag)[0] in set("BIES") for tag in self.tags[1:]), "labels")

    @classmethod
    def fit(cls, documents: Sequence[Document], scheme: str) -> tuple[Labels, Ints]:
        """The labels of the documents, and each token's."""
        gold: list[str] = []
        for document in documents:
            for sentence in document.sentences:
                length = len(sentence.tokens)
                gold += (
                    to_tags(sentence.spans, length, scheme)
                    if sentence.spans
                    else [OUTSIDE] * length
                )
        tags = (OUTSIDE, *sorted(set(gold) - {OUTSIDE}, key=lambda tag: split_tag(tag)[::-1]))
        return cls(tags, scheme), look_up(gold, numbered(tags))

    @cached_property
    def types(self) -> list[str]:
        return [split_tag(tag)[1] for tag in self.tags]

    def _prefix_in(self, prefixes: str) -> Bools:
        return np.array([split_tag(tag)[0] in set(prefixes) for tag in self.tags])

    @cached_property
    def continues(self) -> Bools:
        """Whether a label carries on the entity of the token before it."""
        return self._prefix_in("IE")

    @cached_property
    def constraints(self) -> Constraints:
        open_ = self._prefix_in("BI")
        may_close = ~open_ | (self.scheme == "BIO")
        same_type = np.array([[a == b for b in self.types] for a in self.types])
        follows = np.where(self.continues, open_[:, None] & same_type, may_close[:, None])
        return Constraints(~self.continues, follows, may_close)

    def spans(self, path: Ints) -> list[tuple[int, int, str]]:
        """The first token, the end and the type of each entity on a well-formed path."""
        carries_on, inside = np.append(self.continues[path], False), path > 0
        firsts = np.flatnonzero(inside & ~carries_on[:-1]).tolist()
        lasts = np.flatnonzero(inside & ~carries_on[1:]).tolist()
        return [(a, b + 1, self.types[path[a]]) for a, b in zip(firsts, lasts, strict=True)]
