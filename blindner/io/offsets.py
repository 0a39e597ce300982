"""Finding how an annotation tool counted characters, from the text that it quotes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, product

from ..data.notes import Notes
from ..data.sentences import Range


@dataclass(frozen=True)
class Quoted:
    """An annotation's ranges as its file gives them, and the text that it says they hold."""

    ranges: tuple[Range, ...]
    quote: str
    type: str
    line: int


def locate(
    text: str,
    annotations: Sequence[Quoted],
    notes: Notes,
    path: object,
    plain: Callable[[str], str] = str,
) -> list[tuple[Range, ...] | None]:
    """Each annotation's ranges in `text`, or None where they do not hold its quote.

    One way of counting serves the whole file: the one that fits most. Quote and text are compared
    without their spaces, after `plain`.
    """

    def checked(annotation: Quoted, index: Callable[[int], int]) -> tuple[Range, ...] | None:
        ranges = tuple((index(start), index(end)) for start, end in annotation.ranges)
        if not all(0 <= start <= end <= len(text) for start, end in ranges):
            return None
        if sum(end - start for start, end in ranges) > 1_000 + 10 * len(annotation.quote):
            return None  # not worth copying, and a file of such spans would take long
        found = " ".join(text[start:end] for start, end in ranges)
        same = "".join(plain(found).split()) == "".join(plain(annotation.quote).split())
        return ranges if same else None

    best, counting = [checked(annotation, int) for annotation in annotations], ""
    for name, index in _countings(text) if None in best else ():
        found = [checked(annotation, index) for annotation in annotations]
        if found.count(None) < best.count(None):
            best, counting = found, name
        if None not in best:
            break
    if counting:
        notes.add("offsets", f"The offsets count {counting}, and were read so.", path)
    return best


def _countings(text: str) -> Iterator[tuple[str, Callable[[int], int]]]:
    """Other ways to count, each with the function from its offsets to positions in `text`."""
    units: list[tuple[str, Callable[[str], int]]] = [("", len)]
    if not text.isascii():
        units.append(("an emoji as two characters", lambda char: 1 + (char > "\uffff")))
        units.append(("UTF-8 bytes", lambda char: len(char.encode(errors="replace"))))
    line_ends: list[tuple[str, dict[str, int]]] = [("", {})]
    if "\r\n" in text:
        line_ends.append(("CRLF as one character", {"\r": 0}))
    else:
        line_ends.append(("a line break as two characters", {"\n": 2}))
    marks = [("", 0), ("a byte order mark", 1)]
    for (mark, skip), (unit, width), (ends, special) in product(marks, units, line_ends):
        if name := " and ".join(filter(None, (ends, unit, mark))):
            widths = (special[char] if char in special else width(char) for char in text)
            counted = list(accumulate(widths, initial=skip * width("\ufeff")))
            yield name, partial(bisect_left, counted)
