"""Word clusters from a file."""

from __future__ import annotations

import re
from pathlib import Path

from ..data.notes import Notes, warn_of
from ..errors import InputError
from ..io.textio import read_lines

_BITS = re.compile("[01]+")
_QUOTED = re.compile('".*"')


def read_clusters(path: Path) -> dict[str, str]:
    """Lines of `word cluster`, with any further columns, or Brown's `bits word count`."""
    notes = Notes()
    rows = [
        (number, line.split("\t") if "\t" in line else [c for c in line.split(" ") if c])
        for number, line in read_lines(path, None, notes)
        if line.strip()
    ]
    if not rows:
        raise InputError("The cluster file is empty.", path)
    # Some exports quote every cell. Short of that, a quotation mark is a word like any other.
    if all(_QUOTED.fullmatch(cell) for _, cells in rows for cell in cells):
        rows = [(n, [cell[1:-1].replace('""', '"') for cell in cells]) for n, cells in rows]
    bits_first = all(_BITS.fullmatch(cells[0]) for _, cells in rows)
    clusters: dict[str, str] = {}
    for number, cells in rows:
        if len(cells) < 2 or not cells[0] or not cells[1]:
            raise InputError(
                "A line needs a word and its cluster, with a tab between.", path, number
            )
        word, cluster = (cells[1], cells[0]) if bits_first else cells[:2]
        if clusters.setdefault(word, cluster.strip()) != cluster.strip():
            notes.add("repeated", f"{word!r} has two clusters; the first is used.", path, number)
    warn_of(notes)
    return clusters


def are_paths(clusters: dict[str, str]) -> bool:
    """Whether the clusters are paths in a tree, so that their prefixes are coarser clusters."""
    return all(map(_BITS.fullmatch, clusters.values()))
