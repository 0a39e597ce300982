"""JSON Lines: blindner's own documents, lists of tokens and tags, or text with character spans."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import msgspec

from ...data.document import Document, Sentence, Span
from ...data.splits import split_named
from ...errors import BlindnerError, InputError
from ..standoff import document_from_text
from ..textio import Line
from .blocks import Block, Found, Mark, ReadJob, assemble, without_blanks
from .records import Record, read_records
from .roles import FEATURES, named
from .rows import DOCSTART
from .tags import are_tags, is_number

_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_KEYS = re.compile(r'"(?:sentences|tokens?|words?|text|data)"\s*:', re.IGNORECASE)
_SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations")
_SPAN_FIELDS = (
    ("start_char", "start_offset", "start", "begin"),
    ("end_char", "end_offset", "end"),
    ("label", "type", "entity", "entity_group", "tag"),
)


class _NativeSentence(msgspec.Struct):
    tokens: list[str]
    spans: list[tuple[int, int, str]] | None = None
    columns: dict[str, list[str]] = {}
    offsets: list[tuple[int, int]] | None = None


def is_json(head: Sequence[Line]) -> bool:
    return _OPENING.match("".join(text[:200] for _, text in head[:20])) is not None


def recognises(head: Sequence[Line]) -> bool:
    """JSON that may hold text, unlike the counts and settings that lie beside a corpus."""
    return is_json(head) and any(_KEYS.search(text) for _, text in head)


def read(lines: Iterable[Line], job: ReadJob) -> Iterator[Found]:
    records = read_records(lines, job)
    if (first := next(records, None)) is None:
        return
    records = chain([first], records)
    if "sentences" in first[1]:
        yield from filter(None, (_native(record, line, job) for line, record in records))
    elif _is_token_list(first[1], job):
        yield from assemble(_blocks(records, job), job)
    else:
        yield from _texts(records, job)


def _key(record: Record, role: str, job: ReadJob) -> str | None:
    """The key of the list that has `role`."""
    choice = getattr(job.options, f"{role}_column")
    if choice is not None:
        return str(choice)
    keys = [key for key, value in record.items() if isinstance(value, list)]
    found = [keys[i] for i in named(role, keys)]
    if role == "tag" and job.predictions:
        found.sort(key=lambda key: not key.lower().startswith("pred"))
    return found[0] if found else None


def _is_token_list(record: Record, job: ReadJob) -> bool:
    tokens = record.get(_key(record, "token", job) or "")
    if not isinstance(tokens, list) or any(isinstance(token, dict) for token in tokens):
        return False
    tags = record.get(_key(record, "tag", job) or "")
    has_tags = isinstance(tags, list) and not any(isinstance(tag, list | dict) for tag in tags)
    return has_tags or not isinstance(record.get("text"), str)


def _mark(record: Record, id_key: str | None, line: int, job: ReadJob) -> Mark:
    def text(key: str | None) -> str:
        value = record.get(key or "")
        if isinstance(value, list | dict):
            raise job.error(f"{key!r} has to be a string.", line)
        return "" if value is None else str(value)

    split = split_named(text("split"))
    if text("split") and split is None:
        raise job.error(f"A split is train, dev, test or null, not {text('split')!r}.", line)
    return Mark(text(id_key), text("domain") or None, split)


def _native(record: Record, line: int, job: ReadJob) -> Found | None:
    try:
        given = msgspec.convert(record.get("sentences"), list[_NativeSentence])
        if job.labelled and any(sentence.spans is None for sentence in given):
            raise BlindnerError('A sentence has no "spans". Write "spans": [] for no entities.')
        sentences = [_native_sentence(sentence, line, job) for sentence in given if sentence.tokens]
    except msgspec.ValidationError as error:
        layout = '[{"tokens": ["Oslo"], "spans": [[0, 1, "LOC"]]}]'
        raise job.error(f'"sentences" has to look like {layout}: {error}.', line) from None
    except BlindnerError as error:
        raise job.error(str(error), line) from None
    kept = tuple(filter(None, sentences))
    if len(kept) < len(given) or not kept:
        job.note("empty", "A sentence or document without tokens was skipped.", line)
    mark, text = _mark(record, "id", line, job), record.get("text")
    edges = [edge for sentence in kept for offset in sentence.offsets or () for edge in offset]
    if isinstance(text, str) and not all(a <= b for a, b in pairwise([0, *edges, len(text)])):
        problem = 'The "offsets" are out of order or outside the "text".'
        raise job.error(f"{problem} Correct or remove them.", line)
    document = Document(kept, *mark[:3], text if isinstance(text, str) else None)
    return Found(document, job.path, [[line] * len(s.tokens) for s in kept]) if kept else None


def _native_sentence(given: _NativeSentence, line: int, job: ReadJob) -> Sentence | None:
    spans = tuple(Span(*span) for span in given.spans or () if job.labelled)
    if any(not span.type.strip() or span.type == "O" for span in spans):
        raise BlindnerError("A span needs a type other than O.")
    columns = {name: tuple(values) for name, values in given.columns.items()}
    if any(are_tags(columns.get(role, ())) for role in FEATURES):
        raise BlindnerError("The pos or cluster column holds entity tags. Remove it.")
    offsets = None if given.offsets is None else tuple(given.offsets)
    return without_blanks(Sentence(tuple(given.tokens), spans, columns, offsets), line, job)


def _blocks(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[Block]:
    previous, opened = Mark(), False
    layout: list[tuple[str, type]] = []
    for line, record in records:
        if layout != (layout := [(key, type(value)) for key, value in record.items()]):
            keys = {role: _key(record, role, job) for role in ("token", "tag", *FEATURES)}
            id_key = next((list(record)[i] for i in named("document", list(record))), None)
        tokens = _strings(record, keys["token"], "token", line, job)
        block = Block(tokens, [line] * len(tokens))
        if job.labelled:
            block.tags = _strings(record, keys["tag"], "tag", line, job, len(tokens))
        for role in (role for role in FEATURES if keys[role]):
            values = _strings(record, keys[role], role, line, job, len(tokens))
            if keys[role] == keys["tag"] or are_tags(values):
                raise job.error(f"{keys[role]!r} holds entity tags, so it cannot be {role}.", line)
            # Numbers mean nothing without their names, and differ between corpora.
            if getattr(job.options, f"{role}_column") or not all(map(is_number, values)):
                block.columns[role] = values
        if not tokens:
            job.note("empty", "A sentence without tokens was skipped.", line)
        elif tokens == [DOCSTART]:
            opened = True
        else:
            mark = _mark(record, id_key, line, job)
            if opened or mark != previous:
                block.mark = mark._replace(stated=opened or bool(mark.id))
            previous, opened = mark, False
            yield block


def _strings(
    record: Record, key: str | None, role: str, line: int, job: ReadJob, count: int | None = None
) -> list[str]:
    values = record.get(key or "")
    if not isinstance(values, list) or not {str, int}.issuperset(map(type, values)):
        raise job.error(
            f"There is no list of {role}s as strings or whole numbers. The keys are "
            f"{', '.join(list(record)[:20])}: name the right one with `{role}_column=`.",
            line,
        )
    if count is not None and len(values) != count:
        problem = f"There are {count} tokens but {len(values)} values in {key!r}."
        raise job.error(f"{problem} Give one for each token.", line)
    return list(map(str, values))


def _texts(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[Found]:
    annotated, first = False, None
    for line, record in records:
        first = first or line
        text = record.get(str(job.options.token_column or "text"), record.get("data"))
        if not isinstance(text, str):
            keys = ", ".join(list(record)[:20]) or "none"
            problem = f'There are no "sentences", "tokens" or "text". The keys are: {keys}.'
            flag = "`token_column=`" if job.labelled else "`text_column=` or `token_column=`"
            raise job.error(f"{problem} Name the right one with {flag}.", line)
        if job.labelled and record.get("answer") in ("reject", "ignore"):
            job.note("rejected", "An example that was rejected or ignored was left out.", line)
            continue
        wanted = (str(job.options.tag_column),) if job.options.tag_column else _SPAN_KEYS
        lists = [record[key] for key in wanted if record.get(key) is not None and job.labelled]
        annotated = annotated or bool(lists) or "answer" in record
        mark = _mark(record, "id", line, job)
        given: Any = next(filter(None, lists), [])
        spans = [_span(span, line, job) for span in (given if isinstance(given, list) else [given])]
        kept = [span for span in spans if job.keeps(span[2])]
        document = document_from_text(
            text,
            kept,
            job.options,
            job.notes,
            job.path,
            line=line,
            id=mark.id,
            tokens=_token_ranges(record.get("tokens"), line, job),
        )
        if document.sentences:
            document = replace(document, domain=mark.domain, split=mark.split)
            yield Found(document, job.path, [[line] * len(s.tokens) for s in document.sentences])
        else:
            job.note("empty", "A document without tokens was skipped.", line)
    if job.labelled and not annotated:
        raise InputError(
            f"No record has entities under any of {', '.join(_SPAN_KEYS)}. "
            "Name their key with `tag_column=`.",
            job.path,
            first,
        )


def _span(given: Any, line: int, job: ReadJob) -> tuple[int, int, str]:
    fields = given
    if isinstance(given, dict):
        fields = [next((given[key] for key in keys if key in given), None) for keys in _SPAN_FIELDS]
    try:
        start, end, kind = msgspec.convert(fields, tuple[int, int, str], strict=False)
        if kind.strip() and kind != "O":
            return start, end, kind.strip()
    except msgspec.ValidationError:
        pass
    problem = f"{str(given)[:60]} is not a span with a start, an end and the name of a type."
    raise job.error(f'{problem} Write it like [0, 4, "LOC"].', line)


class _Token(msgspec.Struct):
    start: int
    end: int


def _token_ranges(given: Any, line: int, job: ReadJob) -> list[tuple[int, int]] | None:
    """Prodigy's own tokens, so that the text is cut as it was annotated."""
    if not isinstance(given, list) or not given or not isinstance(given[0], dict):
        return None
    try:
        return [(token.start, token.end) for token in msgspec.convert(given, list[_Token])]
    except msgspec.ValidationError as error:
        raise job.error(f'Each of the "tokens" needs a start and an end: {error}.', line) from None
