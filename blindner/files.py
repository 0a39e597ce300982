"""Writing a file whole or not at all, and telling whether one has changed."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import BlindnerError, InputError, ResourceError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only once the block has ended without an error."""
    target = Path(path)
    with writing_to(target):
        is_descriptor = str(target).startswith(("/dev/std", "/dev/fd/"))
        if is_descriptor or (target.exists() and not target.is_file()):
            # A pipe, a device or a redirected /dev/stdout must be written to, not replaced.
            with target.open("wb") as stream:
                yield stream
        else:
            with _replacing(target.resolve()) as stream:
                yield stream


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
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def content_digest(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file, or one over the names and contents of a folder's files."""
    root = Path(path)
    try:
        if not root.is_dir():
            with root.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        files = sorted(file for file in root.rglob("*") if file.is_file())
        listing = [(file.relative_to(root).as_posix(), content_digest(file)) for file in files]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()
    except OSError as error:
        raise InputError(f"This cannot be read: {error.strerror or error}.", path) from error


def check_writable(path: Path, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or that is an input."""
    with writing_to(path):
        is_folder = path.is_dir()
    if is_folder:
        raise BlindnerError(f"Cannot write {path}: it is a folder. Name a file.")
    if path.is_file() and any(_is_same(path, read) for read in inputs):
        raise BlindnerError(f"Cannot write {path}: it is also an input. Name another file.")
    nearest = next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or not (path.exists() or nearest.is_dir()):
        raise BlindnerError(f"Cannot write {path}: {nearest} is not a writable folder.")


def _is_same(path: Path, other: str | os.PathLike[str]) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False
