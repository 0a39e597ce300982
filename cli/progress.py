"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from .terminal import plain

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    if sys.stderr.isatty():
        with _bars() as update:
            yield update
        return
    last_line = time.monotonic()

    def log(name: str, done: int, total: int) -> None:
        nonlocal last_line
        if done == total or time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            click.echo(f"{plain(name)}: {done} of {total}", err=True)
            last_line = time.monotonic()

    yield log


@contextmanager
def _bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        ids: dict[str, progress.TaskID] = {}

        def update(name: str, done: int, total: int) -> None:
            if name not in ids:
                ids[name] = bars.add_task(plain(name), total=total)
            bars.update(ids[name], completed=done, total=total)
            if done == total:
                bars.remove_task(ids.pop(name))

        yield update
