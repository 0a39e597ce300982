"""Lists of names, matched as whole phrases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..arrays import require
from ..data.notes import Notes, warn_of
from ..data.tokenize import tokenizer
from ..errors import InputError
from ..io.textio import read_lines


@dataclass(frozen=True)
class Gazetteer:
    """phrases[i], as tokens, is on the list names[i]."""

    phrases: list[tuple[str, ...]]
    names: list[str]

    def __post_init__(self) -> None:
        require(len(self.phrases) == len(self.names) and all(self.phrases), "gazetteer")

    @classmethod
    def read(cls, paths: Sequence[Path], tokenizer_name: str) -> Gazetteer:
        """A line is a phrase, on the list named by its file or by what follows a tab."""
        cut, notes = tokenizer(tokenizer_name), Notes()
        entries: dict[tuple[tuple[str, ...], str], None] = {}
        for path in paths:
            lines = [
                (number, line) for number, line in read_lines(path, None, notes) if line.strip()
            ]
            if not lines:
                raise InputError("The gazetteer is empty. It needs a phrase on each line.", path)
            for number, line in lines:
                phrase, *rest = line.rstrip().split("\t")
                if len(rest) > 1 or not phrase.strip():
                    problem = "A line is a phrase, or a phrase, a tab and the name of its list."
                    raise InputError(problem, path, number)
                # The corpus may be cut either way.
                for tokens in ([phrase[a:b] for a, b in cut.ranges(phrase)], phrase.split()):
                    entries[tuple(tokens), rest[0].strip() if rest else path.stem] = None
        warn_of(notes)
        kept = [entry for entry in entries if entry[0]]
        return cls([phrase for phrase, _ in kept], [name for _, name in kept])

    @cached_property
    def _entries(self) -> dict[tuple[str, ...], list[int]]:
        """By lower-cased phrase. Each prefix is there too, so a search knows when to stop."""
        entries: dict[tuple[str, ...], list[int]] = {}
        for number, phrase in enumerate(self.phrases):
            lowered = tuple(map(str.lower, phrase))
            for length in range(1, len(lowered)):
                entries.setdefault(lowered[:length], [])
            entries.setdefault(lowered, []).append(number)
        return entries

    def matches(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, str, bool]]:
        """Each phrase found: its start, end and list, and whether its case matches too."""
        lowered = tuple(map(str.lower, tokens))
        for start in range(len(tokens)):
            for end in range(start + 1, len(tokens) + 1):
                if (numbers := self._entries.get(lowered[start:end])) is None:
                    break
                for number in numbers:
                    exact = self.phrases[number] == tuple(tokens[start:end])
                    yield start, end, self.names[number], exact
