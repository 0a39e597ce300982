"""blindner compare: lodo's tests and reports, for any tool's output."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import blindner

from .fitting import PAIRS
from .reading import read_options
from .terminal import check_output, output_options, write_report


@click.command("compare", short_help="Test whether one tool's predictions beat another's.")
@click.argument("gold")
@click.argument("baseline")
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@click.option("--names", metavar="A,B", help="Of BASELINE and each OTHER; by default their files'.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@output_options
@click.option("--set", "settings", **PAIRS, metavar="KEY=VALUE", help="A significance.* setting.")
@click.option("--seed", type=int, default=0, help="The seed of the resampling; 0 by default.")
@read_options
def command(
    gold: str,
    baseline: str,
    others: tuple[str, ...],
    as_json: bool,
    format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Score BASELINE and each OTHER against GOLD, and test each OTHER's difference in F1.

    All are files, or folders of domains, with the same tokens; GOLD may be a corpus's name. A
    run's predictions/SYSTEM folder will do, so another tool's output can stand beside it.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"Give either --json or --format {format}.")
    paths = [Path(name) for name in (gold, baseline, *others)]
    inputs = [file for path in paths for file in (path, *path.rglob("*"))]
    format = check_output("json" if as_json else format, output, inputs)
    write_report(blindner.compare(gold, baseline, *others, **arguments), format, output)
