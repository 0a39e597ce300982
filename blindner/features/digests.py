"""Digests of a user's code, by which a saved model notices that a plug-in has changed."""

from __future__ import annotations

import hashlib
import inspect
import pickle
from collections.abc import Set
from types import CellType, SimpleNamespace
from typing import Any


def source_digest(code: Any) -> str:
    """Empty where the source is not to be had, as at the interactive prompt."""
    try:
        return hashlib.sha256(inspect.getsource(code).encode()).hexdigest()[:16]
    except (OSError, TypeError):
        return ""


def captured_digest(function: Any) -> str:
    """Of a closure's variables, a method's object and any defaults. Empty if there are none."""
    digests = [_value_digest(value) for value in _captured(function)]
    return _value_digest(digests) if digests else ""


def _captured(function: Any) -> list[object]:
    if inspect.ismethod(function):
        return [function.__self__, *_captured(function.__func__)]
    if inspect.isfunction(function):
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        return [*(function.__closure__ or ()), *defaults]
    if inspect.isroutine(function):
        return _captured(function.__wrapped__) if hasattr(function, "__wrapped__") else []
    return [function]


def _value_digest(value: object) -> str:
    hasher = hashlib.sha256()
    pickler = _Describer(SimpleNamespace(write=hasher.update), protocol=4)
    pickler.fast = True  # Without a memo, equal values give equal bytes.
    try:
        pickler.dump(value)
    except Exception:
        return "opaque"  # Such as an open file, or a value that holds itself.
    return hasher.hexdigest()[:16]


class _Describer(pickle.Pickler):
    """Writes a value alike in every process. Nothing ever loads what it writes."""

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, CellType):
            return [value.cell_contents]
        if isinstance(value, Set):
            return sorted(item if type(item) is str else _value_digest(item) for item in value)
        if inspect.isroutine(value):
            return [getattr(value, "__name__", ""), source_digest(value), *_captured(value)]
        if inspect.isclass(value) or inspect.ismodule(value):
            return value.__name__
        return None
