"""A run on disk: its results, its predictions, and finished work to reuse."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..data.document import Document
from ..data.writing import write_predictions
from ..errors import InputError
from ..files import atomic_write
from ..tasks import digest
from .results import Outcome, Results

FORMAT, VERSION = "blindner-run", 1

_FOLDERS = {"blind": "predictions", "in-domain": "in-domain"}
_UNSAFE = re.compile(r"[^\w .+,()-]|^[. ]|[. ]$")
_LONGEST_NAME = 200
Value = TypeVar("Value")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._results, self._marker = path / "results.json", path / "run.json"

    def claim(self, keys: Collection[str], overwrite: bool) -> None:
        """Make sure that a run with these outcomes may be written here.

        It may if it would reproduce every outcome that the folder holds.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError("This is a file, and --out needs a folder.", self.path)
        if self._marker.exists():
            if self._json(self._marker).get("version") != VERSION:
                problem = "This run is in a format that this release does not know."
                raise InputError(f"{problem} Upgrade blindner, or choose another --out.", self.path)
        elif self.path.exists() and any(self.path.iterdir()):
            problem = "This folder holds files, and is not a blindner run."
            raise InputError(f"{problem} Choose a new or empty folder for --out.", self.path)
        if self._results.exists() and not overwrite:
            lost = [old for old in self.results().outcomes if old.key not in keys]
            if lost:
                raise InputError(
                    f"This folder holds results that this run would change or drop, such as "
                    f"{lost[0].system} on {lost[0].domain}. Choose another --out, or pass "
                    "--overwrite to replace them; unchanged work is still reused.",
                    self.path,
                )
        _write_json({"format": FORMAT, "version": VERSION}, self._marker)

    def results(self) -> Results:
        try:
            return msgspec.convert(self._json(self._results), Results)
        except msgspec.ValidationError as error:
            raise InputError(f"These are not a run's results: {error}.", self._results) from error

    def write(
        self,
        results: Results,
        tagged: Callable[[Outcome], tuple[Sequence[Document], Sequence[Document]]],
    ) -> None:
        """`tagged` gives an outcome's gold and predicted documents."""
        files = file_names(sorted({outcome.domain for outcome in results.outcomes}))
        written = set()
        for outcome in results.outcomes:
            path = self._folder_of(outcome, results.seeds[0]) / f"{files[outcome.domain]}.conll"
            write_predictions(*tagged(outcome), path)
            written.add(path)
        _write_json(
            {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(results)}, self._results
        )
        for name in (*_FOLDERS.values(), "seeds"):
            _remove_others(self.path / name, written)

    def _folder_of(self, outcome: Outcome, first_seed: int) -> Path:
        root = self.path if outcome.seed == first_seed else self.path / "seeds" / str(outcome.seed)
        return root / _FOLDERS[outcome.setup] / outcome.system

    def recall(self, key: str, kind: type[Value]) -> Value | None:
        """A saved task's result. One that is damaged is simply computed again."""
        try:
            return msgspec.convert(json.loads((self.path / "cache" / key).read_bytes()), kind)
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def save(self, key: str, value: object) -> None:
        _write_json(msgspec.to_builtins(value), self.path / "cache" / key, indent=None)

    @staticmethod
    def _json(path: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise InputError(
                f"This cannot be read ({error}). Choose another --out.", path
            ) from error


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
