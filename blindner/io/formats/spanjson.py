"""JSON records of a text or a list of tokens, with spans. `spanlayouts` has their keys."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any

import msgspec

from ...data.sentences import Range
from ...data.tokenize import tokenizer
from ..offsets import UTF16, Annotated, Counting, Fit, find_counting, occurrences
from ..review import fingerprint, note_unreviewed
from ..standoff import document_from_text, token_ranges
from .blocks import Found, Mark, ReadJob
from .records import Record, list_key, record_mark, strings
from .spanlayouts import (
    LAYOUTS,
    GivenSpan,
    Layout,
    flat_task,
    given_spans,
    is_task,
    layout_of,
    task_annotations,
)


@dataclass
class _Example:
    """One record. `words` are the ranges of its list of tokens, which its spans may count."""

    line: int
    mark: Mark
    text: str
    tokens: Sequence[Range]
    spans: list[GivenSpan]
    layout: Layout | None
    words: Sequence[Range] | None = None
    openings: Sequence[int] | None = None
    has_text: bool = True
    is_utf16: bool = False
    as_tagged: object = None

    def annotated(self) -> Annotated:
        placed = [(span.range, span.quote) for span in self.spans if span.range]
        return Annotated(self.text, self.tokens, placed, self.line)

    def move_spans(self, counting: Counting) -> None:
        convert = counting.converter(self.text)
        self.spans = [
            span._replace(range=span.range and convert(span.range)) for span in self.spans
        ]


def read(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[Found]:
    """Labelled records are held until the file ends, since all of them decide how offsets count."""
    examples: Iterable[_Example] = filter(None, (_example(*r, job) for r in _flat(records, job)))
    if job.labelled:
        examples = list(examples)
        _to_characters(examples, job)
    unchanged = total = 0
    for example in examples:
        spans = placed_spans(example.spans, example.text, example.line, job)
        total += 1
        unchanged += example.as_tagged is not None and example.as_tagged == fingerprint(spans)
        document = document_from_text(
            example.text,
            [span for span in spans if job.keeps(span[2])],
            job.options,
            job.notes,
            job.path,
            line=example.line,
            id=example.mark.id,
            tokens=example.tokens,
            sentence_openings=example.openings,
        )
        if not example.has_text:
            bare = tuple(replace(sentence, offsets=None) for sentence in document.sentences)
            document = replace(document, sentences=bare, text=None)
        if document.sentences:
            document = replace(document, domain=example.mark.domain, split=example.mark.split)
            lines = [[example.line] * len(sentence.tokens) for sentence in document.sentences]
            yield Found(document, job.path, lines)
        else:
            job.note("empty", "A document without tokens was skipped.", example.line)
    note_unreviewed(job, unchanged, total)


def _flat(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[tuple[int, Record]]:
    """The records that count as labelled, with Label Studio's tasks made like the others."""
    if not job.labelled:
        yield from ((n, flat_task(r, n, job) if is_task(r) else r) for n, r in records)
        return
    records, annotated = list(records), False
    any_reviewed = any(is_task(record) and task_annotations(record) for _, record in records)
    for line, record in records:
        if is_task(record):
            is_reviewed, record = bool(task_annotations(record)), flat_task(record, line, job)
            record["as_tagged"] = None  # an annotation shows a review, even if it changed nothing
            if not is_reviewed and any_reviewed:
                job.note(
                    "unreviewed", "An unreviewed task, with no annotation, was left out.", line
                )
                continue
            if not is_reviewed and "result" in record and not job.predictions:
                message = (
                    "The tasks seem unreviewed: none has an annotation. Predictions were read."
                )
                job.note("unreviewed", message, line)
        annotated = annotated or "answer" in record or layout_of(record, job) is not None
        if record.get("answer") in ("reject", "ignore"):
            job.note("rejected", "An example that was rejected or ignored was left out.", line)
        else:
            yield line, record
    if not annotated:
        keys = ", ".join(layout.spans for layout in LAYOUTS.values())
        problem = f"No record has entities under any of {keys}. Name their key with `tag_column=`."
        raise job.error(problem, records[0][0])


def _example(line: int, record: Record, job: ReadJob) -> _Example | None:
    layout = layout_of(record, job)
    chosen = job.options.token_column
    keys = [k for k in ((str(chosen),) if chosen else (layout or Layout("")).text) if k in record]
    text = next((record[key] for key in keys if isinstance(record[key], str)), None)
    sentences = _token_lists(record, line, job, needed=text is None)
    if text is None and not sentences:
        if any(record[key] is None for key in keys) or sentences is not None:
            job.note("empty", "A record whose text is null or empty was skipped.", line)
            return None
        found = ", ".join(list(record)[:20]) or "none"
        problem = f'There are no "sentences", "tokens" or "text". The keys are: {found}.'
        flag = "`token_column=`" if job.labelled else "`text_column=` or `token_column=`"
        raise job.error(f"{problem} Name the right one with {flag}.", line)
    listed = record[layout.spans] if layout and job.labelled else []
    if sentences and "sentences" in record and isinstance(listed, list):
        listed = [span for item in listed for span in (item if _is_spans(item) else [item])]
    words = list(chain.from_iterable(sentences or ()))
    example = _Example(
        line,
        record_mark(record, "id" if "id" in record else "doc_key", line, job),
        " ".join(words) if text is None else text,
        (),
        given_spans(listed, line, job),
        layout,
        has_text=text is not None,
        is_utf16=record.get("offsets") == "utf-16",
        as_tagged=record.get("as_tagged"),
    )
    example.words = token_ranges(words, example.text) if words else None
    if sentences and text is None and example.words:
        firsts = accumulate(map(len, sentences[:-1]), initial=0)
        example.tokens, example.openings = example.words, [example.words[i][0] for i in firsts]
    else:
        given = _given_ranges(record.get("tokens"), line, job)
        example.words = example.words or given
        example.tokens = given or tokenizer(job.options.tokenizer).ranges(example.text)
    if isinstance(shift := record.get("text_start"), int):
        example.spans = [shifted(span, shift) for span in example.spans]
    return example


