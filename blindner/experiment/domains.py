"""A corpus's domains, each divided into its splits."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..data.corpus import Corpus
from ..data.document import SPLITS, Document
from ..errors import BlindnerError
from ..systems.parts import Part

# Where splits are drawn, this share of the documents goes to dev, and as many to test.
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Domain:
    """`documents` in the corpus's order; `order` gives their numbers as the parts hold them."""

    name: str
    documents: tuple[Document, ...]
    parts: tuple[Part, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, name: str, documents: tuple[Document, ...], seed: int) -> Domain:
        splits = [document.split or "train" for document in documents]
        if set(splits) == {"train"} and len(documents) > 1:
            held_out = max(1, round(2 * _HELD_OUT_SHARE * len(documents)))
            drawn = random.Random(f"{seed} {name}").sample(range(len(documents)), held_out)
            for turn, number in enumerate(drawn):
                splits[number] = ("test", "dev")[turn % 2]
        members = {split: [n for n, its in enumerate(splits) if its == split] for split in SPLITS}
        parts = (Part(name, s, tuple(documents[n] for n in ns)) for s, ns in members.items() if ns)
        return cls(name, documents, tuple(parts), tuple(n for ns in members.values() for n in ns))

    @property
    def is_source(self) -> bool:
        return any(part.split != "test" for part in self.parts)

    @property
    def test(self) -> Part | None:
        return next((part for part in self.parts if part.split == "test"), None)


def parts_of(domains: Iterable[Domain]) -> tuple[Part, ...]:
    return tuple(part for domain in domains for part in domain.parts)


def domains_of(corpus: Corpus, seed: int) -> dict[str, Domain]:
    domains = {name: Domain.of(name, corpus.domain(name), seed) for name in corpus.domains}
    if not domains:
        raise BlindnerError(f"The corpus {corpus.name} holds no documents.")
    for domain in domains.values():
        if not any(document.sentences for document in domain.documents):
            raise BlindnerError(f"The domain {domain.name!r} of {corpus.name} holds no tokens.")
    return domains


def check_trainable(sources: Sequence[Part]) -> None:
    if not has_entities(sources):
        names = ", ".join(dict.fromkeys(part.domain for part in sources))
        raise BlindnerError(
            f"There is no entity to learn from in {names}. "
            "Check the tag column and the kept types with `blindner check`."
        )


def has_entities(parts: Sequence[Part]) -> bool:
    return any(s.spans for part in parts for d in part.documents for s in d.sentences)
