"""Choosing the writer of tagged documents."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from ..errors import BlindnerError
from .detection import suffix
from .formats.docbin import require_spacy, write_docbin
from .tagged import Tagged, write_doccano, write_label_studio, write_own
from .tagged_csv import write_csv, write_csv_at_once
from .writers import write_conll
from .writing import SUFFIXES

Writer = Callable[[Iterable[Tagged], BinaryIO], None]


def _write_conll(results: Iterable[Tagged], stream: BinaryIO) -> None:
    write_conll((result.document for result in results), stream)


_WRITERS: dict[str, Writer] = {
    "jsonl": write_own,
    "conll": _write_conll,
    "csv": write_csv,
    "doccano": write_doccano,
    "label-studio": write_label_studio,
    "spacy": write_docbin,
}
_SUFFIXES = {**SUFFIXES, ".csv": "csv", ".spacy": "spacy"}


def writer_for(path: Path | None, format: str | None, at_once: bool = False) -> Writer:
    """The writer of `format`, or else of the one that the ending of `path` stands for.

    `at_once` says that someone may be waiting for each result.
    """
    format = format or ("jsonl" if path is None else _SUFFIXES.get(suffix(Path(path))))
    if format is None:
        problem = f"The ending of {path} names no format that can be written."
        raise BlindnerError(f"{problem} Use .conll or .jsonl, .csv or .spacy, or name the format.")
    if format == "spacy":
        require_spacy()
    return write_csv_at_once if at_once and format == "csv" else _WRITERS[format]
