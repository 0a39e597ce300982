"""How to read labelled files, where detection is not enough."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for what the readers detect. None means "detect"."""

    format: str | None = None
    encoding: str | None = None
    tokenizer: str = "words"
    nested: str = "longest"
    ace_mentions: tuple[str, ...] = ("NAM", "NOM", "PRO")
    keep_unannotated: bool = False
