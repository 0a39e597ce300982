"""Text that occurs in more than one domain, so that a model has seen part of its target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ..data.corpus import Corpus
from ..data.document import Document

# Shorter sentences, such as greetings, recur by chance.
SHORTEST_SENTENCE = 8


@dataclass(frozen=True)
class Duplicate:
    """A text, and for each domain that has it, the ids of the documents that it is in."""

    text: str
    documents: dict[str, tuple[str, ...]]


def duplicate_documents(corpus: Corpus) -> tuple[Duplicate, ...]:
    return _across_domains(((tuple(d.tokens()), d) for d in corpus.documents), shortest=1)


def duplicate_sentences(corpus: Corpus) -> tuple[Duplicate, ...]:
    sentences = ((s.tokens, d) for d in corpus.documents for s in d.sentences)
    return _across_domains(sentences, SHORTEST_SENTENCE)


_Copy = tuple[tuple[str, ...], Document]


def _across_domains(texts: Iterable[_Copy], shortest: int) -> tuple[Duplicate, ...]:
    """Longest first. Texts are equal whatever their case and wherever their tokens are cut."""
    first: dict[str, _Copy] = {}
    later: defaultdict[str, list[_Copy]] = defaultdict(list)
    for copy in texts:
        key = "".join(copy[0]).replace(" ", "").casefold()
        if first.setdefault(key, copy) is not copy:
            later[key].append(copy)

    duplicates = []
    for key, others in later.items():
        copies = [first[key], *others]
        ids: defaultdict[str, list[str]] = defaultdict(list)
        for _, document in copies:
            ids[document.domain or ""].append(document.id)
        longest = max((tokens for tokens, _ in copies), key=len)
        if len(ids) > 1 and len(longest) >= shortest:
            documents = {domain: tuple(dict.fromkeys(ids[domain])) for domain in sorted(ids)}
            duplicates.append(Duplicate(" ".join(longest), documents))
    return tuple(sorted(duplicates, key=lambda duplicate: -len(duplicate.text)))
