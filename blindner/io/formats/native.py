"""blindner's own JSON Lines, as `convert` writes them, and as `tag` does with its "entities"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice, pairwise

import msgspec

from ...data.document import Document, Sentence, Span
from ...data.sentences import Range
from ...errors import BlindnerError
from ..offsets import occurrences, same_words
from ..review import fingerprint, note_unreviewed
from ..standoff import document_from_text, token_ranges
from .blocks import Found, ReadJob, without_blanks
from .records import Record, record_mark
from .roles import FEATURES
from .spanjson import placed_spans, shifted
from .spanlayouts import GivenSpan, given_spans
from .tags import are_tags


class _GivenSentence(msgspec.Struct):
    tokens: list[str]
    spans: list[tuple[int, int, str]] | None = None
    columns: dict[str, list[str]] = {}
    offsets: list[tuple[int, int]] | None = None


def read(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[Found]:
    unchanged = total = 0
    for line, record in records:
        if (document := _document(record, line, job)) is None:
            continue
        if job.labelled and "entities" in record:
            document, is_unchanged = _corrected(document, record, line, job)
            unchanged += is_unchanged
        total += 1
        if document.sentences:
            yield Found(document, job.path, [[line] * len(s.tokens) for s in document.sentences])
    note_unreviewed(job, unchanged, total)


def _document(record: Record, line: int, job: ReadJob) -> Document | None:
    try:
        given = msgspec.convert(record.get("sentences"), list[_GivenSentence])
        if job.labelled and any(sentence.spans is None for sentence in given):
            raise BlindnerError('A sentence has no "spans". Write "spans": [] for no entities.')
        sentences = [_sentence(sentence, line, job) for sentence in given if sentence.tokens]
    except msgspec.ValidationError as error:
        layout = '[{"tokens": ["Oslo"], "spans": [[0, 1, "LOC"]]}]'
        raise job.error(f'"sentences" has to look like {layout}: {error}.', line) from None
    except BlindnerError as error:
        raise job.error(str(error), line) from None
    kept = tuple(filter(None, sentences))
    if len(kept) < len(given) or not kept:
        job.note("empty", "A sentence or document without tokens was skipped.", line)
    mark, text = record_mark(record, "id", line, job), record.get("text")
    edges = [edge for sentence in kept for offset in sentence.offsets or () for edge in offset]
    if isinstance(text, str) and not all(a <= b for a, b in pairwise([0, *edges, len(text)])):
        problem = 'The "offsets" are out of order or outside the "text".'
        raise job.error(f"{problem} Correct or remove them.", line)
    if isinstance(text, str) and "as_tagged" in record and not edges:
        kept = _with_offsets(kept, text)
    return Document(kept, *mark[:3], text if isinstance(text, str) else None) if kept else None


def _with_offsets(sentences: tuple[Sentence, ...], text: str) -> tuple[Sentence, ...]:
    """`tag` writes none, since the tokens can be found in the text."""
    if not (ranges := token_ranges([t for sentence in sentences for t in sentence.tokens], text)):
        return sentences
    found = iter(ranges)
    return tuple(replace(s, offsets=tuple(islice(found, len(s.tokens)))) for s in sentences)


def _sentence(given: _GivenSentence, line: int, job: ReadJob) -> Sentence | None:
    spans = tuple(Span(*span) for span in given.spans or () if job.labelled)
    if any(not span.type.strip() or span.type == "O" for span in spans):
        raise BlindnerError("A span needs a type other than O.")
    columns = {name: tuple(values) for name, values in given.columns.items()}
    if any(are_tags(columns.get(role, ())) for role in FEATURES):
        raise BlindnerError("The pos or cluster column holds entity tags. Remove it.")
    offsets = None if given.offsets is None else tuple(given.offsets)
    return without_blanks(Sentence(tuple(given.tokens), spans, columns, offsets), line, job)


def _corrected(
    document: Document, record: Record, line: int, job: ReadJob
) -> tuple[Document, bool]:
    """The document with the edits, and whether it has none.

    `tag` states its entities twice, and "as_tagged" shows which statement has been edited.
    """
    given = given_spans(record["entities"] or [], line, job)
    if (text := document.text) is None:
        _note_lost_edits(document, given, line, job)
        return document, False
    if isinstance(shift := record.get("text_start"), int):
        given = [shifted(span, shift) for span in given]
    tokens = token_ranges(list(document.tokens()), text)
    firsts = list(accumulate((len(s.tokens) for s in document.sentences[:-1]), initial=0))
    spans = [
        (tokens[first + start][0], tokens[first + end - 1][1], kind)
        for first, sentence in zip(firsts, document.sentences, strict=True)
        for start, end, kind in sentence.spans
        if tokens
    ]
    tagged = {(start, end) for start, end, _ in spans}
    given = [_reconciled(span, text, tagged, line, job) for span in given]
    entities, as_tagged = sorted(placed_spans(given, text, line, job)), record.get("as_tagged")
    if tokens and (entities == spans or fingerprint(entities) == as_tagged):
        return document, fingerprint(spans) == as_tagged
    if tokens and as_tagged not in (None, fingerprint(spans)):
        problem = 'Both "entities" and the sentences\' "spans" were edited, and they disagree.'
        raise job.error(f'{problem} Make them agree, or remove "sentences".', line)
    edited = document_from_text(
        text,
        entities,
        job.options,
        job.notes,
        job.path,
        line=line,
        tokens=tokens,
        sentence_openings=[tokens[first][0] for first in firsts] if tokens else None,
    )
    return replace(document, sentences=edited.sentences), False


def _reconciled(
    span: GivenSpan, text: str, tagged: set[Range], line: int, job: ReadJob
) -> GivenSpan:
    """People edit an entity's words or its offsets, and leave the other as it was."""
    if span.range is None or span.quote is None:
        return span
    (start, end), words = span.range, span.quote
    if same_words(text[start:end], words):
        return span
    if any(a < end and start < b and same_words(text[a:b], words) for a, b in tagged):
        return span
    if not (found := occurrences(words, text)):
        raise job.error(f"{words[:60]!r} is not in this record's text. Copy it exactly.", line)
    message = f"The offsets do not hold {words[:60]!r}, so the nearest such words count."
    job.note("moved-span", message, line)
    return span._replace(range=min(found, key=lambda place: abs(place[0] - start)))


def _note_lost_edits(
    document: Document, given: Sequence[GivenSpan], line: int, job: ReadJob
) -> None:
    """Version 1 of `tag` did not write the text that its offsets point into."""
    spans = [("".join(s.tokens[a:b]), kind) for s in document.sentences for a, b, kind in s.spans]
    if spans != [("".join((span.quote or "").split()), span.type) for span in given]:
        problem = 'The "entities" differ from the sentences\' "spans", which were read instead,'
        job.note("entities-differ", f'{problem} as the record has no "text". Add it.', line)
