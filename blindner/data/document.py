"""Text and its entities. Spans are the truth; tag strings exist only at the edges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..errors import BlindnerError

SPLITS = ("train", "dev", "test")
# The only columns that a system may read. Any other could hold the gold.
FEATURE_COLUMNS = ("pos", "cluster")


class Span(NamedTuple):
    """The tokens `start` to `end` of a sentence, `end` excluded, as one entity."""

    start: int
    end: int
    type: str


@dataclass(frozen=True, slots=True)
class Sentence:
    """At least one token, and spans that do not overlap.

    `columns` holds further values for each token, such as "pos". `offsets` holds each token's
    half-open range of characters in the document's `text`, where there is one.
    """

    tokens: tuple[str, ...]
    spans: tuple[Span, ...] = ()
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    offsets: tuple[tuple[int, int], ...] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.tokens, str) or not self.tokens:
            raise BlindnerError("A sentence needs a sequence of at least one token.")
        object.__setattr__(self, "tokens", tuple(self.tokens))
        object.__setattr__(self, "spans", tuple(sorted(Span(*span) for span in self.spans)))
        free = 0
        for span in self.spans:
            if not free <= span.start < span.end <= len(self.tokens):
                raise BlindnerError(
                    f"The span {list(span)} is empty, overlaps another, "
                    f"or lies outside its sentence of {len(self.tokens)} tokens."
                )
            free = span.end
        for name, values in self.columns.items():
            if len(values) != len(self.tokens):
                raise BlindnerError(f"The column {name!r} needs one value for each token.")
        if self.offsets is not None and len(self.offsets) != len(self.tokens):
            raise BlindnerError("A sentence's offsets need one range for each token.")

    def blinded(self) -> Sentence:
        """Without the spans, and with only the FEATURE_COLUMNS."""
        columns = {name: self.columns[name] for name in self.columns if name in FEATURE_COLUMNS}
        if self.spans or len(columns) < len(self.columns):
            return replace(self, spans=(), columns=columns)
        return self


@dataclass(frozen=True, slots=True)
class Document:
    """Sentences that belong together. `split` is one of SPLITS, or None where there is none."""

    sentences: tuple[Sentence, ...]
    id: str = ""
    domain: str | None = None
    split: str | None = None
    text: str | None = None
    # Where `text` begins in the original, if that was too long to hold and was cut into pieces.
    text_start: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", tuple(self.sentences))
        if self.split is not None and self.split not in SPLITS:
            raise BlindnerError(f"A split is train, dev, test or None, not {self.split!r}.")

    @property
    def token_count(self) -> int:
        return sum(len(sentence.tokens) for sentence in self.sentences)

    def tokens(self) -> Iterator[str]:
        for sentence in self.sentences:
            yield from sentence.tokens

    def blinded(self) -> Document:
        """What a system may see of a document that it tags: no spans, id, domain or split."""
        return Document(tuple(sentence.blinded() for sentence in self.sentences))
