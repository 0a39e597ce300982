"""blindner inspect: what a saved model holds."""

from __future__ import annotations

from pathlib import Path

import click


@click.command("inspect", short_help="Show a model's settings, top features and topics.")
@click.argument("model", type=Path)
@click.option("--top", type=click.IntRange(min=1), default=10, help="Features and words to show.")
def command(model: Path, top: int) -> None:
    """Show how MODEL was made, its top features per label, and its topics."""
    from blindner.report.model import model_text
    from blindner.systems.model import inspect_model

    click.echo(model_text(*inspect_model(model, top)))
