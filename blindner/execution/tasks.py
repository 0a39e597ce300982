"""Pure, keyed units of work. Two tasks with one key have one result, so it is computed once."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, Generic, Literal, TypeVar

from .keys import digest, exact_text, source_digest

#: A fit learns from its inputs, so a run records what it saw. A step is any other work.
Role = Literal["given", "step", "fit", "tune", "predict"]
Result = TypeVar("Result", covariant=True)
OnStep = Callable[[int, int], None]
#: Who hears of the running task's progress.
listener: ContextVar[OnStep | None] = ContextVar("listener", default=None)


class Task(Generic[Result]):
    """function(*arguments), where an argument may be a task or a list that holds tasks.

    The key covers the function, the arguments and the source of this package. A task with a
    `label` shows as progress, and those with one label and a `size`, such as their tokens, share
    one bar. One with `saved_as`, the type of its result, takes long enough to be saved for a run
    that resumes. A `threaded` one is also passed `threads`.
    """

    def __init__(
        self,
        function: Callable[..., Result],
        *arguments: object,
        role: Role = "step",
        label: str = "",
        size: int = 0,
        saved_as: type | None = None,
        threaded: bool = False,
    ) -> None:
        self.function, self.arguments = function, arguments
        self.role, self.label, self.size = role, label, size
        self.saved_as, self.threaded = saved_as, threaded
        self.inputs: tuple[Task[Any], ...] = tuple(_tasks_in(list(arguments)))
        self.key = digest(source_digest(), _describe([function, *arguments]))


class Given(Task[Result]):
    """A value from outside. Its `fingerprint` must change whenever its content does."""

    def __init__(self, value: Result, fingerprint: str, label: str = "") -> None:
        self.value, self.inputs = value, ()
        self.role, self.label, self.size, self.saved_as = "given", label, 0, None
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
    return exact_text(argument)
