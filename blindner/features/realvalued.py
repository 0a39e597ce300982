"""Plug-ins whose values are real numbers, each with one weight for each label."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, overload

from ..errors import BlindnerError

Feature = TypeVar("Feature", bound=Callable[..., object])
#: How many numbers a plug-in gives, or their names.
Shape = int | tuple[str, ...]

_MARK = "_blindner_real_valued"
MAX_SIZE, MAX_VALUE = 10_000, 1e6


@overload
def real_valued(shape: Feature, /) -> Feature: ...
@overload
def real_valued(shape: int | Iterable[str], /) -> Callable[[Feature], Feature]: ...
def real_valued(shape: Any, /) -> Any:
    """Mark a plug-in function or a fitted feature's class as giving numbers, not categories.

    With `@real_valued` it returns one number, with `@real_valued(3)` a sequence of three, and with
    `@real_valued(["PER", "LOC"])` a dict of some of those names. What is None or missing is 0.
    """
    if callable(shape):
        return real_valued(1)(shape)
    is_names = isinstance(shape, Iterable) and not isinstance(shape, str)
    checked = tuple(shape) if is_names else shape
    size = len(checked) if is_names else shape
    if not isinstance(size, numbers.Integral) or not 1 <= int(size) <= MAX_SIZE:
        raise BlindnerError(
            f"real_valued takes a size from 1 to {MAX_SIZE:,}, or a list of names, not {shape!r}."
        )

    def marked(feature: Feature) -> Feature:
        setattr(feature, _MARK, checked if is_names else int(size))
        return feature

    return marked


def shape_of(feature: Any) -> Shape | None:
    """None for one that gives categories. A class may have the mark on its `__call__`."""
    shape: Shape | None = getattr(feature, _MARK, None) or getattr(feature.__call__, _MARK, None)
    return shape


def size_of(shape: Shape) -> int:
    return shape if isinstance(shape, int) else len(shape)


def as_numbers(shape: Shape, result: Any) -> tuple[float, ...]:
    if result is None:
        return (0.0,) * size_of(shape)
    if isinstance(result, Mapping) != isinstance(shape, tuple):
        raise TypeError('a dict goes with a list of its names, as in @real_valued(["PER", "LOC"])')
    if isinstance(shape, tuple):
        if unknown := [name for name in result if name not in shape]:
            raise ValueError(f"{unknown[0]!r} is not among the names given to real_valued")
        values = [result.get(name) for name in shape]
    else:
        is_several = isinstance(result, Iterable) and not isinstance(result, str)
        values = list(result) if is_several else [result]
        if len(values) != shape:
            raise ValueError(f"it gave {len(values)} numbers, and is marked @real_valued({shape})")
    return tuple(map(_number, values))


def _number(value: Any) -> float:
    if isinstance(value, str) or not abs(number := float(value or 0)) <= MAX_VALUE:
        raise ValueError(f"{value!r} is not a number from -{MAX_VALUE:,.0f} to {MAX_VALUE:,.0f}")
    return number