def shifted(span: GivenSpan, text_start: int) -> GivenSpan:
    """From offsets into a long original to offsets into the record's piece of it."""
    if span.range is None:
        return span
    return span._replace(range=(span.range[0] - text_start, span.range[1] - text_start))


def _is_spans(item: Any) -> bool:
    return isinstance(item, list) and all(isinstance(span, list) for span in item)


def _token_lists(record: Record, line: int, job: ReadJob, needed: bool) -> list[list[str]] | None:
    """The record's sentences, if it has tokens as strings."""
    key = "sentences" if "sentences" in record else list_key(record, "token", job)
    listed = record.get(key or "")
    if not isinstance(listed, list):
        return None
    if not needed:
        return [listed] if set(map(type, listed)) == {str} else None
    lists = listed if key == "sentences" else [listed]
    return [strings({key: tokens}, key, "token", line, job) for tokens in lists if key and tokens]


class _Token(msgspec.Struct):
    start: int
    end: int


def _given_ranges(given: Any, line: int, job: ReadJob) -> list[Range] | None:
    """Prodigy's and spaCy's tokens, so that the text is cut as it was annotated."""
    if not isinstance(given, list) or not given or not isinstance(given[0], dict):
        return None
    try:
        return [(token.start, token.end) for token in msgspec.convert(given, list[_Token])]
    except msgspec.ValidationError as error:
        raise job.error(f'Each of the "tokens" needs a start and an end: {error}.', line) from None


def _to_characters(examples: Sequence[_Example], job: ReadJob) -> None:
    """Makes every span's range one of Python's characters, whatever the file counts."""
    for example in examples:
        if example.is_utf16:
            example.move_spans(Counting(UTF16))
    if _count_tokens(examples, job):
        return
    counting = find_counting([example.annotated() for example in examples], job.notes, job.path)
    for example in examples if any(counting) else ():
        example.move_spans(counting)


def _count_tokens(examples: Sequence[_Example], job: ReadJob) -> bool:
    """Whether the spans count tokens. If so, this moves them to those tokens' characters."""
    marked = [example for example in examples if any(span.range for span in example.spans)]
    if not marked or not all(example.words for example in marked):
        return False
    fits = (fit for example in marked for _, fit in example.annotated().read_as(Counting()))
    as_characters = all(fit <= Fit.BUT_FOR_SPACE for fit in fits)
    if as_characters and marked[0].has_text:
        return False
    usual = bool(marked[0].layout and marked[0].layout.end_included)
    for end_included in usual, not usual:
        moved = [_on_tokens(example, end_included) for example in marked]
        if all(moved):
            break
    else:
        if as_characters or marked[0].has_text:
            return False
        line = next(example.line for example in marked if not _on_tokens(example, usual))
        problem = "A span is empty, lies outside the list of tokens, or quotes other words."
        raise job.error(f"{problem} Make its offsets count tokens from 0.", line)
    if end_included != usual or marked[0].has_text:
        end = "included" if end_included else "excluded"
        job.note("offsets", f"The offsets count tokens, the end {end}, and were read so.")
    for example, spans in zip(marked, moved, strict=True):
        example.spans, example.tokens = spans, example.words or ()
    return True


def _on_tokens(example: _Example, end_included: bool) -> list[GivenSpan]:
    """The spans with ranges of characters, or none if any of them cannot count tokens so."""
    words, spans = example.words or (), []
    for span in example.spans:
        if span.range:
            first, last = span.range[0], span.range[1] - (not end_included)
            if not 0 <= first <= last < len(words):
                return []
            span = span._replace(range=(words[first][0], words[last][1]))
        spans.append(span)
    moved = replace(example, spans=spans, tokens=words).annotated()
    misquoted = (fit == Fit.ASTRAY for _, fit in moved.read_as(Counting()))
    return [] if any(misquoted) else spans


def placed_spans(
    spans: Sequence[GivenSpan], text: str, line: int, job: ReadJob
) -> list[tuple[int, int, str]]:
    """A span without offsets is put wherever its words stand outside the others."""
    placed = [(*span.range, span.type) for span in spans if span.range]
    loose = dict.fromkeys((span.quote or "", span.type) for span in spans if not span.range)
    taken = bytearray(len(text) if loose else 0)
    for start, end, _ in placed if loose else ():
        taken[start:end] = b"\1" * len(taken[start:end])
    for words, kind in sorted(loose, key=lambda pair: -len(pair[0])):
        if not (found := occurrences(words, text)):
            raise job.error(f"{words[:60]!r} is not in this record's text. Copy it exactly.", line)
        free = [(start, end) for start, end in found if not any(taken[start:end])]
        if len(free) > 1:
            job.note("repeated-words", f"{words[:60]!r} is marked wherever it occurs.", line)
        for start, end in free or found[:1]:
            taken[start:end] = b"\1" * (end - start)
            placed.append((start, end, kind))
    return placed
