"""What a reader repaired, guessed or left out, counted so that nothing happens in silence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..errors import warn

# Notes of this kind are never merged, since the user has each of those lines to correct.
BAD_TAG = "bad-tag"

_MOST_NOTES_OF_A_KIND = 3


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
    """Collects notes, merging those of one kind, file and domain."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, str, str | None, int | None], Note] = {}

    def add(
        self,
        kind: str,
        message: str,
        path: object,
        line: int | None = None,
        count: int = 1,
        domain: str | None = None,
    ) -> None:
        key = (kind, str(path), domain, line if kind == BAD_TAG else None)
        first = self._notes.get(key) or Note(kind, message, str(path), line, 0, domain)
        self._notes[key] = replace(first, count=first.count + count)

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes.values())


def summarised(notes: Iterable[Note]) -> Iterator[str]:
    kinds: defaultdict[str, list[Note]] = defaultdict(list)
    for note in notes:
        kinds[note.kind].append(note)
    for first, *others in kinds.values():
        if len(others) < _MOST_NOTES_OF_A_KIND or first.kind == BAD_TAG:
            yield from map(str, (first, *others))
        else:
            one_each = len({note.path for note in (first, *others)}) > len(others)
            yield (
                f"{first} Likewise {sum(note.count for note in others):,} more in "
                f"{len(others):,} other {'files' if one_each else 'places'}, "
                "which `blindner check --json` lists."
            )


def warn_of(notes: Iterable[Note]) -> None:
    for message in summarised(notes):
        warn(message)
