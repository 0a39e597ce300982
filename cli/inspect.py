"""blindner inspect: what a saved model holds."""

from __future__ import annotations

from pathlib import Path

import click


@click.command("inspect", short_help="Show a model's settings, and what it has learnt.")
@click.argument("model", type=Path)
@click.option("--top", type=click.IntRange(min=1), default=10, help="Features and words to show.")
def command(model: Path, top: int) -> None:
    """Show how MODEL was made, and its top features and topics or its networks' training."""
    from blindner.report.model import model_text
    from blindner.systems.model import inspect_model

    click.echo(model_text(*inspect_model(model, top)))
