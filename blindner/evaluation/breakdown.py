"""Where a system's errors fall: by a mention's type, length, casing and novelty, and by kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..data.document import Document, Sentence, Span
from .counts import CORRECT, GOLD, PREDICTED, Scores

LENGTHS = ("1 token", "2 tokens", "3 tokens", "4 or more")
CASINGS = ("Capitalised", "ALL CAPITALS", "lower case", "other mixed case", "no case")
NOVELTIES = ("seen", "unseen")
#: Each gold entity is one of these. A predicted one that touches no gold entity is SPURIOUS.
FATES = ("correct", "wrong type", "wrong boundary", "both wrong", "missed")
SPURIOUS = "spurious"

IsSeen = Callable[[Sentence, Span], bool]


@dataclass(frozen=True)
class Breakdown:
    """`slices` counts (facet, value, column), and `kinds` the FATES and SPURIOUS.

    `confusion` counts (gold type, predicted type) on equal extents, with None for no such span.
    """

    slices: Counter[tuple[str, str, int]] = field(default_factory=Counter)
    kinds: Counter[str] = field(default_factory=Counter)
    confusion: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, gold: Sequence[Document], predicted: Sequence[Document], is_seen: IsSeen | None = None
    ) -> Breakdown:
        found = cls()
        for truth, guess in sentence_pairs(gold, predicted):
            if truth.spans or guess.spans:
                found._add(truth, guess.spans, is_seen)
        return found

    @classmethod
    def pooled(cls, parts: Iterable[Breakdown]) -> Breakdown:
        total = cls()
        for part in parts:
            total.slices.update(part.slices)
            total.kinds.update(part.kinds)
            total.confusion.update(part.confusion)
        return total

    def values(self, facet: str) -> set[str]:
        return {value for name, value, _ in self.slices if name == facet}

    def scores(self, facet: str, value: str) -> Scores:
        """Precision is of the predicted spans with this value, and recall of the gold ones."""
        return Scores.of(*(self.slices[facet, value, c] for c in (CORRECT, PREDICTED, GOLD)))

    def _add(self, truth: Sentence, predicted: Sequence[Span], is_seen: IsSeen | None) -> None:
        gold, found = ({s[:2]: s.type for s in spans} for spans in (truth.spans, predicted))
        self.confusion.update((gold.get(extent), found.get(extent)) for extent in gold | found)
        for span in truth.spans:
            is_right = found.get(span[:2]) == span.type
            self.kinds["correct" if is_right else _fate(span, predicted)] += 1
            columns = (CORRECT, PREDICTED, GOLD) if is_right else (GOLD,)
            self.slices.update([(*f, c) for f in _facets(truth, span, is_seen) for c in columns])
        for span in predicted:
            if gold.get(span[:2]) != span.type:
                self.kinds[SPURIOUS] += not _touching(span, truth.spans)
                self.slices.update([(*f, PREDICTED) for f in _facets(truth, span, is_seen)])


def sentence_pairs(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> Iterator[tuple[Sentence, Sentence]]:
    for truth, guess in zip(gold, predicted, strict=True):
        yield from zip(truth.sentences, guess.sentences, strict=True)


def rightness(gold: Sequence[Document], predicted: Sequence[Document]) -> list[bool]:
    """Whether each predicted span is correct, in order."""
    pairs = sentence_pairs(gold, predicted)
    return [span in truth.spans for truth, guess in pairs for span in guess.spans]


def _touching(span: Span, others: Sequence[Span]) -> list[Span]:
    return [other for other in others if other.start < span.end and span.start < other.end]


def _fate(span: Span, predicted: Sequence[Span]) -> str:
    near = _touching(span, predicted)
    if not near:
        return "missed"
    if near[0][:2] == span[:2]:
        return "wrong type"
    return "wrong boundary" if any(other.type == span.type for other in near) else "both wrong"


def _facets(sentence: Sentence, span: Span, is_seen: IsSeen | None) -> Iterator[tuple[str, str]]:
    yield "type", span.type
    yield "length", LENGTHS[min(span.end - span.start, len(LENGTHS)) - 1]
    yield "casing", _casing("".join(sentence.tokens[span.start : span.end]))
    if is_seen:
        yield "novelty", "seen" if is_seen(sentence, span) else "unseen"


def _casing(text: str) -> str:
    if text.isupper():
        return "ALL CAPITALS"
    if text.islower():
        return "lower case"
    first = next((letter for letter in text if letter.isupper() or letter.islower()), None)
    if first is None:
        return "no case"
    return "Capitalised" if first.isupper() else "other mixed case"
