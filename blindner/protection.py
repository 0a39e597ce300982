"""The rule that nothing is written over or into what the same command reads.

A command, or a public function that both reads and writes, runs inside `protecting_inputs()`.
Readers call `will_read`, and an output is announced with `will_write` before any long work.
Whichever of a clashing pair comes second is refused, so their order does not matter.
Files are compared by device and inode, which sees through links, redirections and letter case.
"""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, Any

from .errors import BlindnerError

#: A device and an inode.
_Identity = tuple[int, int]


@dataclass(frozen=True)
class _Input:
    name: str = field(compare=False)
    identity: _Identity
    #: The folders in which an output folder could replace it.
    holders: frozenset[_Identity] = frozenset()
    #: If only some of a folder is read, the glob that says what.
    pattern: str | None = None
    #: None for a stream, which stays open.
    place: Path | None = None

    def is_gone(self) -> bool:
        """Once a file is replaced, as an editor does on saving, a new file may get its inode."""
        return self.place is not None and _identity(self.place) != self.identity


@dataclass(frozen=True)
class _Output:
    name: str
    identity: _Identity | None
    #: Each existing folder above it, with the way down from there.
    folders: dict[_Identity, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> _Output:
        # A link is both in its own folder and in that of its target.
        places = (_real(path), _real(Path(path).parent) / Path(path).name)
        folders = {
            identity: place.relative_to(folder).parts
            for place in places
            for folder in place.parents
            if (identity := _identity(folder))
        }
        return cls(os.fspath(path), _identity(places[0]), folders)

    def refuse_to_touch(self, read: _Input) -> None:
        way_down = self.folders.get(read.identity)
        if read.identity == self.identity and read.pattern is None:
            problem = "it is also an input" + ("" if read.name == self.name else f" ({read.name})")
        elif way_down and read.pattern is None:
            problem = f"it lies in {read.name}, and would be read as input"
        elif way_down and read.pattern and _matches(way_down, Path(read.pattern).parts):
            problem = f"it matches {read.pattern}, and would be read as input"
        elif self.identity in read.holders:
            problem = f"it holds the input {read.name}"
        else:
            return
        if not read.is_gone():
            raise BlindnerError(f"Cannot write {self.name}: {problem}. Name another place.")


@dataclass
class _Ledger:
    inputs: set[_Input] = field(default_factory=set)
    outputs: list[_Output] = field(default_factory=list)

    def add_input(self, read: _Input) -> None:
        for output in self.outputs:
            output.refuse_to_touch(read)
        self.inputs.add(read)

    def check(self, output: _Output) -> None:
        for read in self.inputs:
            output.refuse_to_touch(read)


_ledger: ContextVar[_Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Also a decorator. A function that a command calls shares the command's inputs."""
    token = _ledger.set(_ledger.get() or _Ledger())
    try:
        yield
    finally:
        _ledger.reset(token)


def will_read(path: str | os.PathLike[str], pattern: str | None = None) -> None:
    """Protect a file, a folder with all in it, or what `pattern` matches there. `-` is stdin."""
    if (ledger := _ledger.get()) is None:
        return
    name = os.fspath(path)
    if name == "-":
        if identity := _stream_identity(sys.stdin):
            ledger.add_input(_Input("standard input", identity))
    elif pattern is not None:
        # The start of a pattern, up to its first wildcard, may lead to another folder.
        folder, steps = Path(path), list(Path(pattern).parts)
        while len(steps) > 1 and not set(steps[0]) & set("*?["):
            folder /= steps.pop(0)
        if identity := _identity(folder):
            ledger.add_input(_Input(name, identity, pattern="/".join(steps), place=_real(folder)))
    elif identity := _identity(path):
        place = _real(path)
        is_folder = place.is_dir()
        # A file that lies directly in an output folder, as a run's experiment file may, is safe.
        above = place.parents[0 if is_folder else 1 :]
        read = _Input(name, identity, frozenset(filter(None, map(_identity, above))), place=place)
        if read not in ledger.inputs:
            ledger.add_input(read)
            for link in _links_in(Path(path)) if is_folder else ():
                will_read(link)


def will_write(path: str | os.PathLike[str], *, folder: bool = False) -> None:
    """Refuse an output that cannot be written, or that clashes with an input, now or later."""
    check_output(path, folder=folder)
    if ledger := _ledger.get():
        ledger.outputs.append(_Output.at(path))


def will_print() -> None:
    """Refuse to read the file that standard output is being added to."""
    if (ledger := _ledger.get()) and (identity := _stream_identity(sys.stdout)):
        ledger.outputs.append(_Output("to standard output", identity))


def check_output(path: str | os.PathLike[str], *, folder: bool = False) -> None:
    """Refuse an output that cannot be written, or that clashes with what has been read so far."""
    try:
        problem = _obstacle(os.fspath(path), folder)
    except (OSError, ValueError) as error:
        problem = f"{getattr(error, 'strerror', error)}."
    if problem:
        raise BlindnerError(f"Cannot write {os.fspath(path) or repr('')}: {problem}")
    if ledger := _ledger.get():
        ledger.check(_Output.at(path))


def descriptor_at(path: Path) -> int | None:
    """The number of the open file that a path such as /dev/stdout or /dev/fd/3 leads to."""
    for _ in range(8):
        if path.name.isdecimal() and _real(path.parent) == _real("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _obstacle(name: str, folder: bool) -> str | None:
    path = Path(name)
    if name in ("-", ""):
        return "that is no name. Name a " + ("folder." if folder else "file, or /dev/stdout.")
    if not folder and (name.endswith(("/", os.sep, "/.")) or path.is_dir()):
        return f"it is a folder. Name a file, as in {path / 'NAME'}."
    if folder and path.exists() and not path.is_dir():
        return "it is a file. Name a folder."
    if descriptor_at(path) is not None:
        return None
    with suppress(FileNotFoundError, NotADirectoryError):
        mode = path.stat().st_mode
        # The superuser may write anything, but means the protection like anyone else.
        if not (mode & 0o222 and os.access(path, os.W_OK)):
            return "it is write-protected. Change that, or name another place."
        if not stat.S_ISREG(mode):
            return None
    nearest = next(above for above in _real(path).parents if above.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return f"{nearest} is not a writable folder."
    return None


def _real(path: str | os.PathLike[str]) -> Path:
    """Unlike Path.resolve, this raises nothing on a loop of links."""
    return Path(os.path.realpath(path))


def _identity(file: str | os.PathLike[str] | int) -> _Identity | None:
    """None for what is missing, and for a pipe or a terminal, which holds nothing to lose."""
    try:
        found = os.stat(file)  # noqa: PTH116 (may be a descriptor)
    except (OSError, ValueError):
        return None
    is_stored = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)
    return (found.st_dev, found.st_ino) if is_stored else None


def _stream_identity(stream: IO[Any] | None) -> _Identity | None:
    try:
        return _identity(stream.fileno()) if stream else None
    except (OSError, ValueError):
        return None


def _links_in(folder: Path) -> Iterator[Path]:
    """Readers follow these out of the folder, unless they are hidden."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        entries = (Path(parent, name) for name in (*folders, *files) if not name.startswith("."))
        yield from filter(os.path.islink, entries)


def _matches(names: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether a glob finds the path, or a folder above it."""
    if not pattern or not names:
        return not pattern
    if pattern[0] == "**":
        return _matches(names, pattern[1:]) or _matches(names[1:], pattern)
    return fnmatch(names[0], pattern[0]) and _matches(names[1:], pattern[1:])
