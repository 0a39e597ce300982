"""Compiling kernels with numba."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array and returns none, so it need not count references to them.

    It compiles in about half the time, which the first tagging after an install waits for.
    """
    return _compiled(function, _nrt=False, no_cfunc_wrapper=True)


def inline(function: Function) -> Function:
    """A step that exists only inside kernels."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: Function, **extra: bool) -> Function:
    options = {"nogil": True, "error_model": "numpy", **extra}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder is writable.
        return cast(Function, numba.njit(**options)(function))
