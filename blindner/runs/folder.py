"""A run on disk: its results, its predictions, and finished work to reuse."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec

from ..data.document import Document
from ..io.writing import write_predictions
from ..errors import InputError
from ..files import atomic_write, writing_to
from ..execution.keys import digest

FORMAT, VERSION = "blindner-run", 1

_MARKER, _LOCK, _RESULTS = "run.json", ".lock", "results.json"
_PARTIAL = ".*.partial"
# The folders of predictions, which belong to the run alone.
_PREDICTIONS = ("predictions", "in-domain", "seeds")
_UNSAFE = re.compile(r"[^\w .+,()-]|^[. ]|[. ]$")
_LONGEST_NAME = 200
Value = TypeVar("Value")
#: Gold documents, and the same with predicted spans.
Tagged = tuple[Sequence[Document], Sequence[Document]]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.unfinished = path, path / "unfinished"

    @contextmanager
    def claimed(self, keys: Collection[str], overwrite: bool) -> Iterator[None]:
        """Hold the folder for a run with these outcomes.

        That is allowed if it would reproduce every outcome that the folder holds.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError("This is a file, and `out=` needs a folder.", self.path)
        with writing_to(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            names = {file.name for file in self.path.iterdir() if not file.match(_PARTIAL)}
        if _MARKER not in names and names - {_LOCK}:
            problem = "This folder holds files, and is not a blindner run."
            raise InputError(f"{problem} Choose a new or empty folder for `out=`.", self.path)
        with self._locked():
            if (self.path / _MARKER).exists():
                self._check_version()
            if (self.path / _RESULTS).exists() and not overwrite:
                self._refuse_to_lose(keys)
            for left_by_a_kill in self.path.rglob(_PARTIAL):
                left_by_a_kill.unlink()
            _write_json({"format": FORMAT, "version": VERSION}, self.path / _MARKER)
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

    def _check_version(self) -> None:
        if self.read_json(_MARKER).get("version") != VERSION:
            problem = "This run is in a format that this release does not know."
            raise InputError(f"{problem} Upgrade blindner.", self.path)

    def _refuse_to_lose(self, keys: Collection[str]) -> None:
        for old in self.read_json(_RESULTS).get("outcomes", []):
            if old["key"] not in keys:
                raise InputError(
                    f"This folder holds results that this run would change or drop, such as "
                    f"{old['system']} on {old['domain']}. Choose another `out=`, or pass "
                    "`overwrite=True` to replace them; unchanged work is still reused.",
                    self.path,
                )

    def results(self) -> dict[str, Any]:
        """What a finished run wrote to results.json."""
        if not (self.path / _MARKER).is_file():
            raise InputError(
                "This is not a run folder. An experiment with `out=` makes one.", self.path
            )
        self._check_version()
        if not (self.path / _RESULTS).exists():
            raise InputError("This run has not finished. Its command resumes it.", self.path)
        return self.read_json(_RESULTS)

    def write(
        self, results: object, predictions: Mapping[Path, Tagged], others: Mapping[str, object] = {}
    ) -> None:
        """Store a finished run. Paths are relative, and `others` are further JSON files.

        `results` has `outcomes`, each with a `key`, a `system` and a `domain`.
        """
        for path, tagged in predictions.items():
            write_predictions(*tagged, self.path / path)
        for name, tree in others.items():
            _write_json(msgspec.to_builtins(tree), self.path / name, indent=None)
        tree = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(results)}
        _write_json(tree, self.path / _RESULTS)
        for name in _PREDICTIONS:
            _remove_others(self.path / name, {self.path / path for path in predictions})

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
        names[domain] = name if plain else f"{name[:40]}-{digest(domain)[:8]}"
    return names


def _write_json(tree: object, path: Path, indent: int | None = 1) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(tree, indent=indent, allow_nan=False).encode() + b"\n")


def _remove_others(folder: Path, keep: Collection[Path]) -> None:
    """Remove the predictions of an overwritten run, and the folders that this empties."""
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.suffix == ".conll" and path.is_file() and path not in keep:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
