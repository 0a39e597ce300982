"""Each domain's size and entities."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from ..data.corpus import Corpus
from ..data.document import SPLITS

COMMONEST = 5
_REPAIRS = ("repaired-tags", "discarded-tags")


@dataclass(frozen=True)
class Mention:
    """`share` is the percentage of the domain's entities that have this text and type."""

    text: str
    type: str
    count: int
    share: float


@dataclass(frozen=True)
class DomainProfile:
    """`splits` counts documents, `types` entities, and `repaired` ill-formed runs of tags."""

    name: str
    documents: int
    splits: dict[str, int]
    sentences: int
    tokens: int
    entities: int
    entities_per_1000_tokens: float
    types: dict[str, int]
    repaired: int
    commonest: tuple[Mention, ...]


def profile_domain(corpus: Corpus, name: str) -> DomainProfile:
    documents = corpus.domain(name)
    sentences = [sentence for document in documents for sentence in document.sentences]
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    splits = Counter(document.split for document in documents)
    types = Counter(span.type for sentence in sentences for span in sentence.spans)
    mentions = Counter(
        (" ".join(sentence.tokens[start:end]), kind)
        for sentence in sentences
        for start, end, kind in sentence.spans
    )
    return DomainProfile(
        name=name,
        documents=len(documents),
        splits={split: splits[split] for split in SPLITS if splits[split]},
        sentences=len(sentences),
        tokens=tokens,
        entities=types.total(),
        entities_per_1000_tokens=1000 * types.total() / max(tokens, 1),
        types=dict(sorted(types.items())),
        repaired=count_repairs(corpus)[name],
        commonest=tuple(
            Mention(text, kind, count, 100 * count / types.total())
            for (text, kind), count in mentions.most_common(COMMONEST)
        ),
    )


def count_repairs(corpus: Corpus) -> Counter[str | None]:
    """Ill-formed runs of tags by domain."""
    repairs: Counter[str | None] = Counter()
    for note in corpus.notes:
        if note.kind in _REPAIRS:
            repairs[note.domain] += note.count
    return repairs


def missing_types(corpus: Corpus) -> dict[str, tuple[str, ...]]:
    """For each type that only some domains have, the domains that lack it."""
    present = {
        (span.type, document.domain)
        for document in corpus.documents
        for sentence in document.sentences
        for span in sentence.spans
    }
    domains = corpus.domains
    lacking = {
        kind: tuple(domain for domain in domains if (kind, domain) not in present)
        for kind in sorted({kind for kind, _ in present})
    }
    return {kind: names for kind, names in lacking.items() if names}
