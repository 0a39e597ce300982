"""From text with character spans to a document with token spans."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ..data.document import Document, Sentence, Span
from ..data.notes import Notes
from ..data.sentences import Range, sentence_starts
from ..data.tokenize import has_tokens, tokenizer
from ..errors import InputError, unknown_name
from .options import ReadOptions

NESTED_POLICIES = ("longest", "shortest", "error")

_Report = Callable[[str, str], None]


class _Mark(NamedTuple):
    """A typed, half-open range of characters."""

    start: int
    end: int
    type: str

    def describe(self, text: str) -> str:
        return f"{text[self.start : min(self.end, self.start + 60)]!r} ({self.type[:60]})"


def document_from_text(
    text: str,
    spans: Iterable[tuple[int, int, str]],
    options: ReadOptions,
    notes: Notes,
    path: object,
    *,
    line: int | None = None,
    id: str = "",
    tokens: Sequence[tuple[int, int]] | None = None,
    sentence_openings: Iterable[int] | None = None,
) -> Document:
    """The document for `text`, whose `spans` are half-open ranges of characters with a type.

    A token is split at a span's edge, no sentence ends inside a span, and of spans that overlap
    `options.nested` decides which stay. `tokens` gives ranges to use in place of the tokenizer's,
    and `sentence_openings` the characters at which sentences begin.
    """
    if options.nested not in NESTED_POLICIES:
        raise unknown_name("policy for nested spans", options.nested, NESTED_POLICIES)
    report = partial(notes.add, path=path, line=line)
    try:
        if tokens is None:
            ranges = tokenizer(options.tokenizer).ranges(text)
        else:
            ranges = _given_tokens(text, tokens, report)
        marks = _trimmed(text, map(_Mark._make, spans), ranges, report)
        kept = _without_overlaps(text, marks, options.nested, report)
    except InputError as error:
        raise InputError(error.problem, str(path), line) from None
    ranges = list(_split_at_edges(text, ranges, kept, report))
    if sentence_openings is None:
        cuts = sentence_starts(text, ranges)
    else:
        starts = [start for start, _ in ranges]
        cuts = sorted({bisect_left(starts, at) for at in (0, *sentence_openings)} - {len(ranges)})
    return Document(tuple(_sentences(text, ranges, kept, cuts)), id=id, text=text)


def token_ranges(tokens: Sequence[str], text: str) -> list[Range] | None:
    """Where the tokens stand in `text`, or None if they are not exactly its tokens."""
    ranges, at = [], 0
    for token in tokens:
        if (start := text.find(token, at)) < 0 or has_tokens(text[at:start]):
            return None
        ranges.append((start, at := start + len(token)))
    return None if has_tokens(text[at:]) else ranges


def _given_tokens(text: str, tokens: Sequence[Range], report: _Report) -> list[Range]:
    ranges, free = [], 0
    for start, end in tokens:
        if not free <= start <= end <= len(text):
            raise InputError(
                f"The token at {start} to {end} is out of order or outside the text of "
                f"{len(text):,} characters. Correct its offsets, or remove the list of tokens."
            )
        free = end
        if text[start:end].strip():
            ranges.append((start, end))
        else:
            report("blank-token", "A blank token was dropped.")
    return ranges


def _trimmed(
    text: str, marks: Iterable[_Mark], ranges: Sequence[Range], report: _Report
) -> Iterator[_Mark]:
    """The marks, narrowed to the characters that belong to tokens."""
    starts, ends = [r[0] for r in ranges], [r[1] for r in ranges]
    for mark in marks:
        if not 0 <= mark.start <= mark.end <= len(text):
            raise InputError(
                f"The span {mark.start} to {mark.end} does not lie in the text of {len(text):,} "
                "characters. Offsets count characters from 0, the end excluded."
            )
        if not mark.type.strip():
            raise InputError(f"The span {mark.start} to {mark.end} has no type. Give it one.")
        first, last = bisect_right(ends, mark.start), bisect_left(starts, mark.end) - 1
        if first > last or mark.start == mark.end:
            report("empty-span", f"The span {mark.describe(text)} has no token and was left out.")
            continue
        narrow = _Mark(max(mark.start, starts[first]), min(mark.end, ends[last]), mark.type)
        if narrow != mark:
            report("trimmed-span", f"Space was trimmed from the span {mark.describe(text)}.")
        yield narrow


def _without_overlaps(
    text: str, marks: Iterable[_Mark], policy: str, report: _Report
) -> list[_Mark]:
    """Takes marks by length, then leftmost, then by type, skipping any that meets one taken."""
    sign = 1 if policy == "shortest" else -1
    taken = bytearray(len(text))
    kept: list[_Mark] = []
    previous = None
    for mark in sorted(marks, key=lambda mark: (sign * (mark.end - mark.start), mark)):
        if mark == previous:
            report("duplicate-span", f"A repeat of the span {mark.describe(text)} was left out.")
        elif taken.find(1, mark.start, mark.end) < 0:
            taken[mark.start : mark.end] = b"\1" * (mark.end - mark.start)
            kept.append(mark)
        elif policy == "error":
            raise InputError(
                f"The span {mark.describe(text)} overlaps another. "
                'Choose which to keep with `nested="longest"` or `nested="shortest"`.'
            )
        else:
            report(
                "nested-span",
                f"The span {mark.describe(text)} overlaps another and was left out: "
                f"the {policy} is kept (`nested=`).",
            )
        previous = mark
    return sorted(kept)


def _split_at_edges(
    text: str, ranges: Sequence[Range], marks: Sequence[_Mark], report: _Report
) -> Iterator[Range]:
    edges = sorted({edge for mark in marks for edge in (mark.start, mark.end)})
    for start, end in ranges:
        inside = edges[bisect_right(edges, start) : bisect_left(edges, end)]
        if inside:
            token = text[start : min(end, start + 60)]
            report("split-token", f"The token {token!r} was split at a span's edge.")
        yield from pairwise((start, *inside, end))


def _sentences(
    text: str, ranges: Sequence[Range], marks: Sequence[_Mark], cuts: Sequence[int]
) -> Iterator[Sentence]:
    starts = [start for start, _ in ranges]
    spans = [Span(bisect_left(starts, m.start), bisect_left(starts, m.end), m.type) for m in marks]
    inside = {token for span in spans for token in range(span.start + 1, span.end)}
    cuts = [cut for cut in cuts if cut not in inside]
    openings = [span.start for span in spans]
    for first, end in pairwise((*cuts, len(ranges))):
        held = spans[bisect_left(openings, first) : bisect_left(openings, end)]
        yield Sentence(
            tuple(text[a:b] for a, b in ranges[first:end]),
            tuple(Span(span.start - first, span.end - first, span.type) for span in held),
            offsets=tuple(ranges[first:end]),
        )
