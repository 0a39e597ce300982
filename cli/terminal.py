"""Writing to the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blindner.files import check_writable
from blindner.report.formats import FORMATS, report_format
from blindner.report.layout import printable

from .wording import with_flags

if TYPE_CHECKING:
    from blindner import Report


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


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    output = click.option(
        "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Write to a file."
    )
    format = click.option(
        "--format", type=click.Choice(FORMATS), help="By default, text or what FILE's ending says."
    )
    return format(output(command))


def check_output(format: str | None, output: Path | None, inputs: Iterable[Path]) -> str:
    """The format to write, once it is known that `output` can take it."""
    if output is not None and str(output) != "-":
        check_writable(output, inputs)
    return report_format(format, output)


def write_report(report: Report, format: str, output: Path | None) -> None:
    if output is not None and str(output) != "-":
        report.save(output, format)
    else:
        text = report.render(format)
        # Only text is for the terminal. The other formats are UTF-8 whatever the locale.
        click.echo(text if format == "text" else text.encode())
