"""blindner curve: how many documents must be labelled?"""

from __future__ import annotations

from typing import Any

import click

import blindner

from .fitting import baseline_option, run_options
from .progress import show_progress
from .terminal import print_report


@click.command("curve", short_help="F1 as target documents are labelled, or the sources shrink.")
@click.argument("corpus", required=False)
@click.option("--systems", metavar="A,B", help="By default crf.")
@baseline_option
@click.option("--shots", metavar="0,10,50", help="Labelled documents of the target; not blind.")
@click.option("--fractions", metavar="0.1,0.5,1", help="Shares of the sources, in place of shots.")
@run_options
def command(**arguments: Any) -> None:
    """Score each target's test split as documents from its train split join the sources.

    0 shots is `blindner lodo --score-on test`. A larger sample holds all of a smaller one. With
    --out, `blindner report RUN -o curve.pdf` draws the curves.
    """
    with show_progress() as progress:
        report = blindner.curve(**arguments, progress=progress)
    print_report(report)
