"""Text and its entities. Spans are the truth; tag strings exist only at the edges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import index

from ..errors import BlindnerError
from .schemes import OUTSIDE, split_tag, to_spans, to_tags
from .span import Span as Span

SPLITS = ("train", "dev", "test")
# The only columns that a system may read. Any other could hold the gold.
FEATURE_COLUMNS = ("pos", "cluster")


@dataclass(frozen=True, slots=True)
class Sentence:
    """At least one token, and spans that do not overlap.

    `columns` holds further values for each token, such as "pos". `offsets` holds each token's
    half-open range of characters in the document's `text`, where there is one. `discarded` holds
    the ill-formed runs of tags that the strict policy kept out of `spans`.
    """

    tokens: tuple[str, ...]
    spans: tuple[Span, ...] = ()
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    offsets: tuple[tuple[int, int], ...] | None = None
    discarded: tuple[Span, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tokens", _strings(self.tokens, "token"))
        if not self.tokens:
            raise BlindnerError("A sentence needs a sequence of at least one token.")
        object.__setattr__(self, "spans", tuple(sorted(map(_span, self.spans))))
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

    @classmethod
    def from_tags(cls, tokens: Iterable[str], tags: Iterable[str]) -> Sentence:
        """From a tag for each token, in any scheme. An ill-formed run counts, as in conlleval."""
        tokens, tags = _strings(tokens, "token"), _strings(tags, "tag")
        if len(tags) != len(tokens):
            raise BlindnerError(f"There are {len(tokens)} tokens but {len(tags)} tags.")
        bare = [tag for tag in tags if tag != OUTSIDE and not split_tag(tag)[0]]
        if bare and any(split_tag(tag)[0] for tag in tags):
            raise BlindnerError(f"{bare[0]!r} is not a tag like the sentence's others.")
        return cls(tokens, tuple(to_spans(tags)[0]))

    @property
    def tags(self) -> list[str]:
        """A BIO tag for each token."""
        return to_tags(self.spans, len(self.tokens))

    def as_gold(self) -> Sentence:
        """What a prediction is scored against: gold is never dropped for being ill-formed."""
        if not self.discarded:
            return self
        return replace(self, spans=self.spans + self.discarded, discarded=())

    def blinded(self) -> Sentence:
        """Without the spans, and with only the FEATURE_COLUMNS."""
        columns = {name: self.columns[name] for name in self.columns if name in FEATURE_COLUMNS}
        if self.spans or self.discarded or len(columns) < len(self.columns):
            return replace(self, spans=(), columns=columns, discarded=())
        return self


def _strings(given: Iterable[str], noun: str) -> tuple[str, ...]:
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        raise BlindnerError(f"A sentence needs a sequence of at least one {noun}.")
    values = tuple(given)
    if set(map(type, values)) <= {str}:
        return values
    for position, value in enumerate(values):
        if not isinstance(value, str):
            nan = " pandas reads words such as NA and null so, unless given keep_default_na=False."
            raise BlindnerError(
                f"The {noun} at index {position} is {value!r}, not a string."
                + (nan if isinstance(value, float) else "")
            )
    return tuple(map(str, values))  # numpy's strings


def _span(given: Span) -> Span:
    """With Python's own integers in place of numpy's."""
    try:
        start, end, kind = given
        if isinstance(kind, str):
            return Span(index(start), index(end), str(kind))
    except (TypeError, ValueError):
        pass
    raise BlindnerError(f"A span is two whole numbers and a type, as (0, 2, 'PER'), not {given!r}.")


@dataclass(frozen=True, slots=True)
class Document:
    """Sentences that belong together. `split` is train, dev, test, or None where there is none."""

    sentences: tuple[Sentence, ...]
    id: str = ""
    domain: str | None = None
    split: str | None = None
    text: str | None = None
    # Where `text` begins in the original, if that was too long to hold and was cut into pieces.
    text_start: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", tuple(self.sentences))
        if not all(isinstance(sentence, Sentence) for sentence in self.sentences):
            raise BlindnerError("A document is made of sentences, as in [Sentence(tokens, spans)].")
        if self.split is not None and self.split not in SPLITS:
            raise BlindnerError(f"A split is train, dev, test or None, not {self.split!r}.")

    @property
    def token_count(self) -> int:
        return sum(len(sentence.tokens) for sentence in self.sentences)

    def tokens(self) -> Iterator[str]:
        for sentence in self.sentences:
            yield from sentence.tokens

    def as_gold(self) -> Document:
        """What a prediction is scored against: gold is never dropped for being ill-formed."""
        if not any(sentence.discarded for sentence in self.sentences):
            return self
        return replace(self, sentences=tuple(sentence.as_gold() for sentence in self.sentences))

    def blinded(self) -> Document:
        """What a system may see of a document that it tags: no spans, id, domain or split."""
        return Document(tuple(sentence.blinded() for sentence in self.sentences))
