"""Attributes that follow from a word's characters, in any script."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from itertools import groupby

from ..data.memo import Memo

AFFIX_LENGTHS = range(1, 7)
_SHAPES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lm": "x", "Lo": "a", "Nd": "d", "Nl": "d", "No": "d"}


class _CharacterShapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        # A combining mark belongs to the letter before it.
        self[code] = "" if category[0] == "M" else _SHAPES.get(category, chr(code))
        return self[code]


_CHARACTER_SHAPES = _CharacterShapes()


def shape(word: str) -> str:
    """The kinds of the first two and the last two characters, and the set of those between."""
    return _SHAPE_OF_KINDS[word.translate(_CHARACTER_SHAPES)]


def _abridged(kinds: str) -> str:
    if len(kinds) <= 4:
        return kinds
    return kinds[:2] + "".join(sorted(set(kinds[2:-2]))) + kinds[-2:]


def brief_shape(word: str) -> str:
    """The kinds of characters, with runs collapsed: McDonald is XxXx."""
    return _BRIEF_SHAPE_OF_KINDS[word.translate(_CHARACTER_SHAPES)]


def _collapsed(kinds: str) -> str:
    return "".join(kind for kind, _ in groupby(kinds))


_SHAPE_OF_KINDS, _BRIEF_SHAPE_OF_KINDS = Memo(_abridged, 5000), Memo(_collapsed, 5000)


def case(word: str) -> str:
    if word.islower():
        return "lower"
    if word[:1].isupper() or word.istitle():
        return "upper" if word.isupper() and len(word) > 1 else "title"
    return "mixed" if word != word.lower() else "none"


def _prefix(length: int) -> Callable[[str], str | None]:
    return lambda word: word[:length] if len(word) >= length else None


def _suffix(length: int) -> Callable[[str], str | None]:
    return lambda word: word[-length:].lower() if len(word) >= length else None


SPELLINGS: dict[str, Callable[[str], str | None]] = {
    "bias": lambda _: "",
    "word": str,
    "lower": str.lower,
    "shape": shape,
    "brief-shape": brief_shape,
    "case": case,
    **{f"prefix{length}": _prefix(length) for length in AFFIX_LENGTHS},
    **{f"suffix{length}": _suffix(length) for length in AFFIX_LENGTHS},
}
