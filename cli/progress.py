"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

from __future__ import annotations

import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import click

from .terminal import plain

_SECONDS_BETWEEN_LINES = 30
# A pace measured over less is mostly start-up.
_SECONDS_TO_ESTIMATE = 5
# An older pace misleads: work may open with a stretch that is already in a cache.
_SECONDS_REMEMBERED = 60
# However slow the steps are, enough are kept to tell whether they are alike.
_MOVES_REMEMBERED = 5


class TimeLeft:
    """For each piece of work, at its recent pace. Nothing is said while that is uneven."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._moves: dict[str, deque[tuple[float, int]]] = defaultdict(deque)

    def __call__(self, name: str, done: int, total: int) -> str:
        if done in (0, total):
            self._moves.pop(name, None)
            return ""
        now, moves = self._clock(), self._moves[name]
        # Moves within a second count as one, so that quick work leaves few to look through.
        if len(moves) > 1 and now - moves[-2][0] < 1:
            moves.pop()
        moves.append((now, done))
        while len(moves) > _MOVES_REMEMBERED and now - moves[1][0] >= _SECONDS_REMEMBERED:
            moves.popleft()
        since, done_then = moves[0]
        if done <= done_then or now - since < _SECONDS_TO_ESTIMATE:
            return ""
        # A pace that is mostly one long step, or a wait, says little of the steps to come.
        longest = max(end - start for (start, _), (end, _) in pairwise(moves))
        if longest > (now - since) / 2:
            return ""
        minutes = (now - since) / (done - done_then) * (total - done) / 60
        if minutes < 1:
            return "under a minute left"
        return (
            f"about {minutes:.0f} min left" if minutes < 90 else f"about {minutes / 60:.1f} h left"
        )


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    if sys.stderr.isatty():
        with _bars() as update:
            yield update
        return
    last_line, time_left = time.monotonic(), TimeLeft()

    def log(name: str, done: int, total: int) -> None:
        nonlocal last_line
        left = time_left(name, done, total)
        if done == total or time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            line = f"{plain(name)}: {done:,} of {total:,}"
            click.echo(f"{line}, {left}" if left else line, err=True)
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
        progress.TextColumn("{task.fields[left]}"),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        ids: dict[str, progress.TaskID] = {}
        time_left = TimeLeft()

        def update(name: str, done: int, total: int) -> None:
            if name not in ids:
                ids[name] = bars.add_task(plain(name), total=total, left="")
            bars.update(ids[name], completed=done, total=total, left=time_left(name, done, total))
            if done == total:
                bars.remove_task(ids.pop(name))

        yield update
