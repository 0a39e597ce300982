"""The files of a folder, zip or tar, as streams. Nothing is unpacked onto disk."""

from __future__ import annotations

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from ...data.notes import Notes
from ...errors import InputError
from .. import limits
from ..decoding import decode_chunks
from ..textio import STDIN, Line, byte_chunks, decompressed, split_lines

_CHUNK = 1 << 16
# So many characters are enough to tell what a file holds.
HEAD = 1 << 14
_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(RuntimeError, ValueError, OverflowError),  # encrypted, an unknown method, a wild header
)


class ArchiveError(InputError):
    """An archive is damaged or over a limit, so none of it can be trusted."""


@dataclass(frozen=True)
class TextFile:
    """`name` is relative to the folder or archive; `path` is the name that messages give."""

    name: str
    path: Path
    member: Callable[[], Iterator[bytes]] | None = None

    @classmethod
    def at(cls, path: Path) -> TextFile:
        return cls("stdin" if path == STDIN else path.name, path)

    def open(self, encoding: str | None, notes: Notes) -> tuple[str, Iterator[str]]:
        """The start of the text, to judge it by, and the whole text piece by piece."""
        if self.member is None:
            peeked = decode_chunks(byte_chunks(self.path, keep=True), self.path, encoding, Notes())
            return _start(peeked)[:HEAD], self.pieces(encoding, notes)
        pieces = self.pieces(encoding, notes)
        start = _start(pieces)
        return start[:HEAD], chain([start], pieces)

    def pieces(self, encoding: str | None, notes: Notes) -> Iterator[str]:
        """The text piece by piece, with its line endings as they are."""
        chunks = self.member() if self.member else byte_chunks(self.path)
        return decode_chunks(chunks, self.path, encoding, notes)

    def first_line(self, encoding: str | None) -> str:
        """The first that is not blank, of those that a pipe holds so far. None is used up."""
        peeked = decode_chunks(byte_chunks(self.path, keep=True), self.path, encoding, Notes())
        lines = next(_lines_at_hand(peeked, self.path), [])
        return next(filter(None, (line.strip() for _, line in lines)), "")

    def lines_at_hand(self, encoding: str | None, notes: Notes) -> Iterator[list[Line]]:
        """The lines, in lots that each end where the next would have to be waited for."""
        return _lines_at_hand(self.pieces(encoding, notes), self.path)


def _lines_at_hand(pieces: Iterable[str], path: Path) -> Iterator[list[Line]]:
    ended = 0

    def counted() -> Iterator[str]:
        nonlocal ended
        for piece in pieces:
            ended += piece.count("\n")
            yield piece

    lot = []
    for number, line in split_lines(counted(), path):
        lot.append((number, line))
        if number >= ended:
            yield lot
            lot = []
    if lot:
        yield lot


def _start(pieces: Iterator[str]) -> str:
    start = ""
    while len(start) < HEAD and (piece := next(pieces, None)) is not None:
        start += piece
    return start


def walk(folder: Path) -> Iterator[str]:
    """The relative names of the files at any depth that are not hidden, in a fixed order."""
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _hidden(name))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        yield from (prefix + name for name in sorted(names) if not _hidden(name))


def _unreadable(error: OSError) -> None:
    raise InputError(f"Cannot read it: {error.strerror or error}.", error.filename)


def _hidden(name: str) -> bool:
    return any(p.startswith((".", "__MACOSX")) and p not in (".", "..") for p in name.split("/"))


def is_collection(path: Path) -> bool:
    """Whether `path` is a folder, a zip or a tar, judged by its content."""
    return path.is_dir() or _archive_kind(path) is not None


def _archive_kind(path: Path) -> str | None:
    if not path.is_file():
        return None
    start = next(byte_chunks(path), b"")
    if start.startswith(_ZIP_MARKS):
        return "zip"
    return "tar" if start[257:263] in (b"ustar\0", b"ustar ") else None


@contextmanager
def open_collection(path: Path, notes: Notes) -> Iterator[list[TextFile]]:
    """The files of a folder or zip by name, or of a tar in the order in which it stores them."""
    if path.is_dir():
        files = [TextFile(name, path / name) for name in walk(path)]
        yield [file for file in files if _is_regular(file.path.is_file(), file.name, path, notes)]
        return
    archive = _Archive(path)
    with ExitStack() as stack:
        with archive.guard():
            if _archive_kind(path) == "zip":
                files = archive.zip_members(stack.enter_context(zipfile.ZipFile(path)))
            else:
                files = archive.tar_members(stack.enter_context(tarfile.open(path)), notes)
        yield [file for file in files if not _hidden(file.name)]


def _is_regular(regular: bool, name: str, root: Path, notes: Notes) -> bool:
    if not regular:
        notes.add("not-a-file", f"{name} is a link or a device, and was left out.", root)
    return regular


class _Archive:
    """Holds an archive to the limit on expansion, by its stated sizes and by what it gives."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.limit = limits.most_expanded(path.stat().st_size)
        self.given = 0

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            problem = f"The archive cannot be read ({error}). Copy it again, or unpack it."
            raise ArchiveError(problem, self.path) from None

    def zip_members(self, archive: zipfile.ZipFile) -> list[TextFile]:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        self._check(sum(member.file_size for member in members))
        return [
            self._file(member.filename, partial(archive.open, member))
            for member in members
            if not member.filename.endswith("/")
        ]

    def tar_members(self, archive: tarfile.TarFile, notes: Notes) -> list[TextFile]:
        files, stated = [], 0
        for member in archive:
            stated += member.size + tarfile.BLOCKSIZE
            self._check(stated)
            if not member.isdir() and _is_regular(member.isfile(), member.name, self.path, notes):
                files.append(self._file(member.name, partial(archive.extractfile, member)))
        # tarfile takes a cut or damaged header for the end, where there should be zeros.
        if archive.fileobj:
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is damaged or cut short")
        return files

    def _file(self, name: str, opener: Callable[[], IO[bytes] | None]) -> TextFile:
        name = name.removeprefix("./").lstrip("/")
        path = self.path / name

        def stored() -> Iterator[bytes]:
            with self.guard():
                stream = opener()
                while stream and (chunk := stream.read(_CHUNK)):
                    yield chunk

        def content() -> Iterator[bytes]:
            for chunk in decompressed(stored(), path):
                self.given += len(chunk)
                self._check(self.given)
                yield chunk

        return TextFile(name, path, content)

    def _check(self, size: int) -> None:
        if size > self.limit:
            raise ArchiveError(f"{limits.EXPANDS} If you trust it, unpack it first.", self.path)
