"""The sentences that one system tags differently from another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..data.document import Document, Sentence, Span

EFFECTS = ("fixed", "broke", "mixed")


@dataclass(frozen=True)
class Change:
    """`gold` is in the document with this number, counted from 1."""

    document: int
    gold: Sentence
    before: tuple[Span, ...]
    after: tuple[Span, ...]

    @property
    def spans(self) -> set[Span]:
        """Those that only one of the systems has."""
        return set(self.before) ^ set(self.after)

    @property
    def effect(self) -> str:
        """A gold span gained or a wrong one lost is a fix, and the reverse is a break."""
        fixes = {(span in self.after) == (span in self.gold.spans) for span in self.spans}
        return "mixed" if len(fixes) > 1 else "fixed" if True in fixes else "broke"


def changes(
    gold: Sequence[Document], before: Sequence[Document], after: Sequence[Document]
) -> Iterator[Change]:
    for number, documents in enumerate(zip(gold, before, after, strict=True), 1):
        for truth, old, new in zip(*(d.sentences for d in documents), strict=True):
            if old.spans != new.spans:
                yield Change(number, truth, old.spans, new.spans)
