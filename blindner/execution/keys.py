"""Exact digests of values. Two values that a computation could tell apart never share one."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import marshal
from collections.abc import Mapping, Set
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any

import msgspec
import numpy as np


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:32]


@cache
def source_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(*(file.read_text("utf-8") for file in files))


def exact_text(value: Any) -> str:
    """Unlike `repr`, this leaves nothing out. It refuses a value that it cannot see through."""
    if value is None or isinstance(value, str | bytes | int | float | PurePath | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"array({value.dtype}, {value.shape}, {hashlib.sha256(value.tobytes()).hexdigest()})"
    if inspect.isroutine(value) or isinstance(value, type):
        return _function_text(value)
    if isinstance(value, Set):
        items = sorted(map(exact_text, value))
    else:
        items = list(map(exact_text, _contents(value)))
    return f"{type(value).__qualname__}({','.join(items)})"


def _contents(value: Any) -> list[Any] | tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.astuple(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    raise TypeError(f"{type(value).__name__} cannot be hashed exactly. Pass it as a Given.")


def _function_text(function: Any) -> str:
    name = f"{getattr(function, '__module__', '')}.{function.__qualname__}"
    bound_to = getattr(function, "__self__", None)
    if bound_to is not None and not inspect.ismodule(bound_to):
        return f"{name} of {exact_text(bound_to)}"
    if "<" not in name:
        return name
    if not inspect.isfunction(function):
        raise TypeError(f"{name} cannot be hashed exactly. Define it at the top of a module.")
    # A lambda or an inner function shares its name with others, which may hold other values.
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    code = marshal.dumps(function.__code__, 2)
    return name + exact_text([code, captured, function.__defaults__, function.__kwdefaults__])
