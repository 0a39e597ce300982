"""Reading and changing settings by their dotted names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from ..errors import BlindnerError, unknown_name
from .sections import Settings


@dataclass(frozen=True)
class Setting:
    name: str
    type: Any
    default: object
    help: str
    accepts: str
    is_list: bool
    is_optional: bool


@cache
def catalogue() -> dict[str, Setting]:
    settings = {}
    for section in msgspec.structs.fields(Settings):
        for field in msgspec.structs.fields(section.type):
            info: Any = inspect.type_info(field.type)
            name, help = f"{section.name}.{field.name}", info.extra_json_schema["description"]
            is_list = isinstance(info.type, inspect.VarTupleType)
            is_optional = isinstance(info.type, inspect.UnionType) and info.type.includes_none
            about = help, _accepts(info.type), is_list, is_optional
            settings[name] = Setting(name, field.type, field.default, *about)
    return settings


def _accepts(info: Any) -> str:
    match info:
        case inspect.LiteralType(values=values):
            return " or ".join(map(str, values))
        case inspect.UnionType(types=types):
            return " or ".join(map(_accepts, types))
        case inspect.IntType() | inspect.FloatType():
            kind = "a whole number" if isinstance(info, inspect.IntType) else "a number"
            return f"{kind} from {info.ge:g}" + (f" to {info.le:g}" if info.le is not None else "")
        case inspect.BoolType():
            return "true or false"
        case inspect.VarTupleType(item_type=inspect.IntType()):
            return "whole numbers, separated by commas"
        case inspect.VarTupleType():
            return "names, separated by commas"
    return "none" if isinstance(info, inspect.NoneType) else "text"


def parsed(name: str, value: object) -> Any:
    """`value` as the setting's type. Text is read as the command line gives it."""
    if name not in catalogue():
        raise unknown_name("setting", name, catalogue())
    setting, given = catalogue()[name], value
    if isinstance(value, str):
        if setting.is_list:
            value = [item.strip() for item in value.split(",") if item.strip()]
        elif value.lower() == "none" and setting.is_optional:
            value = None
        elif setting.accepts.startswith("a number"):
            value = _number(value)
    elif setting.accepts.startswith("whole numbers") and isinstance(value, int):
        value = [value]
    elif hasattr(value, "__fspath__"):
        value = value.__fspath__()
    elif hasattr(value, "item"):
        value = value.item()  # a numpy scalar
    try:
        return msgspec.convert(value, setting.type, strict=False)
    except msgspec.ValidationError:
        several = isinstance(given, list | tuple) or "," in str(given)
        hint = " To choose among several values, use `grid=`." if several else ""
        raise BlindnerError(
            f"The setting {name} takes {setting.accepts}, not {given!r}.{hint}"
        ) from None


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def value_of(settings: Settings, name: str) -> Any:
    section, field = name.split(".")
    return getattr(getattr(settings, section), field)


def changed(settings: Settings, changes: Mapping[str, object]) -> Settings:
    """A list given as `+name` and `-name` items is edited, not replaced."""
    tree = msgspec.to_builtins(settings)
    for name, given in changes.items():
        value = parsed(name, given)
        if catalogue()[name].is_list:
            value = _edited(name, value_of(settings, name), value)
        section, field = name.split(".")
        tree[section][field] = value
    try:
        return msgspec.convert(tree, Settings)
    except msgspec.ValidationError as error:
        raise BlindnerError(f"{str(error).partition(' - at ')[0]}.") from None


def _edited(name: str, old: tuple[str, ...], items: tuple[str, ...]) -> tuple[str, ...]:
    edits = [item for item in items if str(item).startswith(("+", "-"))]
    if not edits:
        return tuple(dict.fromkeys(items))
    if len(edits) < len(items):
        raise BlindnerError(f"{name} takes either a whole list, or only +name and -name items.")
    added = [item[1:] for item in edits if item[0] == "+"]
    dropped = [item[1:] for item in edits if item[0] == "-"]
    return tuple(item for item in dict.fromkeys((*old, *added)) if item not in dropped)


def flattened(settings: Settings) -> Iterator[tuple[str, Any]]:
    return ((name, value_of(settings, name)) for name in catalogue())


def as_text(value: object) -> str:
    """The value as --set takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
