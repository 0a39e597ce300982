"""blindner lodo: the blind-transfer experiment."""

from __future__ import annotations

from typing import Any

import click

import blindner

from .fitting import baseline_option, run_options, score_on_option
from .progress import show_progress
from .terminal import print_report


@click.command("lodo", short_help="Leave each domain out in turn, and compare systems on it.")
@click.argument("corpus", required=False)
@click.option("--systems", metavar="A,B", help="By default crf, crf-lda, crf-lda-ext and joint.")
@baseline_option
@click.option("--in-domain", is_flag=True, help="Add a reference that may train on the target.")
@click.option("--recase", is_flag=True, help="Also score each target in lower case and capitals.")
@score_on_option
@run_options
def command(**arguments: Any) -> None:
    """For each domain of CORPUS, tune and train on the others, then tag it.

    CORPUS is a file, a folder, a manifest or a name from `blindner corpora`; by default sample.
    `blindner settings` lists the systems, feature groups and settings.
    """
    with show_progress() as progress:
        report = blindner.lodo(**arguments, progress=progress)
    print_report(report)
