"""JSON: telling its layouts apart, and reading records that are lists of tokens and tags."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ..textio import Line
from . import native, spanjson
from .blocks import Block, Found, Mark, ReadJob, assemble
from .records import Record, list_key, read_records, record_mark, strings
from .roles import FEATURES, named
from .rows import DOCSTART
from .spanlayouts import layout_of
from .tags import are_tags, is_number

_OPENING = re.compile(r'\s*(?:```\w*\s*)?(?:(?:\[\s*)?\{\s*"|\[\s*\[\s*"[^"\s]|\["[^"\s])')
_KEYS = re.compile(
    r'"(?:sentences?|tokens?|words?|\w*text|data|content)"\s*:|"entities"\s*:\s*\[', re.IGNORECASE
)


def is_json(head: Sequence[Line]) -> bool:
    return _OPENING.match("".join(text[:200] for _, text in head[:20])) is not None


def recognises(head: Sequence[Line]) -> bool:
    """JSON that may hold text, unlike the counts and settings that lie beside a corpus."""
    return is_json(head) and any(_KEYS.search(text) for _, text in head)


def read(lines: Iterable[Line], job: ReadJob) -> Iterator[Found]:
    return from_records(read_records(lines, job), job)


def from_records(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[Found]:
    records, head = iter(records), []
    for line, record in records:
        head.append((line, record))
        if layout := _layout(record, job):
            break
    else:
        layout = "tags" if any(list_key(record, "token", job) for _, record in head) else "spans"
    records = chain(head, records)
    if layout == "native":
        yield from native.read(records, job)
    elif layout == "tags":
        yield from assemble(_blocks(records, job), job)
    elif head:
        yield from spanjson.read(records, job)


def _layout(record: Record, job: ReadJob) -> str | None:
    """ "native", "tags" or "spans"; or None if the record is too empty to tell."""
    if "sentences" in record:
        listed = record["sentences"]
        is_nested = isinstance(listed, list) and any(isinstance(item, list) for item in listed)
        return "spans" if is_nested else "native"
    tokens = record.get(list_key(record, "token", job) or "")
    if not isinstance(tokens, list) or any(isinstance(token, dict) for token in tokens):
        return None if record.get("tokens", ()) is None and not record.get("text") else "spans"
    tags = record.get(list_key(record, "tag", job) or "")
    if isinstance(tags, list) and tags and not any(isinstance(tag, list | dict) for tag in tags):
        return "tags"
    if tokens and (layout_of(record, job) or isinstance(record.get("text"), str)):
        return "spans"
    return "tags" if tokens else None


def _blocks(records: Iterable[tuple[int, Record]], job: ReadJob) -> Iterator[Block]:
    previous, opened = Mark(), False
    layout: list[tuple[str, type]] = []
    for line, record in records:
        if any(record[key] is None for key in ("tokens", "words") if key in record):
            job.note("empty", "A sentence whose tokens are null was skipped.", line)
            continue
        if layout != (layout := [(key, type(value)) for key, value in record.items()]):
            keys = {role: list_key(record, role, job) for role in ("token", "tag", *FEATURES)}
            id_key = next((list(record)[i] for i in named("document", list(record))), None)
        tokens = strings(record, keys["token"], "token", line, job)
        block = Block(tokens, [line] * len(tokens))
        if job.labelled:
            block.tags = strings(record, keys["tag"], "tag", line, job, len(tokens))
        for role in (role for role in FEATURES if keys[role]):
            values = strings(record, keys[role], role, line, job, len(tokens))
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
            mark = record_mark(record, id_key, line, job)
            if opened or mark != previous:
                block.mark = mark._replace(stated=opened or bool(mark.id))
            previous, opened = mark, False
            yield block
