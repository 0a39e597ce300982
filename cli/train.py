"""blindner train: one system, fitted on a whole corpus."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import blindner

from .fitting import fitting_options
from .progress import show_progress
from .terminal import output_option, plain


@click.command("train", short_help="Fit one system on a whole corpus, and save it.")
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@click.option("--system", metavar="NAME", help="By default the experiment file's, or crf.")
@output_option("The file to write.", metavar="MODEL", required=True)
@fitting_options
def command(corpora: tuple[str, ...], output: Path, **arguments: Any) -> None:
    """Tune a system as lodo does, fit it on every document of each CORPUS, and save it.

    A neural system keeps the dev split out, to choose its epoch.
    """
    corpus = corpora[0] if len(corpora) == 1 else list(corpora)
    with show_progress() as progress:
        model = blindner.train(corpus, **arguments, progress=progress)
    model.save(output)
    click.echo(plain(f"Saved {output}, which tags {', '.join(model.types)}."), err=True)
