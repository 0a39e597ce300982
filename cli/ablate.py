"""blindner ablate: what each feature group is worth."""

from __future__ import annotations

from typing import Any

import click

import blindner

from .fitting import run_options, score_on_option
from .progress import show_progress
from .terminal import print_report


@click.command("ablate", short_help="Measure what each feature group adds on unseen domains.")
@click.argument("corpus", required=False)
@click.option("--system", metavar="NAME", help="The system to vary; crf by default.")
@click.option("--drop", metavar="A,B", help="Groups to drop in turn; without --add, all.")
@click.option("--add", metavar="A,B", help="Groups to add in turn.")
@score_on_option
@run_options
def command(**arguments: Any) -> None:
    """Leave each domain of CORPUS out, for a system with one feature group less or more.

    Each change in F1 comes with a paired 95% interval. The NER-LDA product counts as the group
    ner-lda.
    """
    with show_progress() as progress:
        report = blindner.ablate(**arguments, progress=progress)
    print_report(report)
