"""Which documents train, tune and test."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass

from ..data.corpus import Corpus
from ..data.document import SPLITS, Document
from ..errors import BlindnerError, unknown_name
from ..settings.sections import TuningSettings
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
        members = {split: [n for n, own in enumerate(splits) if own == split] for split in SPLITS}
        parts = (Part(name, s, tuple(documents[n] for n in ns)) for s, ns in members.items() if ns)
        return cls(name, documents, tuple(parts), tuple(n for ns in members.values() for n in ns))

    @property
    def is_source(self) -> bool:
        return any(part.split != "test" for part in self.parts)

    @property
    def test_numbers(self) -> list[int]:
        splits = (part.split for part in self.parts for _ in part.documents)
        return [number for number, split in zip(self.order, splits, strict=True) if split == "test"]

    def in_corpus_order(self, documents: Sequence[Document]) -> tuple[Document, ...]:
        placed = dict(zip(self.order, documents, strict=True))
        return tuple(placed[number] for number in range(len(documents)))


@dataclass(frozen=True)
class Fold:
    """Fit on `sources`, then tag `target`."""

    sources: tuple[Part, ...]
    target: tuple[Part, ...]


def documents_of(parts: Sequence[Part]) -> tuple[Document, ...]:
    return tuple(document for part in parts for document in part.documents)


def domains_of(corpus: Corpus, seed: int) -> dict[str, Domain]:
    domains = {name: Domain.of(name, corpus.domain(name), seed) for name in corpus.domains}
    if not domains:
        raise BlindnerError(f"The corpus {corpus.name} holds no documents.")
    for domain in domains.values():
        if not any(document.sentences for document in domain.documents):
            raise BlindnerError(f"The domain {domain.name!r} of {corpus.name} holds no tokens.")
    return domains


def check_trainable(sources: Sequence[Part]) -> None:
    if not _has_entities(sources):
        names = ", ".join(dict.fromkeys(part.domain for part in sources))
        raise BlindnerError(
            f"There is no entity to learn from in {names}. "
            "Check the tag column and the kept types with `blindner check`."
        )


def _has_entities(parts: Sequence[Part]) -> bool:
    return any(s.spans for part in parts for d in part.documents for s in d.sentences)


def blind_fold(domains: dict[str, Domain], target: str) -> Fold:
    """Every other domain is a source, unless it has a test split only."""
    if len(domains) < 2:
        raise BlindnerError(
            f"Leaving one domain out takes two or more, and the corpus has only {target!r}. "
            "Give a folder with a file or a folder for each domain, or a manifest."
        )
    if target not in domains:
        raise unknown_name("target domain", target, domains)
    others = [domain for domain in domains.values() if domain.name != target and domain.is_source]
    if not others:
        raise BlindnerError(
            f"Nothing is left to train on for the target {target!r}: a domain that has only a "
            "test split is never a source. Choose others with --targets, or rename the files."
        )
    sources = tuple(part for domain in others for part in domain.parts)
    check_trainable(sources)
    return Fold(sources, domains[target].parts)


def in_domain_fold(blind: Fold) -> Fold | None:
    """The target's train and dev splits join the sources. None if it lacks them or a test split."""
    seen = tuple(part for part in blind.target if part.split != "test")
    test = tuple(part for part in blind.target if part.split == "test")
    return Fold(blind.sources + seen, test) if seen and test else None


def tuning_folds(sources: tuple[Part, ...], settings: TuningSettings) -> list[Fold]:
    """Folds inside the sources; none if they are too small to hold anything out."""
    if settings.scheme == "splits":
        held_out = [[part for part in sources if part.split != "train"]]
    else:
        names = list(dict.fromkeys(part.domain for part in sources))
        if len(names) < 2:
            raise BlindnerError(
                f"tuning.scheme=domains holds out source domains, and {names[0]!r} is the only "
                "one. Use tuning.scheme=splits."
            )
        count = min(settings.folds, len(names))
        held_out = [[p for p in sources if p.domain in names[i::count]] for i in range(count)]
    folds = (Fold(tuple(p for p in sources if p not in out), tuple(out)) for out in held_out)
    return [fold for fold in folds if _has_entities(fold.sources) and _has_entities(fold.target)]
