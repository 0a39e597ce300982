"""blindner multidomain: the second paper's three set-ups."""

from __future__ import annotations

from typing import Any

import click

import blindner

from .fitting import baseline_option, experiment_options
from .progress import show_progress
from .terminal import print_report


@click.command("multidomain", short_help="Train on all domains; tag known, unknown and new ones.")
@click.argument("corpus", required=False)
@click.option("--systems", metavar="A,B", help="By default the eight neural ones, pool first.")
@baseline_option
@click.option("--domains", metavar="X,Y", help="The domains of CORPUS to use; all by default.")
@click.option("--zero-shot", metavar="CORPUS", help="New domains; by default the test-only ones.")
@experiment_options
def command(**arguments: Any) -> None:
    """Train each system once on the train and dev splits of CORPUS, and score it in three set-ups.

    Those are the test splits with each text's domain known, the same with it unknown, and domains
    that training never saw. `blindner settings` lists the systems and settings.
    """
    with show_progress() as progress:
        report = blindner.multidomain(**arguments, progress=progress)
    print_report(report)
