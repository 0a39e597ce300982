"""The ways in which files spell a tag, brought to one spelling."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from ...data.schemes import OUTSIDE, UNTYPED, split_tag

# What stands for "no entity" in an otherwise tagged column.
PLACEHOLDERS = frozenset({"", "_", "-", "*", "o"})

_PREFIXED = re.compile(r"([BIESLUMbieslum])[-_](\S.*)")
_SUFFIXED = re.compile(r"(\S+)[-_]([BIESLUM])")
_SEVERAL = re.compile(r".*(?:[ ,|;]\s*[BIESLU]-\S| O(?: |$))|O[ ,|;]|\[")
_NUMBER = re.compile(r"-?[0-9]+")
_BARE = frozenset("BIESLUM")


class TagError(Exception):
    """A tag that cannot be read. The caller knows its line."""

    def __init__(self, tag: str, problem: str) -> None:
        super().__init__(problem)
        self.tag = tag


def is_marked(value: str) -> bool:
    """Whether `value` is O, or says where in an entity its token stands."""
    if value == OUTSIDE or value in _BARE:
        return True
    return bool(_PREFIXED.fullmatch(value) or _SUFFIXED.fullmatch(value))


def are_tags(values: Iterable[str]) -> bool:
    """Whether `values` are prefixed entity tags, which no model may be given as a feature."""
    distinct = set(values) - PLACEHOLDERS
    return any(value[:2] in ("B-", "I-") for value in distinct) and all(map(is_marked, distinct))


def is_number(value: str) -> bool:
    return len(value) < 20 and _NUMBER.fullmatch(value) is not None


def spellings(tags: Counter[str], names: tuple[str, ...], scheme: str | None) -> dict[str, str]:
    """For each of a file's tags: `O`, a prefixed tag such as `B-PER`, or a bare type."""
    plain = {tag: _named(tag, names) for tag in tags}
    typed = {tag for tag in plain.values() if tag != OUTSIDE and tag not in PLACEHOLDERS}
    respelt = _respell(typed)
    result = {tag: respelt.get(name, OUTSIDE) for tag, name in plain.items()}
    for tag, name in plain.items():
        if _SEVERAL.match(name):
            raise TagError(tag, f"{tag[:40]!r} is several tags. Give each token a row and one tag.")
    if scheme != "IO":
        _refuse_mixture(tags, result)
    return result


def _named(tag: str, names: tuple[str, ...]) -> str:
    name = tag.strip()
    if not is_number(name):
        return name
    if not names:
        raise TagError(
            tag,
            f"The tag {name} is a number. If it stands for O, write the letter. Otherwise name "
            'the tags in order from 0, as in `tag_names=["O", "B-PER", "I-PER"]`.',
        )
    if not 0 <= int(name) < len(names):
        raise TagError(tag, f"`tag_names=` names the tags 0 to {len(names) - 1}, but not {name}.")
    return names[int(name)]


def _respell(tags: set[str]) -> dict[str, str]:
    if tags <= _BARE and tags & {"B", "I"}:
        return {tag: f"{tag}-{UNTYPED}" for tag in tags}
    if not _all_match(_PREFIXED, tags) and _all_match(_SUFFIXED, tags):
        return {tag: f"{tag[-1]}-{tag[:-2]}" for tag in tags}
    # A lone "e-mail" among bare types is a type, not a prefix in lower case.
    prefixed = _all_match(_PREFIXED, tags) and any(tag[0] in "bBiI" for tag in tags)
    return {tag: f"{tag[0].upper()}-{tag[2:]}" if prefixed else tag for tag in tags}


def _all_match(pattern: re.Pattern[str], tags: Iterable[str]) -> bool:
    return all(map(pattern.fullmatch, tags))


def _refuse_mixture(tags: Counter[str], spelt: dict[str, str]) -> None:
    """Among prefixed tags, a bare one is a slip or a word from the wrong column."""
    prefixed = [tag for tag in tags if split_tag(spelt[tag])[0]]
    bare = [tag for tag in tags if spelt[tag] != OUTSIDE and not split_tag(spelt[tag])[0]]
    if prefixed and bare:
        raise TagError(
            bare[0],
            f"{bare[0][:40]!r} is not a tag like the file's others, such as {prefixed[0]!r} and "
            "'O'. Correct it, or name the right column with `tag_column=`.",
        )
