"""An entity's place and type."""

from __future__ import annotations

from typing import NamedTuple


class Span(NamedTuple):
    """The tokens `start` to `end` of a sentence, `end` excluded, as one entity."""

    start: int
    end: int
    type: str
