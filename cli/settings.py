"""blindner settings: what can be named on the command line."""

from __future__ import annotations

import click


@click.command("settings", short_help="List the systems, feature groups and settings.")
def command() -> None:
    """List the systems, feature groups, attributes and settings, as Markdown."""
    from blindner.report.reference import reference_text

    click.echo(reference_text())
