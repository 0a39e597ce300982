"""blindner train: one system, fitted on a whole corpus."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import blindner
from blindner.files import check_writable

from .fitting import fitting_options
from .progress import show_progress
from .terminal import plain


@click.command("train", short_help="Fit one system on a whole corpus, and save it.")
@click.argument("corpus")
@click.option("--system", default="crf", metavar="NAME", help="The system; crf by default.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The file to write."
)
@fitting_options
def command(output: Path, **arguments: Any) -> None:
    """Tune a system as lodo does, fit it on every document of CORPUS, and save it.

    A neural system keeps the dev split out, to choose its epoch.
    """
    check_writable(output, inputs=[arguments["corpus"]])
    with show_progress() as progress:
        model = blindner.train(**arguments, progress=progress)
    model.save(output)
    click.echo(plain(f"Saved {output}, which tags {', '.join(model.types)}."), err=True)
