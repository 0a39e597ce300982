"""Reading a corpus from a file, a folder or a TOML manifest."""

from __future__ import annotations

import gc
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..data.corpus import DEFAULT_DOMAIN, Corpus
from ..data.document import Document
from ..data.notes import Note, Notes
from ..errors import InputError
from .detection import detect_format, read_file
from .formats.blocks import Found, ReadJob, Side
from .formats.records import Record
from .formats.tables import read_rows
from .layouts import PlacedFile, find_files, name_and_split, stem
from .manifest import read_manifest
from .options import ReadOptions
from .textio import STDIN
from .typemap import check_type_count, map_types, note_unused_names, types_of

__all__ = ["detect_format", "read_corpus", "read_documents", "read_table"]

_FEWEST_ARTICLES = 3


def read_corpus(source: str | os.PathLike[str], options: ReadOptions | None = None) -> Corpus:
    """The labelled documents of a file, a folder or a manifest; `-` is standard input.

    What was repaired, guessed or left out is in the corpus's `notes`. Nothing is warned of here.
    """
    return read_located(Path(source), options or ReadOptions())[0]


def read_table(rows: Sequence[Record], name: str, options: ReadOptions) -> Corpus:
    """The corpus in a table's rows. Messages give `name` for a file, and rows for lines."""
    return read_located(Path(name), options, rows=rows)[0]


def read_documents(
    path: Path, options: ReadOptions, notes: Notes, *, labelled: bool = True
) -> Iterator[Document]:
    """The documents at `path`. If not `labelled`, they have no spans and are streamed."""
    for part in _parts(path, options, notes)[1]:
        for found in _read_part(
            part, ReadJob(part.path, part.options, notes, labelled), options, set()
        ):
            yield found.document


@contextmanager
def collector_paused() -> Iterator[None]:
    """A corpus is millions of objects without a cycle. Searching them takes a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@collector_paused()
def read_located(
    path: Path,
    options: ReadOptions,
    *,
    predictions: bool = False,
    expects_b: bool = False,
    paired: Side | None = None,
    rows: Sequence[Record] | None = None,
) -> tuple[Corpus, list[Found]]:
    """A corpus, and where each of its documents was found. `ReadJob` explains the keywords."""
    general = Notes()
    if rows is None:
        name, parts = _parts(path, options, general)
    else:
        name, parts = str(path), [PlacedFile(path, options, None, str(path), rows=rows)]
    found: list[Found] = []
    notes: list[Note] = []
    types: set[str] = set()
    bad_tags: defaultdict[str | None, list[str]] = defaultdict(list)
    for part in parts:
        job = ReadJob(part.path, part.options, Notes(), True, predictions, expects_b, paired)
        # The caller's allowance is for the whole corpus, and a manifest's for each domain.
        by_domain = part.options.max_bad_tags != options.max_bad_tags
        job = replace(job, bad_tags=bad_tags[part.domain if by_domain else None])
        in_file = list(_read_part(part, job, options, types))
        if not in_file:
            job.note("empty-file", "The file holds no sentences.")
        if part.options.file_is_document and len(in_file) > 1 and part.path.is_file():
            message = f"The file marks {len(in_file):,} documents, so it was not read as one."
            job.note("several-documents", message)
        found += in_file
        notes += _with_domains(job.notes, in_file, part)
    if not found:
        reasons = "".join(f" {note.message}" for note in notes[:3] if note.kind != "empty-file")
        raise InputError(f"There are no sentences here. Name a labelled corpus.{reasons}", path)
    documents = tuple(item.document for item in found)
    check_type_count(types_of(documents), path)
    if not predictions:
        note_unused_names(types, options, general, path)
    _suggest_file_is_document(notes, general)
    domains = {str(part.path): part.domain for part in parts}
    notes[:0] = (replace(note, domain=domains.get(note.path)) for note in general)
    return Corpus(documents, name, tuple(notes)), found


def _suggest_file_is_document(notes: Sequence[Note], general: Notes) -> None:
    unmarked = (Path(note.path) for note in notes if note.kind == "no-documents")
    folders = Counter(file.parent for file in unmarked if not name_and_split(file.name)[1])
    for folder, count in folders.most_common(1):
        if count >= _FEWEST_ARTICLES:
            message = f"{count:,} files here mark no documents. If each is one, such as an article,"
            general.add("file-is-document", f"{message} give `file_is_document=True`.", folder)


def _parts(path: Path, options: ReadOptions, notes: Notes) -> tuple[str, list[PlacedFile]]:
    try:
        if path != STDIN:
            path.stat()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{reason}. Name a file, a folder or a TOML manifest.", path) from None
    if path.is_dir():
        return path.resolve().name, find_files(path, options, notes)
    if path.suffix.lower() == ".toml":
        return read_manifest(path, options, notes)
    return stem(path), find_files(path, options, notes)


def _read_part(
    part: PlacedFile, job: ReadJob, options: ReadOptions, types: set[str]
) -> Iterator[Found]:
    """The part's documents with id, domain, split and mapped types. `types` gains those met."""
    has_manifest_map = part.options.type_map != options.type_map
    job = replace(job, later_map=options) if has_manifest_map else job
    in_file = read_file(job, part.format) if part.rows is None else read_rows(part.rows, job)
    for number, found in enumerate(in_file, 1):
        document = found.document
        if has_manifest_map:
            document = map_types(document, part.options, job.notes, job.path)
        types.update(types_of([document]))
        document = map_types(document, options, job.notes, job.path)
        document = replace(
            document,
            id=document.id or f"{part.name}-{number}",
            domain=_domain(document.domain, part),
            split=(part.fixed and part.split) or document.split or part.split,
        )
        yield found._replace(document=document)
    types.update(job.filtered_types)


def _domain(stated: str | None, part: PlacedFile) -> str | None:
    """What a file says of a domain wins over its path, but not over a manifest."""
    preferred = None if part.fixed or stated == DEFAULT_DOMAIN else stated
    return preferred or part.domain or stated


def _with_domains(notes: Notes, found: Sequence[Found], part: PlacedFile) -> Iterator[Note]:
    """A note gets the domain of its part, or else that of the folder or line that it names."""
    domains = {item.document.domain or DEFAULT_DOMAIN for item in found} or {part.domain or ""}
    for note in notes:
        if note.domain:
            yield replace(note, domain=_domain(note.domain, part))
            continue
        named = domains if len(domains) == 1 else domains.intersection(Path(note.path).parts)
        if not named and note.line is not None and note.count == 1:
            near = (item for item in found if item.lines and item.lines[-1][-1] >= note.line)
            named = {item.document.domain or DEFAULT_DOMAIN for item in list(near)[:1]}
        yield replace(note, domain=(min(named) or None) if len(named) == 1 else None)
