"""Labelled documents from one or more domains."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .document import Document
from .notes import Note

DEFAULT_DOMAIN = "default"


@dataclass(frozen=True)
class Corpus:
    """Documents, each with a domain. `caveat` is printed under every table drawn from them."""

    documents: tuple[Document, ...]
    name: str = "corpus"
    notes: tuple[Note, ...] = ()
    caveat: str | None = None

    def __post_init__(self) -> None:
        documents = (d if d.domain else replace(d, domain=DEFAULT_DOMAIN) for d in self.documents)
        object.__setattr__(self, "documents", tuple(documents))

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {len(self.documents)} documents in {self.domains}>"

    @property
    def domains(self) -> tuple[str, ...]:
        """Their names, sorted."""
        return tuple(sorted({d.domain for d in self.documents if d.domain}))

    def domain(self, name: str) -> tuple[Document, ...]:
        """The documents of one domain."""
        return tuple(d for d in self.documents if d.domain == name)
