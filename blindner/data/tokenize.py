"""Cutting raw text into tokens and sentences, with character offsets, in any script.

Every pattern is possessive or bounded, so the time is linear in the length of the text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, chain, pairwise

import regex

from ..errors import unknown_name
from .document import Sentence
from .memo import Memo
from .sentences import ABBREVIATIONS, TITLES, Range, sentence_starts

TOKENIZERS = ("words", "words-keep-hyphens", "whitespace")

# Control characters, a zero-width space and a stray byte order mark count as space.
_CHUNK = re.compile(r"([^\s\x00-\x1f\x7f\u200b\ufeff]+)")
_PLAIN = re.compile(r"(?!(?i:cannot|gonna|wanna|gotta))[A-Za-z]+")
_NEGATED = re.compile(r"(?i)\wn['’]t")
_MOST_CACHED_CHUNKS = 200_000

# Scripts written without spaces are cut into characters, so that any span can be marked.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = rf"(?:{_LETTER}[\p{{M}}\u00ad\u200c\u200d]*+)++"
_END = rf"(?!{_LETTER})"
_CLITIC = rf"(?i:n['’]t|['’](?:s|m|d|ll|re|ve)){_END}"

_BOUND_PREFIXES = "anti|co|counter|e|ex|mid|multi|neo|non|post|pre|pro|re|semi|sub|un"
_DOMAINS = "com|org|net|edu|gov|info|io|co|uk|de|fr|htm|html|pdf|doc|docx|xls|txt|jpg|gif|png"


@cache
def _token_pattern(keep_hyphens: bool) -> regex.Pattern[str]:
    address = rf"[[^<>\"“”«»\u3000-\u303f\uff00-\uffef]--[{_UNSPACED}]]"
    hyphen = r"[\-‐‑]" if keep_hyphens else rf"(?<=(?<!{_LETTER})(?i:{_BOUND_PREFIXES}))-"
    joint = "|".join((hyphen, "_++", r"['’]", r"(?<=\p{Lu})&(?=\p{Lu})", r"(?<=\d)[.,](?=\d)"))
    alternatives = (
        rf"(?i:(?:https?|ftp)://|www\.|mailto:){address}*[{address}--[.,;:!?'’)\]}}]]",
        rf"{_LETTER}[{_LETTER}._+\-]{{0,63}}+@(?:[{_LETTER}\-]{{1,63}}+\.){{0,8}}{_RUN}",
        rf"(?:[A-Za-z0-9][A-Za-z0-9_\-]{{0,62}}+\.){{1,5}}(?:{_DOMAINS}){_END}",
        rf"(?:{TITLES}|{ABBREVIATIONS})\.(?!\.)",
        rf"(?:\p{{LC}}\.){{2,8}}{_END}|\p{{LC}}(?:\.\p{{LC}}){{1,7}}\.?{_END}",  # U.S.
        r"(?!I\.)\p{Lu}\.(?!\.)",  # an initial
        r"(?:1-)?(?:\d{3}-){1,2}\d{4}(?!\d)|\d{1,4}(?:-\d{1,2}-)\d{2,4}(?!\d)",  # telephone, date
        r"\d{1,4}+(?:[/:]\d{1,4}+){1,2}",  # date, time
        rf"\d{{1,9}}+(?=(?i:[ap]m|k[gm]?|[cm]m|lbs?|oz|mph){_END})",  # a number before its unit
        rf"(?i:can(?=not{_END})|(?:gon|wan)(?=na{_END})|got(?=ta{_END}))",
        rf"(?<={_LETTER}|\.){_CLITIC}|^{_CLITIC}$",
        rf"(?<!{_LETTER})[@#](?=\p{{L}}){_RUN}(?:_++{_RUN})*+",  # a user name or a hashtag
        rf"{_RUN}(?:(?!{_CLITIC}(?<!['’][tT]))(?:{joint}){_RUN})*+",
        rf"[:;=]-?[()DP]{_END}",  # an emoticon
        r"[.!?…]++|[\-=*_~+#]{2,}+|<++|>++|''|``",
        r"\p{Regional_Indicator}{1,2}|\X",  # \X alone is quadratic in a run of flags
    )
    return regex.compile("|".join(alternatives), regex.V1)


def _cut(chunk: str, keep_hyphens: bool) -> Iterator[str]:
    """The tokens of text without spaces."""
    if _PLAIN.fullmatch(chunk):
        yield chunk
        return
    for token in _token_pattern(keep_hyphens).findall(chunk):
        yield from (token[:-3], token[-3:]) if _NEGATED.fullmatch(token[-4:]) else (token,)


def _widths(part: str, keep_hyphens: bool) -> tuple[int, ...]:
    """A gap's width, or a chunk's token widths with a gap of 0 between each two."""
    if not has_tokens(part):
        return (len(part),)
    return tuple([width for token in _cut(part, keep_hyphens) for width in (0, len(token))][1:])


_WIDTHS = {
    keep_hyphens: Memo(partial(_widths, keep_hyphens=keep_hyphens), _MOST_CACHED_CHUNKS)
    for keep_hyphens in (False, True)
}


def _words(text: str, keep_hyphens: bool) -> list[Range]:
    # Gaps and tokens alternate, so the running sum of their widths gives starts and ends in turn.
    widths = map(_WIDTHS[keep_hyphens].__getitem__, _CHUNK.split(text))
    edges = accumulate(chain.from_iterable(widths))
    return list(zip(edges, edges, strict=False))


def has_tokens(text: str) -> bool:
    return _CHUNK.search(text) is not None


def _between_spaces(text: str) -> list[Range]:
    return [match.span() for match in _CHUNK.finditer(text)]


@dataclass(frozen=True)
class Tokenizer:
    """`ranges(text)` gives each token's half-open range of characters."""

    name: str
    ranges: Callable[[str], list[Range]]

    def sentences(self, text: str, *, offsets: bool = True) -> tuple[Sentence, ...]:
        """The sentences of `text`, with offsets into it unless they are not wanted."""
        ranges = self.ranges(text)
        cuts = [*sentence_starts(text, ranges), len(ranges)]
        tokens = tuple([text[start:end] for start, end in ranges])
        return tuple(
            Sentence(tokens[i:j], offsets=tuple(ranges[i:j]) if offsets else None)
            for i, j in pairwise(cuts)
        )


def tokenizer(name: str) -> Tokenizer:
    """The tokenizer called `name`, one of TOKENIZERS."""
    if name not in TOKENIZERS:
        raise unknown_name("tokenizer", name, TOKENIZERS)
    if name == "whitespace":
        return Tokenizer(name, _between_spaces)
    return Tokenizer(name, partial(_words, keep_hyphens=name == "words-keep-hyphens"))
