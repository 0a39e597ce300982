"""The `blindner` command: finds its subcommands, and runs each under the same safeguards."""

from __future__ import annotations

import importlib
import warnings
from typing import Any

import click

from blindner import __version__
from blindner.errors import BlindnerWarning
from blindner.protection import protecting_inputs, will_print

from .process import errors_as_messages, prepare_streams, tidy_stops
from .repeats import check_repeats
from .terminal import show_warning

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
    "blindness",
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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            check_repeats(command, arguments)
        return name, command, arguments

    def main(self, *arguments: Any, **named: Any) -> Any:
        prepare_streams()
        return super().main(*arguments, **named)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # --help and --version print here, before any command is invoked.
        with errors_as_messages():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with tidy_stops(), errors_as_messages(), protecting_inputs(), warnings.catch_warnings():
            warnings.simplefilter("always", BlindnerWarning)
            warnings.showwarning = show_warning
            will_print()
            return super().invoke(ctx)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="blindner")
def main() -> None:
    """Named entity recognition on domains that the model has never seen."""
