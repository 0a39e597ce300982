"""What a reader repaired, guessed or left out, counted so that nothing happens in silence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Note:
    """`count` events of one `kind` in one file; `message` and `line` describe the first."""

    kind: str
    message: str
    path: str
    line: int | None = None
    count: int = 1
    domain: str | None = None

    def __str__(self) -> str:
        line = "" if self.line is None else f", line {self.line}"
        times = f" ({self.count:,} in all)" if self.count > 1 else ""
        return f"{self.path}{line}: {self.message}{times}"


class Notes:
    """Collects notes, merging those of one kind and file."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, str], Note] = {}

    def add(
        self, kind: str, message: str, path: object, line: int | None = None, count: int = 1
    ) -> None:
        key = (kind, str(path))
        first = self._notes.get(key) or Note(kind, message, str(path), line, count=0)
        self._notes[key] = replace(first, count=first.count + count)

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes.values())
