"""What the scheduler asks of the place where tasks run, and how one task is run there."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from ..errors import BlindnerWarning
from .tasks import Given, OnStep, Task, listener


class Backend(Protocol):
    """Holds values by their tasks' keys."""

    #: The most tasks to start at a time.
    capacity: int

    def put(self, given: Given[Any]) -> None: ...

    def start(self, task: Task[Any], alone: bool, on_step: OnStep) -> Future[list[str]]:
        """Run a task whose inputs are held, and hold its result. The future has its warnings."""

    def poll(self) -> None:
        """Pass on what the running tasks have reported."""

    def get(self, key: str) -> Any: ...

    def drop(self, key: str) -> None: ...


def substituted(argument: Any, kind: type, replacement: Callable[[Any], Any]) -> Any:
    if isinstance(argument, list):
        return [substituted(item, kind, replacement) for item in argument]
    return replacement(argument) if isinstance(argument, kind) else argument


def with_warnings(
    function: Callable[..., Any],
    arguments: list[Any],
    named: dict[str, Any],
    on_step: OnStep | None = None,
) -> tuple[Any, list[str]]:
    token = listener.set(on_step)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", BlindnerWarning)
            value = function(*arguments, **named)
    finally:
        listener.reset(token)
    return value, [str(said.message) for said in caught if said.category is BlindnerWarning]


def run_here(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*arguments))
    except Exception as error:
        future.set_exception(error)
    return future
