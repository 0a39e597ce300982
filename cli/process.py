"""The process around a command: its standard streams, its signals, and its last words."""

from __future__ import annotations

import errno
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import click

from blindner.errors import BlindnerError

from .memory import OUT_OF_MEMORY, is_out_of_memory
from .terminal import plain

# A batch system stops a job with the first, and closing the terminal sends the second.
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stopped(BaseException):
    """Unlike SystemExit, this cannot be taken for a plug-in's own `sys.exit()`."""


def prepare_streams() -> None:
    """Give a closed stream a stand-in that fails when used, and let any name be printed."""
    # They take the lowest free descriptors, 0 to 2, which would otherwise go to the next files.
    if sys.stdin is None:
        os.open(os.devnull, os.O_WRONLY)
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def tidy_stops() -> Iterator[None]:
    """A signal to stop unwinds the command as Ctrl-C does, so that it removes what it began."""
    is_main = threading.current_thread() is threading.main_thread()
    # One that nohup has set to be ignored stays so.
    stops = [stop for stop in _STOPS if is_main and signal.getsignal(stop) == signal.SIG_DFL]
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        # A closing terminal sends several, and the later ones must not interrupt the tidying.
        if not received:
            received.append(number)
            raise _Stopped

    for number in stops:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in stops:
            signal.signal(number, signal.SIG_DFL)
        if received:
            _abandon_unwritable_output()
            sys.exit(128 + received[0])


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """What the user or the machine caused gets one message. A fault of ours keeps its traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BlindnerError):
            _fail(str(error))
        if is_out_of_memory(error):
            # The frames still hold what filled the memory.
            traceback.clear_frames(error.__traceback__)
            _fail(OUT_OF_MEMORY)
        # Click ends quietly on a closed pipe.
        if isinstance(error, OSError) and error.errno not in (None, errno.EPIPE):
            _fail(f"{_what_failed(error)}: {error.strerror}.")
        raise


def _what_failed(error: OSError) -> str:
    if error.filename is not None:
        return f"Cannot use {error.filename}"
    # Whatever writes a file words its own failures.
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF):
        return "Cannot write to standard output"
    return "The system refused"


def _fail(message: str) -> NoReturn:
    _abandon_unwritable_output()
    raise click.ClickException(plain(message))


def _abandon_unwritable_output() -> None:
    """Or Python would try again as it exits, and print an exception."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
