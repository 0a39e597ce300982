"""blindner compare: lodo's tests and reports, for any tool's output."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import blindner
from blindner.report.formats import report_format

from .fitting import PAIRS
from .reading import read_options
from .terminal import output_options, write_report


@click.command("compare", short_help="Test whether one tool's predictions beat another's.")
@click.argument("gold")
@click.argument("predictions", metavar="BASELINE OTHER...", nargs=-1)
@click.option("--targets", metavar="X,Y", help="The domains to compare on; all by default.")
@click.option("--names", metavar="A,B", help="Of BASELINE and each OTHER; by default their files'.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@output_options
@click.option("--set", "settings", **PAIRS, metavar="KEY=VALUE", help="A significance.* setting.")
@click.option("--seed", type=int, default=0, help="The seed of the resampling; 0 by default.")
@read_options
def command(
    gold: str,
    predictions: tuple[str, ...],
    as_json: bool,
    format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Score BASELINE and each OTHER against GOLD, and test each OTHER's difference in F1.

    All are files, or folders of domains, with the same tokens; GOLD may be a corpus's name. A run
    folder stands for all its systems, and its predictions/SYSTEM for one, with every seed. As
    GOLD, a run brings the gold too: `compare RUN OTHER` sets another tool's output beside it.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"Give either --json or --format {format}.")
    format = report_format("json" if as_json else format, output)
    write_report(blindner.compare(gold, *predictions, **arguments), format, output)
