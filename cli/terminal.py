"""Writing to the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blindner.protection import will_write
from blindner.report.formats import FORMATS
from blindner.report.layout import printable

from .wording import with_flags

if TYPE_CHECKING:
    from blindner import Report

Command = Callable[..., Any]


def plain(message: str) -> str:
    return "\n".join(printable(line) for line in with_flags(message).split("\n"))


def show_warning(message: Warning | str, *_origin: object, **_named: object) -> None:
    click.echo(f"Warning: {plain(str(message))}", file=sys.stderr)


def print_report(report: Report) -> None:
    """Print a fresh run's tables, and fail if they have holes."""
    click.echo(str(report))
    if count := len(report.failures):
        raise click.ClickException(
            f"{count:,} of the results failed; the notes under the tables say why. "
            "With --out, the same command keeps the others and tries these again."
        )


def output_option(
    help: str, *, metavar: str = "FILE", required: bool = False
) -> Callable[[Command], Command]:
    """-o, which is checked at once and kept apart from every input.

    Unless it is required, the command gets None for standard output, which is also called `-`.
    """

    def announced(_ctx: click.Context, _flag: click.Parameter, name: str | None) -> Path | None:
        if name is None or (name == "-" and not required):
            return None
        # As typed, since Path drops the slash that marks a folder.
        will_write(name)
        return Path(name).absolute() if Path(name) == Path("-") else Path(name)

    return click.option(
        "-o", "--output", required=required, metavar=metavar, callback=announced, help=help
    )


def output_options(command: Command) -> Command:
    """Where a report goes, and in which format."""
    output = output_option("Write to a file.")
    format = click.option(
        "--format", type=click.Choice(FORMATS), help="By default, text or what FILE's ending says."
    )
    return format(output(command))


def write_report(report: Report, format: str, output: Path | None) -> None:
    if output is not None:
        report.save(output, format)
    else:
        text = report.render(format)
        # Only text is for the terminal. The other formats are UTF-8 whatever the locale.
        click.echo(text if format == "text" else text.encode())
