"""A TOML file that names a corpus's domains, their files, and how to read each."""

from __future__ import annotations

import glob
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from ..data.notes import Notes
from ..data.splits import split_named
from ..errors import BlindnerError, InputError, unknown_name
from ..protection import will_read
from .layouts import PlacedFile, find_files
from .options import ReadOptions
from .textio import read_text

_OPTIONS = tuple(field.name for field in fields(ReadOptions))
_TYPE_OPTIONS = ("keep_types", "drop_types", "rename_types", "type_preset")
_EXAMPLE = 'Write a table such as [domains.news], with train = "news/train.conll" under it.'


def read_manifest(path: Path, options: ReadOptions, notes: Notes) -> tuple[str, list[PlacedFile]]:
    """The corpus's name and its parts. What the manifest sets replaces what `options` has."""
    try:
        table = tomllib.loads(read_text(path, None, notes))
    except (ValueError, RecursionError) as error:
        problem = f"This is not valid TOML: {error}. Quote each path, and use / in it."
        raise InputError(problem, path) from None
    name, domains = table.pop("name", path.stem), table.pop("domains", None)
    if not isinstance(domains, dict) or not domains:
        raise InputError(f"The manifest names no domains. {_EXAMPLE}", path)
    parts: list[PlacedFile] = []
    where = "At the top"
    try:
        _options(table, options, ("name", "domains"))
        for domain, entry in sorted(domains.items()):
            where = f"In [domains.{domain}]"
            if not isinstance(entry, dict) or not domain.strip():
                raise BlindnerError(_EXAMPLE)
            parts += _domain(domain, entry, table, path.parent, options, notes)
    except InputError:
        raise
    except BlindnerError as error:
        raise InputError(f"{where}: {error}", path) from None
    first: dict[Path, PlacedFile] = {}
    for part in parts:
        if first.setdefault(part.path.resolve(), part) is not part:
            raise InputError(f"{part.path} is listed twice. Give it one domain and split.", path)
    return str(name), parts


def _domain(
    domain: str,
    entry: dict[str, Any],
    shared: dict[str, Any],
    folder: Path,
    options: ReadOptions,
    notes: Notes,
) -> Iterator[PlacedFile]:
    lists = {key: entry[key] for key in entry if key == "files" or split_named(key)}
    overrides = {key: value for key, value in entry.items() if key not in lists}
    options = _options(shared | overrides, options, ("train", "dev", "test", "files"))
    if not any(lists.values()):
        raise BlindnerError('It has no files. Add train, dev, test or files = "a path".')
    for key, patterns in lists.items():
        for pattern in patterns if isinstance(patterns, list) else [patterns]:
            for file in _matches(pattern, folder):
                for part in find_files(file, options, notes):
                    split = split_named(key) or part.split
                    name = (
                        f"{domain}/{key}/{part.name}" if key != "files" else f"{domain}/{part.name}"
                    )
                    yield replace(part, name=name, domain=domain, split=split, fixed=True)


def _matches(pattern: object, folder: Path) -> list[Path]:
    if not isinstance(pattern, str) or not pattern or "\0" in pattern:
        raise BlindnerError(f"{pattern!r} is not a path. Give one in quotes, or a list of them.")
    exact = folder / Path(pattern).expanduser() if pattern.startswith("~/") else folder / pattern
    try:
        if exact.exists():
            return [exact]
    except OSError as error:
        raise BlindnerError(f"Cannot read {pattern!r}: {error.strerror}.") from None
    will_read(folder, pattern)
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
    files = {folder / name for name in names}
    # A brat document is two files, and a pattern such as docs/* finds both.
    files -= {file.with_suffix(".txt") for file in files if file.suffix == ".ann"}
    if not files:
        raise BlindnerError(f"Nothing matches {pattern!r}. Paths start at the manifest's folder.")
    return sorted(files)


def _options(table: dict[str, Any], options: ReadOptions, others: tuple[str, ...]) -> ReadOptions:
    given = {key.replace("-", "_"): value for key, value in table.items()}
    for key in given:
        if key not in _OPTIONS:
            raise unknown_name("key", key, (*others, *_OPTIONS))
    base = asdict(replace(options, rename_types=dict(options.rename_types)))
    if given.keys() & _TYPE_OPTIONS:
        # The caller's type map is not lost: it is applied to the result of this one.
        base = {key: value for key, value in base.items() if key not in _TYPE_OPTIONS}
    try:
        return msgspec.convert(base | given, ReadOptions)
    except msgspec.ValidationError as error:
        raise BlindnerError(f"{str(error).replace('$.', '')}.") from None
