"""Pure, keyed units of work. Two tasks with one key have one result, so it is computed once."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

Result = TypeVar("Result", covariant=True)
OnStep = Callable[[int, int], None]
#: Who hears of the running task's progress.
listener: ContextVar[OnStep | None] = ContextVar("listener", default=None)


class Task(Generic[Result]):
    """function(*arguments), where an argument may be a task or a list that holds tasks.

    The key covers the function, the arguments and the source of this package. A task with a
    `label` takes long enough to show as progress, and to be saved for a run that resumes if its
    function is annotated to return a dataclass. A `threaded` one is also passed `threads`.
    """

    def __init__(
        self,
        function: Callable[..., Result],
        *arguments: object,
        label: str = "",
        threaded: bool = False,
    ) -> None:
        self.function, self.arguments = function, arguments
        self.label, self.threaded = label, threaded
        self.inputs: tuple[Task[Any], ...] = tuple(_tasks_in(list(arguments)))
        name = f"{function.__module__}.{function.__qualname__}"
        self.key = digest(source_digest(), name, _describe(list(arguments)))


class Given(Task[Result]):
    """A value from outside. Its `fingerprint` must change whenever its content does."""

    def __init__(self, value: Result, fingerprint: str) -> None:
        self.value, self.inputs, self.label = value, (), ""
        self.key = digest("given", fingerprint)

    @staticmethod
    def in_place_of(task: Task[Any], value: Any) -> Given[Any]:
        """A task's result from an earlier run."""
        given = Given(value, "")
        given.key = task.key
        return given


class LocalFiles(Given[Result]):
    """A value that names files on this machine. A task that takes one runs here."""


def report_progress(done: int, total: int) -> None:
    """A long task may call this as it goes, and is then shown under its label."""
    if (tell := listener.get()) is not None:
        tell(done, total)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:32]


def upstream(tasks: Iterable[Task[Any]], known: Container[str] = ()) -> dict[str, Task[Any]]:
    """The tasks and all that they need, by key, each after its inputs, less the `known`."""
    found: dict[str, Task[Any]] = {}

    def visit(task: Task[Any]) -> None:
        if task.key not in found and task.key not in known:
            for needed in task.inputs:
                visit(needed)
            found[task.key] = task

    for task in tasks:
        visit(task)
    return found


def _tasks_in(argument: object) -> Iterator[Task[Any]]:
    if isinstance(argument, Task):
        yield argument
    elif isinstance(argument, list):
        for item in argument:
            yield from _tasks_in(item)


def _describe(argument: object) -> str:
    if isinstance(argument, Task):
        return argument.key
    if isinstance(argument, list):
        return f"[{','.join(map(_describe, argument))}]"
    return repr(argument)


@cache
def source_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return digest(*(file.read_text("utf-8") for file in files))
