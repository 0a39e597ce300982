"""Recognising that memory has run out, which each library reports in its own way."""

from __future__ import annotations

import errno
import re

OUT_OF_MEMORY = "There is not enough memory. Free some, or try less text or fewer jobs at a time."

# From torch on the CPU and on a GPU, C++ extensions, numba, the dynamic loader and threading.
_SYMPTOMS = re.compile(
    "can't allocate memory|cannot allocate memory|out of memory|bad_alloc|allocation failed"
    "|failed to map segment|can't start new thread",
    re.IGNORECASE,
)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether that is the error, or what led to it."""
    if error is None:
        return False
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    if isinstance(error, RuntimeError | ImportError | OSError) and _SYMPTOMS.search(str(error)):
        return True
    return is_out_of_memory(error.__context__)
