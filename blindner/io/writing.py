"""Writing documents to a file or a folder. What is written reads back the same, or is refused."""

from __future__ import annotations

import gzip
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO, cast

from ..data.corpus import DEFAULT_DOMAIN, Corpus
from ..data.document import Document
from ..data.notes import Notes
from ..errors import BlindnerError, InputError, unknown_name, warn
from ..files import atomic_write, names_a_folder
from ..protection import check_output
from .detection import suffix
from .formats import columns, jsonl
from .formats.blocks import ReadJob
from .formats.roles import FEATURES
from .layouts import is_aside, place
from .options import ReadOptions
from .portable import portable
from .textio import decode, split_lines
from .writers import (
    conll_rows,
    document_record,
    joined,
    json_line,
    write_conll,
    write_jsonl,
    write_tag_columns,
)

__all__ = [
    "output_format",
    "output_stream",
    "write_conll",
    "write_documents",
    "write_jsonl",
    "write_predictions",
]

WRITABLE = ("conll", "jsonl")

SUFFIXES = {
    **dict.fromkeys((".conll", ".tsv", ".txt", ".iob", ".iob2", ".bio"), "conll"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
}
_USE_JSONL = "Write JSON Lines (.jsonl), which holds everything."


def output_format(path: str | os.PathLike[str], format: str | None = None) -> str:
    """`format` if it is given, or else the one that the ending of `path` stands for."""
    if format is not None and format not in WRITABLE:
        raise unknown_name("output format", format, WRITABLE)
    if (format := format or SUFFIXES.get(suffix(Path(path)))) is None:
        problem = f"The ending of {os.fspath(path)} names no format that can be written."
        raise BlindnerError(f"{problem} Use .conll or .jsonl.")
    return format


def write_documents(
    documents: Corpus | Iterable[Document],
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    scheme: str = "BIO",
) -> None:
    """Writes a file, or a folder of `<domain>/<split>` files if `path` is one or has no ending.

    Everything is read back before anything is written, and a difference is an error.
    """
    target, listed = Path(path), _listed(documents)
    if not listed:
        raise BlindnerError(f"There are no documents to write to {target}.")
    check_output(path, folder=(is_folder := names_a_folder(path)))
    if is_folder:
        format = output_format(target, format or "conll")
        files = _arranged(listed, target, format)
    else:
        format, files = output_format(target, format), {target: listed}
        if format == "conll":
            _check_one_place(listed, target)
    contents = {file: _rendered(group, file, format, scheme) for file, group in files.items()}
    if format == "conll":
        _warn_of_losses(listed)
    with ExitStack() as stack:
        for file, data in contents.items():
            stack.enter_context(output_stream(file)).write(data)


def _listed(documents: Corpus | Iterable[Document]) -> list[Document]:
    given = documents.documents if isinstance(documents, Corpus) else documents
    listed = list(given) if isinstance(given, Iterable) else [given]
    if others := [item for item in listed if not isinstance(item, Document)]:
        kind = type(others[0]).__name__
        raise BlindnerError(f"Give a Corpus or a list of Documents to write, not of {kind}.")
    return listed


@contextmanager
def output_stream(path: Path) -> Iterator[BinaryIO]:
    """Writes the file whole or not at all, compressed if its name ends in .gz."""
    with atomic_write(path) as stream:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as zipped:
                yield cast(BinaryIO, zipped)
        else:
            yield stream


def write_predictions(
    gold: Sequence[Document], predicted: Sequence[Document], path: str | os.PathLike[str]
) -> None:
    """Token, gold and predicted BIO tag. A token that no row can hold is changed and warned of."""
    with atomic_write(path) as stream:
        write_tag_columns(zip(gold, predicted, strict=True), stream)


def _arranged(documents: list[Document], folder: Path, format: str) -> dict[Path, list[Document]]:
    groups: dict[tuple[str, str | None], list[Document]] = {}
    for document in documents:
        groups.setdefault((document.domain or DEFAULT_DOMAIN, document.split), []).append(document)
    files = {}
    for (domain, split), group in groups.items():
        names = (portable(domain), f"{split or 'all'}.{format}")
        unsafe = is_aside(domain) or any(c in domain for c in "/\\\0") or len(domain) > 60
        twins = {other for other, _ in groups if other.casefold() == domain.casefold()}
        if unsafe or len(twins) > 1 or place([names], [False], "") != [(domain, split)]:
            raise BlindnerError(f"The domain {domain!r} cannot be a folder's name. {_USE_JSONL}")
        files[folder.joinpath(*names)] = group
    for other in folder.rglob("*") if folder.is_dir() else ():
        aside = any(map(is_aside, other.relative_to(folder).parts))
        if other.is_file() and other not in files and not aside:
            problem = f"{folder} already holds {other}, which would be read as part of the corpus."
            raise BlindnerError(f"{problem} Name a new or empty folder.")
    return files


def _check_one_place(documents: list[Document], path: Path) -> None:
    places = {(document.domain or DEFAULT_DOMAIN, document.split) for document in documents}
    if len(places) > 1:
        raise BlindnerError(
            "One CoNLL file cannot keep several domains or splits apart. Name a folder, such as "
            f"{path.with_suffix('')}/, or a .jsonl file."
        )
    if places != {(DEFAULT_DOMAIN, None)}:
        warn(f"{path} does not record the domain and split. A folder or a .jsonl file does.")


def _warn_of_losses(documents: list[Document]) -> None:
    lost = []
    # An id that only numbers a document in its file is made again when that is read.
    if any(d.id and not re.search(r"-[1-9][0-9]{0,5}$", d.id) for d in documents):
        lost.append("document ids")
    if any(document.text is not None for document in documents):
        lost.append("the original text with its offsets")
    if lost:
        warn(f"CoNLL has no place for {' or '.join(lost)}. JSON Lines has.")


def _rendered(documents: list[Document], path: Path, format: str, scheme: str) -> bytes:
    if format == "jsonl":
        data = b"".join(json_line(document_record(d, complete=True)) for d in documents)
        problem = _difference(documents, data, path, format)
    else:
        names = _column_names(documents, path)
        data = b"".join(joined(conll_rows([d], scheme, names)) for d in documents)
        if problem := _difference(documents, data, path, format):
            # Where the values do not show which column is which, a header row says it.
            data = joined([["token", *names, "tag"]]) + data
            problem = _difference(documents, data, path, format) and problem
    if problem:
        remedy = _USE_JSONL if format == "conll" else "Correct the document."
        raise BlindnerError(
            f"{path} was not written, as it would read back changed: {problem} {remedy}"
        )
    return data


def _column_names(documents: list[Document], path: Path) -> list[str]:
    kinds = {frozenset(s.columns) for document in documents for s in document.sentences}
    names = set().union(*kinds)
    if len(kinds) > 1 or not names <= set(FEATURES):
        problem = f"{path} was not written: CoNLL holds pos and cluster, in all sentences or none."
        raise BlindnerError(f"{problem} {_USE_JSONL}")
    return [name for name in FEATURES if name in names]


def _difference(documents: list[Document], data: bytes, path: Path, format: str) -> str | None:
    """The first way in which `data` reads back as something other than `documents`."""
    reader = columns if format == "conll" else jsonl
    try:
        lines = split_lines([decode(data, path, None, Notes())], path)
        again = [
            found.document for found in reader.read(lines, ReadJob(path, ReadOptions(), Notes()))
        ]
    except InputError as error:
        return f"line {error.line or 1} would be unreadable ({error.problem.partition('. ')[0]})."
    for number, (old, new) in enumerate(zip_longest(documents, again), 1):
        name = f"document {old.id!r}" if old and old.id else f"document {number}"
        if old is None or new is None:
            return f"{name} would be lost or cut in two."
        for before, after in zip_longest(old.sentences, new.sentences):
            if before is None or after is None:
                return f"{name} would have other sentences."
            for what in ("tokens", "spans", "columns"):
                if getattr(before, what) != getattr(after, what):
                    opening = " ".join(before.tokens[:8])
                    return f"in {name}, the sentence {opening!r} would have other {what}."
    return None
