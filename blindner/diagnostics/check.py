"""Everything that `blindner check` finds, as plain data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..data.corpus import Corpus
from ..data.document import Document
from ..data.notes import Note, Notes
from ..io.text.unlabelled import ExternalText
from .containment import Contained, contained_documents
from .duplicates import Duplicate, duplicate_documents, duplicate_sentences
from .profile import DomainProfile, count_repairs, missing_types, profile_domain
from .words import DomainComparison, Style, WordCounts, compare_words


@dataclass(frozen=True)
class TextCheck:
    """Unlabelled text beside a corpus. `contained` lists the corpus's documents that it holds."""

    documents: int
    style: Style
    domains: tuple[DomainComparison, ...]
    contained: tuple[Contained, ...]
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class CorpusCheck:
    """`missing_types` gives, for each type that only some domains have, those that lack it."""

    name: str
    caveat: str | None
    domains: tuple[DomainProfile, ...]
    repaired: int
    missing_types: dict[str, tuple[str, ...]]
    duplicate_documents: tuple[Duplicate, ...]
    duplicate_sentences: tuple[Duplicate, ...]
    notes: tuple[Note, ...]
    against: TextCheck | None


def check_corpus(corpus: Corpus, against: ExternalText | None = None) -> CorpusCheck:
    """Describes each domain and finds what would break blindness. Reads `against` once."""
    return CorpusCheck(
        name=corpus.name,
        caveat=corpus.caveat,
        domains=tuple(profile_domain(corpus, name) for name in corpus.domains),
        repaired=count_repairs(corpus).total(),
        missing_types=missing_types(corpus),
        duplicate_documents=duplicate_documents(corpus),
        duplicate_sentences=duplicate_sentences(corpus),
        notes=corpus.notes,
        against=None if against is None else _check_text(corpus, against),
    )


def _check_text(corpus: Corpus, text: ExternalText) -> TextCheck:
    counts, notes = WordCounts(), Notes()

    def counted() -> Iterator[Document]:
        for document in text.documents(notes):
            counts.add(document)
            yield document

    contained = contained_documents(corpus, counted())
    domains = {name: WordCounts(corpus.domain(name)) for name in corpus.domains}
    style, comparisons = compare_words(counts, domains)
    return TextCheck(counts.documents, style, comparisons, contained, tuple(notes))
