"""The names that people give to the training, development and test splits."""

from __future__ import annotations

import re

_NAMES = {
    "train": "train training trn",
    "dev": "dev devel develop development valid validation val testa",
    "test": "test testing tst testb",
}
_SPLITS = {name: split for split, names in _NAMES.items() for name in names.split()}


def split_named(name: str) -> str | None:
    """The split that a folder, a word in a file's name or a field stands for, if any."""
    return _SPLITS.get(re.sub(r"[-_ ]?(set|data|split)$", "", name.strip().lower()))
