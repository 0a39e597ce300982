"""Experiment files: TOML that defines feature groups and named systems."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..data.notes import Notes
from ..errors import BlindnerError, InputError, unknown_name
from ..features.groups import BIAS, GROUPS
from ..features.plugins import Plugin
from ..features.templates import Group, Template, each, parse_template
from ..io.textio import read_text
from ..lexicons.sources import vector_names
from ..settings.access import catalogue, parsed
from ..settings.sections import PATH_SETTINGS
from ..systems.providers import ATTRIBUTES, DENSE_ATTRIBUTES
from ..systems.recipes import Recipe

_NAME = re.compile(r"\w[\w.+-]{0,59}")


class _Adjustments(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    settings: dict[str, Any] = {}
    grid: dict[str, Any] = {}


class _SystemEntry(_Adjustments, kw_only=True):
    base: str = "crf"
    add: list[str] = []
    drop: list[str] = []


class _GroupEntry(msgspec.Struct, forbid_unknown_fields=True):
    templates: list[str]
    penalty: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)] = 1.0


class _File(_Adjustments, kw_only=True):
    corpus: str | None = None
    external: str | None = None
    vectors: str | list[str] | None = None
    plugins: list[str] = []
    groups: dict[str, _GroupEntry] = {}
    systems: dict[str, _SystemEntry] = {}


class Config:
    """An experiment file, or with no path an empty one. Paths in it start from its folder."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._text, self._file = path, "", _File()
        if path is not None:
            self._text = read_text(path, None, Notes())
            self._file = self._parse(path)
        self.corpus = self._beside(self._file.corpus)
        self.external = self._beside(self._file.external)
        self.vectors = self._vectors(self._file.vectors)
        self.plugins = [str(self._beside(name)) for name in self._file.plugins]
        self.system_names = list(self._file.systems)

    def _parse(self, path: Path) -> _File:
        try:
            return msgspec.convert(tomllib.loads(self._text), _File)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"This is not valid TOML: {error}.", path) from error
        except msgspec.ValidationError as error:
            problem = f"{str(error).replace('$.', '')}. docs/features.md lists the keys."
            raise InputError(problem, path, self._line_of(str(error), "`")) from error

    def _beside(self, name: str | None) -> str | None:
        """A path from the file's folder, unless it is a name such as ewt or hf:roberta-base."""
        if name is None or self._path is None:
            return name
        path = self._path.parent / Path(name).expanduser()
        is_path = path.exists() or bool(Path(name).suffix and ":" not in name)
        return str(path) if is_path else name

    def _vectors(self, given: str | list[str] | None) -> list[str] | None:
        if given is None:
            return None
        with self._blamed("vectors"):
            names = [given] if isinstance(given, str) else given
            return [str(self._beside(name)) for name in vector_names(names)]

    def _line_of(self, message: str, quote: str = "'", after: str = "") -> int | None:
        """The first line, from the one with `after` on, with a name that the message is about."""
        quoted = re.findall(f"{quote}(.+?){quote}", message)
        names = [name for name in catalogue() if f"setting {name} " in message] + quoted
        lines = [line.partition("#")[0] for line in self._text.split("\n")]
        start = next((n for n, line in enumerate(lines) if after in line), 0)
        for name in (*names, *(name.rpartition(".")[2] for name in names)):
            whole = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
            for number in range(start, len(lines)):
                if whole.search(lines[number]):
                    return number + 1
        return start + 1 if after else None

    @contextmanager
    def _blamed(self, table: str = "") -> Iterator[None]:
        try:
            yield
        except BlindnerError as error:
            line = self._line_of(str(error), after=table)
            raise InputError(str(error), self._path, line) from error

    def groups(self, plugins: Mapping[str, Plugin]) -> dict[str, Group]:
        """A group for each plug-in, at offset 0, and those that the file defines."""
        for name in plugins:
            if name in ATTRIBUTES or name in GROUPS:
                raise BlindnerError(f"The plug-in {name} has a built-in name. Rename it.")
        groups = {name: Group(name, "A plug-in.", each(name, 0)) for name in plugins}
        for name, entry in self._file.groups.items():
            with self._blamed(f"groups.{name}"):
                _check_name("group", name, [*GROUPS, BIAS.name])
                if not entry.templates:
                    raise BlindnerError(f"The group {name!r} needs one or more templates.")
                templates = tuple(map(parse_template, entry.templates))
                for template in templates:
                    _check_attributes(template, plugins)
            groups[name] = Group(name, "From the experiment file.", templates, entry.penalty)
        return groups

    def recipes(
        self, groups: Mapping[str, Group], known: Mapping[str, Recipe]
    ) -> dict[str, Recipe]:
        """The `known` systems and the file's own, under the file's settings."""
        with self._blamed():
            recipes = {name: self._adjusted(base, self._file) for name, base in known.items()}
        for name, entry in self._file.systems.items():
            with self._blamed(f"systems.{name}"):
                _check_name("system", name, recipes)
                if entry.base not in recipes:
                    raise unknown_name("base system", entry.base, recipes)
                recipe = self._adjusted(recipes[entry.base], entry)
                if (entry.add or entry.drop) and not recipe.reads("features.groups"):
                    raise BlindnerError(f"{name!r} is neural, and has no groups to add or drop.")
                for group in (*entry.add, *entry.drop, *recipe.settings.features.groups):
                    if group not in GROUPS and group not in groups:
                        raise unknown_name("feature group", group, [*GROUPS, *groups])
                edits = [f"+{g}" for g in entry.add] + [f"-{g}" for g in entry.drop]
                recipes[name] = recipe.adjusted({"features.groups": edits} if edits else {})
        return recipes

    def _adjusted(self, recipe: Recipe, entry: _Adjustments) -> Recipe:
        settings = {name: self._placed(name, value) for name, value in _dotted(entry.settings)}
        grid = {
            name: [
                self._placed(name, v) for v in (values if isinstance(values, list) else [values])
            ]
            for name, values in _dotted(entry.grid)
        }
        return recipe.adjusted(settings, grid)

    def _placed(self, name: str, value: object) -> object:
        if name not in PATH_SETTINGS:
            return value
        paths = parsed(name, value)
        return list(map(self._beside, paths)) if isinstance(paths, tuple) else self._beside(paths)


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _check_attributes(template: Template, plugins: Mapping[str, Plugin]) -> None:
    known = [*ATTRIBUTES, *plugins]
    for name in template.attributes:
        if name not in known:
            raise unknown_name("attribute", name, known)
        is_dense = plugins[name].is_real_valued if name in plugins else name in DENSE_ATTRIBUTES
        if is_dense and len(template.parts) > 1:
            raise BlindnerError(f"The attribute {name!r} is a vector, and cannot be conjoined.")


def _check_name(kind: str, name: str, taken: Mapping[str, object] | list[str]) -> None:
    if name.casefold() in map(str.casefold, taken):
        raise BlindnerError(f"There is already a {kind} called {name!r}. Choose another name.")
    if not _NAME.fullmatch(name):
        raise BlindnerError(f"The {kind} name {name!r} may hold up to 60 letters, digits and .+-_")
