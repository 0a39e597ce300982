"""Tagged documents in the JSON layouts that people correct them in. Each reads back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO, NamedTuple

from ..data.document import Document
from ..data.entities import Entity, with_text
from .review import fingerprint
from .text.rows import Row, RowDocument
from .writers import document_record, json_line


class Tagged(NamedTuple):
    """A document with its text, and any `extra` values to be written beside it."""

    document: Document
    entities: list[Entity]
    extra: Mapping[str, float]

    @classmethod
    def of(cls, document: Document, entities: list[Entity], **extra: float) -> Tagged:
        return cls(with_text(document), entities, extra)

    @property
    def text(self) -> str:
        return self.document.text or ""

    @property
    def row(self) -> Row | None:
        return self.document.row if isinstance(self.document, RowDocument) else None

    @property
    def id(self) -> Any:
        return self.document.id if self.row is None or self.row.id is None else self.row.id

    @property
    def spans(self) -> list[tuple[int, int, str]]:
        """The entities as ranges of `text`, which may be only a piece of the original."""
        shift = self.document.text_start
        return [(e.start_char - shift, e.end_char - shift, e.type) for e in self.entities]

    @property
    def about(self) -> dict[str, Any]:
        """The extra values, and what tells a reader later whether the entities were edited."""
        return {**self.extra, "as_tagged": fingerprint(self.spans)}


def write_own(results: Iterable[Tagged], stream: BinaryIO) -> None:
    for result in results:
        record = {**document_record(result.document), "id": result.id, "text": result.text}
        if result.document.text_start:
            record["text_start"] = result.document.text_start
        record["entities"] = list(map(vars, result.entities))
        stream.write(json_line(record | result.about))


def write_doccano(results: Iterable[Tagged], stream: BinaryIO) -> None:
    """Doccano counts UTF-16 units. It exports unknown keys unchanged, so a record can say so."""
    for result in results:
        labels, done, units = [], 0, 0
        for start, end, kind in result.spans:
            first = units + _utf16_length(result.text[done:start])
            done, units = end, first + _utf16_length(result.text[start:end])
            labels.append([first, units, kind])
        record = {"id": result.id, "text": result.text, "label": labels, "offsets": "utf-16"}
        stream.write(json_line(record | result.about))


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def write_label_studio(results: Iterable[Tagged], stream: BinaryIO) -> None:
    """One JSON list of tasks, for the names in Label Studio's template for named entities."""
    separator = b""
    stream.write(b"[")
    for result in results:
        regions = [
            {
                "id": f"entity-{number}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "score": entity.confidence,
                "value": {"start": start, "end": end, "text": entity.text, "labels": [kind]},
            }
            for number, (entity, (start, end, kind)) in enumerate(
                zip(result.entities, result.spans, strict=True)
            )
        ]
        score = min((entity.confidence for entity in result.entities), default=1.0)
        task = {
            "data": {"text": result.text, "id": result.id, **result.about},
            "predictions": [{"model_version": "blindner", "score": score, "result": regions}],
        }
        stream.write(separator + json_line(task))
        separator = b","
    stream.write(b"]\n")
