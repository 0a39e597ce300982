"""Finding a licensed corpus's files in the folder in which it was delivered."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from ..text.textfiles import walk

_MOST_FILES_LOOKED_AT = 100_000
_OTHER_CORPORA = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".jsonl", ".ann", ".tsv", ".csv")


def files_ending(folder: Path, ending: str | tuple[str, ...]) -> list[Path]:
    """The files at any depth whose names end so, in a fixed order."""
    return [folder / name for name in walk(folder) if name.endswith(ending)]


def holds_only(folder: Path, ending: str | tuple[str, ...]) -> bool:
    """Whether `folder` has files that end so, and no domain in another format beside them."""
    for pattern in "*", "*/*":
        if any(file.suffix in _OTHER_CORPORA for file in folder.glob(pattern)):
            return False
    return any(name.endswith(ending) for name in islice(walk(folder), _MOST_FILES_LOOKED_AT))
