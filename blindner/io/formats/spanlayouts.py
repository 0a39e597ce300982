"""Where each annotation tool's JSON keeps its text and its spans."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

from ...data.sentences import Range
from .blocks import ReadJob
from .records import Record


class Layout(NamedTuple):
    """The keys of a record's spans and its text. `end_included` holds where they count tokens."""

    spans: str
    text: tuple[str, ...] = ("text", "data", "content", "sentence", "full_text", "source_text")
    end_included: bool = False


# The first layout whose spans a record has is its own.
LAYOUTS = {
    "Prodigy": Layout("spans"),
    "spaCy's examples, Doccano with relations, SpERT, Rasa": Layout("entities"),
    "Doccano, Label Studio's JSON-MIN": Layout("label"),
    "older Doccano": Layout("labels"),
    "oldest Doccano": Layout("annotations"),
    "Label Studio": Layout("result"),
    "spaCy's Doc.to_json": Layout("ents"),
    "GLiNER, DyGIE++": Layout("ner", end_included=True),
    "OneIE": Layout("entity_mentions"),
    "Dataturks": Layout("annotation", text=("content",)),
}

# The keys of a span that is an object, the likeliest first.
_FIELDS = {
    "start": (
        "start_char",
        "start_offset",
        "startOffset",
        "char_start",
        "start",
        "begin",
        "offset",
    ),
    "end": ("end_char", "end_offset", "endOffset", "char_end", "end"),
    "type": ("labels", "label", "type", "entity_type", "entity", "entity_group", "tag", "category"),
    "quote": ("text", "mention", "surface"),
}


class GivenSpan(NamedTuple):
    """A span as its file has it: with offsets, the words that it quotes, or both."""

    range: Range | None
    type: str
    quote: str | None


def layout_of(record: Record, job: ReadJob) -> Layout | None:
    layouts = list(LAYOUTS.values())
    if (key := job.options.tag_column) is not None:
        layouts = [layout for layout in layouts if layout.spans == key] or [Layout(str(key))]
    present = [layout for layout in layouts if record.get(layout.spans) is not None]
    return next((layout for layout in present if record[layout.spans]), None) or next(
        iter(present), None
    )


def given_spans(listed: Any, line: int, job: ReadJob) -> list[GivenSpan]:
    if isinstance(listed, dict) and all(isinstance(words, list) for words in listed.values()):
        listed = [{"type": kind, "text": quote} for kind in listed for quote in listed[kind]]
    spans = []
    for given in listed if isinstance(listed, list) else [listed]:
        if isinstance(given, dict) and given.get("answer") in ("reject", "ignore"):
            job.note("rejected-span", "A span that was rejected or ignored was left out.", line)
        elif isinstance(given, dict) and _is_other_result(given):
            job.note("not-a-span", "A relation, choice or note was left out.", line)
        else:
            spans.append(_given_span(given, line, job))
    return spans


def _is_other_result(given: Record) -> bool:
    """Label Studio lists whatever a task asks for among its spans."""
    is_result = "from_name" in given or "from_id" in given
    return is_result and not (isinstance(given.get("value"), dict) and "labels" in given["value"])


def _given_span(given: Any, line: int, job: ReadJob) -> GivenSpan:
    fields: dict[str, Any] = {}
    if isinstance(given, dict):
        # Label Studio and Dataturks keep the offsets one level down.
        inner = given.get("value") or given.get("points")
        inner = inner[0] if isinstance(inner, list) else inner
        flat = given | inner if isinstance(inner, dict) else given
        for field, keys in _FIELDS.items():
            fields[field] = next((flat[key] for key in keys if flat.get(key) is not None), None)
        fields |= _other_offsets(flat) if fields["end"] is None else {}
    elif isinstance(given, list) and len(given) >= 3:
        fields = dict(zip(("start", "end", "type"), given, strict=False))
    kind, quote = fields.get("type"), fields.get("quote")
    if isinstance(kind, list) and kind:
        if len(kind) > 1:
            job.note("several-types", f"Of a span's types, only {kind[0]!r} was kept.", line)
        kind = kind[0]
    quote = quote if isinstance(quote, str) and quote.strip() else None
    offsets = fields.get("start"), fields.get("end")
    if isinstance(kind, str) and kind.strip() not in ("", "O"):
        if quote and offsets == (None, None):
            return GivenSpan(None, kind.strip(), quote)
        try:
            return GivenSpan(msgspec.convert(offsets, Range, strict=False), kind.strip(), quote)
        except msgspec.ValidationError:
            pass
    problem = f"{str(given)[:60]} is not a span with a start, an end and the name of a type."
    raise job.error(f'{problem} Write it like [0, 4, "LOC"].', line)


def _other_offsets(span: Record) -> dict[str, Any]:
    match span:
        case {"span": [start, end]} | {"offsets": [start, end]}:
            return {"start": start, "end": end}
        case {"offset": int(start), "length": int(length)}:
            return {"end": start + length}
        case {"token_start": start, "token_end": int(last)}:
            return {"start": start, "end": last + 1}
    return {}


def is_task(record: Record) -> bool:
    """Whether this is Label Studio's full layout."""
    return isinstance(record.get("data"), dict)


def task_annotations(task: Record) -> list[Record]:
    return [a for a in _objects(task, "annotations", "completions") if not a.get("was_cancelled")]


def flat_task(task: Record, line: int, job: ReadJob) -> Record:
    """The task's data, with the result of its last annotation, or else of its last prediction."""
    annotations = task_annotations(task)
    if len(annotations) > 1:
        job.note("several-annotations", "Of a task's annotations, the last was read.", line)
    record = {"id": task.get("id"), **task["data"]}
    strings = [value for value in task["data"].values() if isinstance(value, str)]
    record.setdefault("text", max(strings, key=len, default=None))
    # The data may hold the labels that it was imported with.
    for layout in LAYOUTS.values():
        record.pop(layout.spans, None)
    for last in (annotations or _objects(task, "predictions"))[-1:]:
        record["result"] = last.get("result") or []
    return record


def _objects(record: Record, *keys: str) -> list[Record]:
    lists = (record[key] for key in keys if isinstance(record.get(key), list))
    return [item for items in lists for item in items if isinstance(item, dict)]
