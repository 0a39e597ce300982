"""Writing to the terminal."""

from __future__ import annotations

import sys

import click

from blindner.report.layout import printable


def plain(message: str) -> str:
    return "\n".join(printable(line) for line in message.split("\n"))


def show_warning(message: Warning | str, *_origin: object, **_named: object) -> None:
    click.echo(f"Warning: {plain(str(message))}", file=sys.stderr)
