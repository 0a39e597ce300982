"""Where sentences begin in tokenized text."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import regex

Range = tuple[int, int]

# A name follows a title, so its full stop ends no sentence. After the others it may.
TITLES = (
    "Adm|Capt|Col|Dr|Dra|Fr|Ft|Gen|Gov|Hon|Lt|Maj|Messrs|Mlle|Mme|Mr|Mrs|Ms|Mt|Prof|Rep|Reps|Rev|"
    "Sen|Sgt|Sra|St|bzw|ca|cf|vs"
)
ABBREVIATIONS = (
    "Jan|Feb|Apr|Aug|Sep|Sept|Oct|Nov|Dec|Mon|Tue|Tues|Wed|Thu|Thur|Thurs|Fri|Ave|Blvd|Bros|Co|"
    r"Corp|Dept|Fig|Inc|Jr|Ltd|No|Nr|Ph\.D|Sr|Vol|approx|etc|ext|pp"
)
_COMMON_OPENERS = "A|But|He|However|I|In|It|She|The|There|They|This|We"

_TITLE = regex.compile(rf"(?:{TITLES}|\p{{LC}})\.")
_ABBREVIATION = regex.compile(rf"(?:{ABBREVIATIONS})\.|(?:\p{{LC}}\.){{2,}}+")
_OPENER = regex.compile(rf"\s++(?:{_COMMON_OPENERS})\s")
_STOP = regex.compile(r"[\p{Sentence_Terminal}…]++(?P<closers>[\p{Pe}\p{Pf}\p{Pi}\"']*+)")
_NEXT = regex.compile(r"\s*+(?:(?P<lower>\p{Ll})|(?P<pause>[,;:)\]\p{Sentence_Terminal}]))?")
_LINE_END = re.compile(r"\r\n?|[\n\f\x85\u2028\u2029]")
_WRAPPED = regex.compile(r"[\p{L}\p{N},][ \t]*+(?:\r\n?|\n)[ \t]*+\p{Ll}")
_SHORTEST_WRAPPED_LINE = 30
_LONGEST_UNLISTED_ABBREVIATION = 3


def sentence_starts(text: str, ranges: Sequence[Range]) -> list[int]:
    """The numbers of the tokens that open a sentence, given each token's range in `text`."""
    if not ranges:
        return []
    starts = [start for start, _ in ranges]
    opening = {0, *_after_stops(text, ranges, starts)}
    opening.update(bisect_left(starts, at) for at in _closing_line_ends(text))
    return sorted(opening - {len(ranges)})


def _after_stops(text: str, ranges: Sequence[Range], starts: Sequence[int]) -> Iterator[int]:
    for stop in _STOP.finditer(text):
        at, after = stop.span()
        following = bisect_left(starts, after)
        if following == 0 or ranges[following - 1][1] != after:
            continue  # inside a token, such as a number or an address
        if stop[0].isascii() and not text[after : after + 1].isspace():
            continue
        ahead = _NEXT.match(text, after)
        if ahead is None or ahead["pause"]:
            continue
        word = text[_word_start(text, at) : at]
        if _TITLE.fullmatch(word + stop[0]) and word != "I":
            continue
        if _ABBREVIATION.fullmatch(word + stop[0]):
            if _OPENER.match(text, after):
                yield following
        elif not ahead["lower"] or (
            stop[0] in (".", "?", "!") and not 0 < len(word) <= _LONGEST_UNLISTED_ABBREVIATION
        ):
            yield following


def _word_start(text: str, end: int) -> int:
    """Where the letters, digits and full stops before `end` begin, at most 20 characters back."""
    start = end
    while start > max(0, end - 20) and (text[start - 1].isalnum() or text[start - 1] == "."):
        start -= 1
    return start


def _closing_line_ends(text: str) -> Iterator[int]:
    """The line ends that end a sentence: all of them, unless the text is wrapped to a width."""
    wrapped = _WRAPPED.search(text) is not None
    lines = _LINE_END.split(text)
    for number, end in enumerate(_LINE_END.finditer(text)):
        line, below = lines[number].strip(), lines[number + 1].strip()
        if not (wrapped and _runs_on(line, below)):
            yield end.start()


def _runs_on(line: str, below: str) -> bool:
    if not line or not below or (line.isupper() and not below.isupper()):  # a gap, or a headline
        return False
    return len(line) >= _SHORTEST_WRAPPED_LINE or line.endswith(",") or below[0].islower()
