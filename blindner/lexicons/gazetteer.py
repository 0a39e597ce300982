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

#: In tokens. Matching a text takes at most this many steps for each of its tokens.
LONGEST_PHRASE = 200
_ROOT = 0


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
                    if len(tokens) > LONGEST_PHRASE:
                        raise InputError(
                            f"This phrase has {len(tokens):,} tokens, and the limit is "
                            f"{LONGEST_PHRASE}. Put each phrase on a line of its own.",
                            path,
                            number,
                        )
                    entries[tuple(tokens), rest[0].strip() if rest else path.stem] = None
        warn_of(notes)
        kept = [entry for entry in entries if entry[0]]
        return cls([phrase for phrase, _ in kept], [name for _, name in kept])

    @cached_property
    def _trie(self) -> tuple[dict[tuple[int, str], int], dict[int, list[int]]]:
        """The node that a lower-cased token leads to from another, and the phrases at each."""
        steps: dict[tuple[int, str], int] = {}
        ending_at: dict[int, list[int]] = {}
        for number, phrase in enumerate(self.phrases):
            node = _ROOT
            for token in phrase:
                node = steps.setdefault((node, token.lower()), len(steps) + 1)
            ending_at.setdefault(node, []).append(number)
        return steps, ending_at

    def matches(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, str, bool]]:
        """Each phrase found: its start, end and list, and whether its case matches too."""
        (steps, ending_at), lowered = self._trie, list(map(str.lower, tokens))
        for start in range(len(tokens)):
            node, end = _ROOT, start
            while end < len(tokens) and (node := steps.get((node, lowered[end]), _ROOT)) != _ROOT:
                end += 1
                for number in ending_at.get(node, ()):
                    exact = self.phrases[number] == tuple(tokens[start:end])
                    yield start, end, self.names[number], exact
