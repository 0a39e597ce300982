"""blindner report: a stored run, drawn again."""

from __future__ import annotations

from pathlib import Path

import click

import blindner

from .terminal import check_output, output_options, write_report


@click.command("report", short_help="Redraw a run as text, Markdown, LaTeX, CSV, JSON or HTML.")
@click.argument("run", type=click.Path(path_type=Path))
@output_options
def command(run: Path, format: str | None, output: Path | None) -> None:
    """Draw the results in RUN, the --out folder of lodo, ablate or multidomain.

    Nothing is trained, and the corpus is not needed. The HTML page also shows why each domain is
    hard, where the errors fall, which sentences changed, and what each fitted part saw.
    """
    format = check_output(format, output, [*run.glob("*.json"), *run.rglob("*.conll")])
    write_report(blindner.load_report(run), format, output)
