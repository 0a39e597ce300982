"""A run on disk: its results, its predictions, and finished work to reuse.

run.json lists each file before it is written. A file that it does not list is someone else's,
and is never replaced or removed.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import filelock
import msgspec

from ..data.document import Document
from ..errors import InputError
from ..execution.keys import digest
from ..files import PARTIAL, atomic_write, writing_to
from ..io.writing import write_predictions
from ..protection import check_output
from ..systems.archive import write_archive
from .evidence import EVIDENCE

FORMAT, VERSION = "blindner-run", 1

_RECORD, _LOCK, _RESULTS, _TIMING = "run.json", ".lock", "results.json", "timing.json"
_UNFINISHED = "unfinished"
OWN_FILES = (_RECORD, _RESULTS, EVIDENCE, _TIMING)
_UNSAFE = re.compile(r"[^\w .+,()-]|^[. ]|[. ]$")
_RESERVED_BY_WINDOWS = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 200
Value = TypeVar("Value")
#: Gold documents, and the same with predicted spans.
Tagged = tuple[Sequence[Document], Sequence[Document]]


class _Timing(msgspec.Struct):
    seconds: float
    jobs: int | None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.unfinished = path, path / _UNFINISHED
        self._listed: set[str] = set()

    @contextmanager
    def claimed(self, predictions: Collection[str] = ()) -> Iterator[None]:
        """Hold the folder for a run that will write these files."""
        with writing_to(self.path):
            if self.path.exists() and not self.path.is_dir():
                raise InputError("This is a file, and `out=` needs a folder.", self.path)
            self.path.mkdir(parents=True, exist_ok=True)
            names = {file.name for file in self.path.iterdir() if not file.match(PARTIAL)}
        if names - {_LOCK} and not self._is_a_run():
            problem = "This folder holds files, and is not a blindner run."
            raise InputError(f"{problem} Choose a new or empty folder for `out=`.", self.path)
        with self._locked():
            self._listed = self._own_files()
            for name in (*predictions, _TIMING):
                if name not in self._listed and os.path.lexists(self.path / name):
                    problem = "The run would replace this file, which it did not write."
                    raise InputError(
                        f"{problem} Move it, or choose another `out=`.", self.path / name
                    )
            for name in (*OWN_FILES, *self._listed, *predictions):
                check_output(self.path / name)
            for work in (self.path / "cache", self.unfinished):
                for left_by_a_kill in work.glob(PARTIAL):
                    left_by_a_kill.unlink()
            self._list([_TIMING])
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The system releases the lock with its process, so a kill leaves none behind."""
        lock = filelock.FileLock(self.path / _LOCK)
        with writing_to(self.path):
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                problem = "Another command is running in this folder."
                raise InputError(f"{problem} Wait, or choose another `out=`.", self.path) from None
        try:
            yield
        finally:
            lock.release()

    def _is_a_run(self) -> bool:
        """Refuses a run whose record is damaged, or is of a later release."""
        if not (self.path / _RECORD).is_file():
            return False
        try:
            record = self.read_json(_RECORD)
        except InputError as error:
            fresh = json.dumps({"format": FORMAT, "version": VERSION})
            remedy = f"If the folder is a blindner run, restore the file or write {fresh} in it."
            raise InputError(f"{error.problem} {remedy}", error.path) from error
        if record.get("format") == FORMAT and record.get("version") != VERSION:
            problem = "This run is in a format that this release does not know."
            raise InputError(f"{problem} Upgrade blindner.", self.path)
        return record.get("format") == FORMAT

    def _own_files(self) -> set[str]:
        """The first release listed its predictions in results.json alone."""
        names = []
        with suppress(InputError, TypeError):
            names += self.read_json(_RECORD).get("files", [_TIMING])
        with suppress(InputError, KeyError, TypeError):
            names += [outcome["predictions"] for outcome in self.read_json(_RESULTS)["outcomes"]]
        inside = self.path.resolve()
        return {n for n in map(str, names) if inside in (self.path / n).resolve().parents}

    def _list(self, names: Iterable[str]) -> None:
        self._listed.update(names)
        record = {"format": FORMAT, "version": VERSION, "files": sorted(self._listed)}
        _write_json(record, self.path / _RECORD)

    def _remove(self, names: Collection[str]) -> None:
        """Remove listed files, and the folders that this empties."""
        for name in names:
            with writing_to(self.path / name):
                (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in PurePosixPath(name).parents[:-1]:
                    (self.path / folder).rmdir()
        self._listed.difference_update(names)
        self._list(())

    @property
    def is_finished(self) -> bool:
        return (self.path / _RESULTS).exists()

    def results(self) -> dict[str, Any]:
        """What a finished run wrote to results.json."""
        if not self._is_a_run():
            problem = "This is not a run folder. An experiment with `out=` makes one."
            raise InputError(problem, self.path)
        if not self.is_finished:
            raise InputError("This run has not finished. Its command resumes it.", self.path)
        return self.read_json(_RESULTS)

    def write(
        self,
        results: Mapping[str, Any],
        evidence: Mapping[str, Any],
        predictions: Mapping[str, Tagged | None],
    ) -> None:
        """Store a finished run, with all its predictions by path. None is one that is there."""
        self._list(predictions)
        for name, tagged in predictions.items():
            if tagged is not None:
                write_predictions(*tagged, self.path / name)
        _write_json(evidence, self.path / EVIDENCE, indent=None)
        _write_json({"format": FORMAT, "version": VERSION, **results}, self.path / _RESULTS)
        self._remove([n for n in self._listed if n.endswith(".conll") and n not in predictions])

    def save_fit(self, value: object, path: Path) -> None:
        """In the model file's format, so that a run folder from someone else runs no code."""
        self._list([f"{_UNFINISHED}/{path.name}"])
        write_archive(value, path, compressed=False)

    def remove_fits(self) -> None:
        self._remove([name for name in self._listed if name.startswith(f"{_UNFINISHED}/")])

    def timing(self) -> dict[str, Any]:
        """`seconds` and `jobs`, where the run recorded them."""
        try:
            return msgspec.to_builtins(msgspec.convert(self.read_json(_TIMING), _Timing))  # type: ignore[no-any-return]
        except (InputError, msgspec.ValidationError):
            return {}

    def save_timing(self, seconds: float, jobs: int | None) -> None:
        _write_json({"seconds": seconds, "jobs": jobs}, self.path / _TIMING)

    def recall(self, key: str, kind: type[Value]) -> Value | None:
        """A saved task's result. One that is damaged is simply computed again."""
        try:
            return msgspec.convert(json.loads((self.path / "cache" / key).read_bytes()), kind)
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def save(self, key: str, value: object) -> None:
        _write_json(msgspec.to_builtins(value), self.path / "cache" / key, indent=None)

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / name).read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"This cannot be read ({error}).", self.path / name) from error


def file_names(domains: Sequence[str]) -> dict[str, str]:
    """A distinct, harmless file name for each domain: its own name wherever that will do."""
    names: dict[str, str] = {}
    for domain in domains:
        name = _UNSAFE.sub("_", domain)
        clashes = sum(other.casefold() == domain.casefold() for other in domains) > 1
        plain = name == domain and not clashes and len(name.encode()) <= _LONGEST_NAME
        if _RESERVED_BY_WINDOWS.match(name):
            name, plain = f"_{name}", False
        names[domain] = name if plain else f"{name[:40]}-{digest(domain)[:8]}"
    return names


def _write_json(tree: object, path: Path, indent: int | None = 1) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(tree, indent=indent, allow_nan=False).encode() + b"\n")
