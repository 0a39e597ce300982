"""A bounded cache for functions of short strings, as fast to ask as a dict."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_LONGEST_KEPT = 60


class Memo(dict[str, Result]):
    """memo[text] is function(text). Threads may share one.

    Unlike `lru_cache`, it keeps no long text, so its size in bytes is bounded too.
    """

    def __init__(self, function: Callable[[str], Result], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, text: str) -> Result:
        result = self._function(text)
        if len(self) >= self._most:
            self.clear()
        if len(text) <= _LONGEST_KEPT:
            self[text] = result
        return result
