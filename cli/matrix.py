"""blindner matrix: every source against every target."""

from __future__ import annotations

from typing import Any

import click

import blindner

from .fitting import baseline_option, run_options, score_on_option
from .progress import show_progress
from .terminal import print_report


@click.command("matrix", short_help="Train on each domain alone, and tag each of the others.")
@click.argument("corpus", required=False)
@click.option("--systems", metavar="A,B", help="By default crf.")
@baseline_option
@score_on_option
@run_options
def command(**arguments: Any) -> None:
    """Score every source domain of CORPUS against every target.

    A cell is what `blindner lodo --sources` gives with that one source. With --out,
    `blindner report RUN -o matrix.pdf` draws the heat map.
    """
    with show_progress() as progress:
        report = blindner.matrix(**arguments, progress=progress)
    print_report(report)
