"""Templates say which attributes of which neighbours make a feature."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..arrays import require
from ..errors import BlindnerError

MAX_OFFSET = 50


@dataclass(frozen=True)
class Template:
    """The conjunction of (attribute, offset) `parts`.

    It is applied at each of `shifts` with the same weights, so several shifts make a bag.
    """

    parts: tuple[tuple[str, int], ...]
    shifts: tuple[int, ...] = (0,)

    def __post_init__(self) -> None:
        offsets = [*self.shifts, *(offset for _, offset in self.parts)]
        require(self.parts and self.shifts and max(map(abs, offsets)) <= MAX_OFFSET, "template")

    @property
    def attributes(self) -> list[str]:
        return [name for name, _ in self.parts]

    def __str__(self) -> str:
        return "&".join(
            f"{name}[{','.join(str(offset + shift) for shift in self.shifts)}]"
            for name, offset in self.parts
        )


@dataclass(frozen=True)
class Group:
    """`penalty` multiplies crf.c2 for the group's weights."""

    name: str
    description: str
    templates: tuple[Template, ...]
    penalty: float = 1.0


def each(attribute: str, *offsets: int) -> tuple[Template, ...]:
    return tuple(Template(((attribute, offset),)) for offset in offsets)


def together(*parts: tuple[str, int]) -> Template:
    return Template(parts)


def bag(attribute: str, *offsets: int) -> Template:
    return Template(((attribute, 0),), offsets)


_PART = re.compile(r"\s*([\w.-]+)\s*(?:\[\s*([+-]?\d+(?:\s*,\s*[+-]?\d+)*)\s*\])?\s*")


def parse_template(text: str) -> Template:
    """The inverse of str(): `suffix3[1]`, `lower[-1]&shape[0]`, or the bag `lower[1,2,3]`."""
    matches = [_PART.fullmatch(part) for part in text.split("&")]
    parts = [(m[1], [int(o) for o in (m[2] or "0").split(",")]) for m in matches if m]
    offsets = [offset for _, listed in parts for offset in listed]
    if len(parts) < len(matches) or 1 < len(parts) < len(offsets):
        raise BlindnerError(
            f"{text!r} is no template. Write attribute[offset], join several with &, "
            "or give a single attribute several offsets for a bag, as in lower[1,2,3]."
        )
    if max(map(abs, offsets)) > MAX_OFFSET:
        raise BlindnerError(f"The template {text!r} looks further than {MAX_OFFSET} tokens.")
    if len(offsets) > len(parts):
        return bag(parts[0][0], *offsets)
    return together(*((name, listed[0]) for name, listed in parts))
