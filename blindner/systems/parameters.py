"""The keywords of a user's class, as settings: `Mine.epochs` is `Mine(epochs=...)`."""

from __future__ import annotations

import ast
import inspect
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..errors import BlindnerError, unknown_name
from ..features.userclass import OFFERED, UserClass

_WORDS = {"true": True, "false": False, "none": None}
_KINDS = {bool: "true or false", int: "a number", float: "a number"}


class Parameters:
    def __init__(self, code: UserClass) -> None:
        self._prefix = f"{code.name}."
        declared = inspect.signature(code.function).parameters.values()
        self._takes_any = any(p.kind == p.VAR_KEYWORD for p in declared)
        self._by_name = {
            self._prefix + p.name: p
            for p in declared
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name not in OFFERED
        }

    def owns(self, setting: str) -> bool:
        return setting.startswith(self._prefix)

    @property
    def defaults(self) -> dict[str, Any]:
        """Those that a run's results can hold."""
        return {name: p.default for name, p in self._by_name.items() if _is_plain(p.default)}

    def keywords(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What the class is called with, from its settings."""
        required = [name for name, p in self._by_name.items() if p.default is p.empty]
        if missing := [name for name in required if name not in given]:
            raise BlindnerError(
                f'{missing[0]} has no default. Give `settings={{"{missing[0]}": "VALUE"}}`.'
            )
        return {name.removeprefix(self._prefix): given[name] for name in sorted(given)}

    def parsed(self, name: str, given: Any) -> Any:
        """Text is read as a Python literal, unless the parameter is known to take text."""
        parameter = self._declared(name)
        default = parameter.default if parameter else None
        takes_text = isinstance(default, str) or (
            parameter and parameter.annotation in (str, "str")
        )
        value = _literal(given) if isinstance(given, str) and not takes_text else given
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        value = value.tolist() if hasattr(value, "tolist") else value
        if not _is_plain(value):
            raise BlindnerError(
                f"The setting {name} takes a number, text, true, false, none or a list of those, "
                f"not {given!r}. Anything else belongs in the class, or in a subclass."
            )
        if (kind := _KINDS.get(type(default))) and isinstance(value, str | list | tuple):
            several = not isinstance(value, str) or "," in value
            hint = " To choose among several values, use `grid=`." if several else ""
            raise BlindnerError(f"The setting {name} takes {kind}, not {given!r}.{hint}")
        return float(value) if type(default) is float and type(value) is int else value

    def _declared(self, name: str) -> inspect.Parameter | None:
        if name.removeprefix(self._prefix) in OFFERED:
            raise BlindnerError(f"{name} comes from the run. Give `seed=` or `device=` instead.")
        if name not in self._by_name and not (self._takes_any and self.owns(name)):
            if not self._by_name:
                raise BlindnerError(f"Unknown setting {name!r}. That class takes no parameters.")
            raise unknown_name("setting", name, self._by_name)
        return self._by_name.get(name)


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text.strip())
    return _WORDS.get(text.strip().lower(), text)


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or type(value) in (str, int, bool)
