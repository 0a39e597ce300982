"""The `blindner` command: finds its subcommands, and turns errors into one message."""

from __future__ import annotations

import importlib
import signal
import sys
import threading
import warnings
from typing import Any

import click

from blindner import __version__
from blindner.errors import BlindnerError, BlindnerWarning

from .terminal import plain, show_warning

COMMANDS = (
    "lodo",
    "matrix",
    "curve",
    "ablate",
    "multidomain",
    "report",
    "compare",
    "train",
    "tag",
    "inspect",
    "score",
    "check",
    "convert",
    "corpora",
    "settings",
)


class Commands(click.Group):
    """Each subcommand is the `command` of the module with its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f".{cmd_name}", __package__).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            # A batch system stops a job with SIGTERM. Exiting tidies up as Ctrl-C does.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        with warnings.catch_warnings():
            warnings.simplefilter("always", BlindnerWarning)
            warnings.showwarning = show_warning
            try:
                return super().invoke(ctx)
            except BlindnerError as error:
                raise click.ClickException(plain(str(error))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="blindner")
def main() -> None:
    """Named entity recognition on domains that the model has never seen."""
