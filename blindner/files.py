"""Writing a file whole or not at all, and telling whether one has changed."""

from __future__ import annotations

import hashlib
import io
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError, ResourceError
from .protection import check_output, descriptor_at, will_read

#: Matches the names of unfinished files, which only a kill leaves behind.
PARTIAL = f".{'[0-9a-f]' * 32}.partial"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only once the block has ended without an error.

    An input of the running command is refused, and so is a write-protected file.
    """
    check_output(path)
    target = Path(path)
    with writing_to(target):
        descriptor = descriptor_at(target)
        if descriptor is not None or (target.exists() and not target.is_file()):
            # A pipe, a device or a redirected stream is added to, not replaced. Standard output
            # is not opened anew, so that it keeps its place among the shell's other commands.
            file = os.dup(descriptor) if descriptor in (1, 2) else target
            with io.BufferedWriter(_Unseekable(file, "a")) as stream:
                yield stream
        else:
            with _replacing(target.resolve()) as stream:
                yield stream


class _Unseekable(io.FileIO):
    """Or a zip would go back to mend its headers, and the mends would land at the end."""

    def seekable(self) -> bool:
        return False


@contextmanager
def writing_to(target: object) -> Iterator[None]:
    """Gives a failure such as a full disk its message. A closed pipe is no error of the user's."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ResourceError(f"Cannot write {target}: {error.strerror or error}.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    new_folders = [folder for folder in target.parents if not folder.exists()]
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as stream:
            _copy_permissions(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except BaseException:
        with suppress(OSError):
            partial.unlink(missing_ok=True)
            for folder in new_folders:
                folder.rmdir()
        raise


def _copy_permissions(old: Path, new: Path) -> None:
    """As far as the file system and the user's rights allow."""
    with suppress(OSError):
        found = old.stat()
        new.chmod(stat.S_IMODE(found.st_mode))
        if hasattr(os, "chown"):
            os.chown(new, -1, found.st_gid)
            os.chown(new, found.st_uid, -1)


def names_a_folder(path: str | os.PathLike[str]) -> bool:
    """For an output that may be either: it is one, ends in a slash, or is new and has no ending."""
    target = Path(path)
    with writing_to(target):
        is_folder = target.is_dir() or os.fspath(path).endswith(("/", os.sep))
        return is_folder or not (target.suffix or target.exists())


def content_digest(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file, or one over the names and contents of a folder's files."""
    will_read(path)
    try:
        return _digest(Path(path))
    except OSError as error:
        problem = f"This cannot be read: {error.strerror or error}."
        raise InputError(problem, error.filename or path) from error


def _digest(path: Path) -> str:
    if not path.is_dir():
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    files = sorted(file for file in path.rglob("*") if file.is_file())
    listing = [(file.relative_to(path).as_posix(), _digest(file)) for file in files]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()
