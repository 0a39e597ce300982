"""Telling a file's format from its content, and handing the file to its reader."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..data.notes import Notes
from .formats import ace, brat, columns, conllu, docbin, entity_table, jsonl, ontonotes, tables
from .formats.blocks import Found, ReadJob
from .formats.paired import NOT_PAIRED
from .formats.unread import refuse_unread
from .options import ReadOptions
from .textio import peek_lines, read_lines

# These readers open their files themselves, since each may need more than one.
OWN_FILES = {"ace": ace, "ontonotes": ontonotes, "brat": brat, "spacy": docbin}
_LINE_READERS = {"conll": columns, "csv": columns, "conllu": conllu, "jsonl": jsonl}
_JSON_SUFFIXES = (".json", ".jsonl")
_COLUMN_SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bmes")


def detect_format(path: Path, options: ReadOptions | None = None) -> str | None:
    """One of FORMATS, or None for raw text. Standard input can still be read afterwards."""
    options = options or ReadOptions()
    if options.format is not None:
        return options.format
    if suffix(path) == ".parquet" and not path.is_dir():
        return "parquet"
    if path.is_file() or path.is_dir():
        for name, reader in OWN_FILES.items():
            if reader.recognises(path):
                return name
        if path.is_dir():
            return None
    head = peek_lines(path, options.encoding, columns.SAMPLE_LINES)
    refuse_unread(head, path)
    if jsonl.is_json(head):
        return "jsonl" if jsonl.recognises(head) or options.token_column else None
    if entity_table.recognises(path, options.encoding):
        return "csv"
    if suffix(path) in _JSON_SUFFIXES and any(text.startswith(("{", "[")) for _, text in head):
        return None  # damaged JSON, whose reader will say where
    if conllu.recognises(head):
        return "conllu"
    found = columns.recognise(head, ReadJob(path, options, Notes()))
    return found or ("conll" if suffix(path) in _COLUMN_SUFFIXES else None)


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_file(job: ReadJob, format: str | None) -> Iterator[Found]:
    """The documents as the file has them. A file of no format gets the likeliest reader's error."""
    if job.paired and format not in ("conll", "csv", None):
        raise job.error(NOT_PAIRED)
    is_table = format == "csv" and entity_table.recognises(job.path, job.options.encoding)
    if reader := entity_table if is_table else OWN_FILES.get(format or ""):
        for document in reader.read(job):
            if not job.labelled:
                bare = tuple(replace(sentence, spans=()) for sentence in document.sentences)
                document = replace(document, sentences=bare)
            if document.sentences:
                yield Found(document, job.path)
        return
    if format == "parquet":
        yield from tables.read(job)
        return
    if format is None:
        head = peek_lines(job.path, job.options.encoding, 20)
        format = "jsonl" if jsonl.is_json(head) or suffix(job.path) in _JSON_SUFFIXES else "conll"
    lines = read_lines(job.path, job.options.encoding, job.notes)
    yield from _LINE_READERS[format].read(lines, job)
