"""blindner report: stored runs, drawn again."""

from __future__ import annotations

from pathlib import Path

import click

import blindner
from blindner.files import atomic_write
from blindner.report.formats import FIGURE_FORMATS, report_format
from blindner.report.layout import text_table

from .terminal import output_options


@click.command("report", short_help="Redraw runs as tables, figures, a page or a paragraph.")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@output_options
@click.option("--list", "listing", is_flag=True, help="List the names of the tables and figures.")
@click.option("--table", metavar="NAME", help="One table alone, by default as LaTeX.")
@click.option("--label", metavar="TEXT", help="Its label in LaTeX; tab:CORPUS-NAME by default.")
@click.option(
    "--show",
    metavar="A,B",
    help="What a table of F1 has of test, wins and reduction. With --table, none by default.",
)
@click.option("--figure", metavar="NAME", help="The figure for -o FILE.pdf, .svg or .png.")
@click.option("--methods", is_flag=True, help="A paragraph on how the run was made, with BibTeX.")
def command(
    runs: tuple[Path, ...],
    format: str | None,
    output: Path | None,
    listing: bool,
    methods: bool,
    **choices: str | None,
) -> None:
    """Draw the results in RUN, the --out folder of an experiment. Several runs are joined.

    Nothing is trained, and the corpus is not needed. -o FILE.pdf, .svg or .png draws the run's
    figure: a forest plot, a heat map or a curve. The HTML page also shows why each domain is
    hard, where the errors fall, which sentences changed, and what each fitted part saw.
    """
    given = [f"--{name}" for name, value in choices.items() if value is not None]
    alone = [flag for flag, is_set in (("--list", listing), ("--methods", methods)) if is_set]
    if alone and len(clashing := [*alone, *given]) > 1:
        raise click.UsageError(f"Give either {clashing[0]} or {clashing[1]}.")
    format = report_format(format, output, default="latex" if choices["table"] else "text")
    report = blindner.load_report(runs)
    figure = choices.pop("figure")
    if listing:
        text = _listed(report)
    elif methods:
        text = report.methods(format)
    elif output is not None:
        report.save(output, format, figure=figure, **choices)
        return
    elif figure is not None:
        raise click.UsageError(f"--figure needs -o FILE.{', .'.join(FIGURE_FORMATS)}.")
    else:
        text = report.render(format, **choices)
    if output is None:
        # Only text is for the terminal. The other formats are UTF-8 whatever the locale.
        click.echo(text if format == "text" else text.encode())
    else:
        with atomic_write(output) as stream:
            stream.write(text.encode() + b"\n")


def _listed(report: blindner.Report) -> str:
    kinds = {"--table": report.tables, "--figure": report.figures}
    return "\n\n".join(
        text_table([flag, "Title"], list(titles.items()), left=(0, 1))
        for flag, titles in kinds.items()
        if titles
    )
