"""The flags of every command that trains."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from blindner.errors import warn

from .reading import read_options

Command = Callable[..., Any]


def _assignments(
    _ctx: click.Context, _flag: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in given:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise click.BadParameter(
                f"{item!r} is not KEY=VALUE. `blindner settings` lists the keys."
            )
        adds_up = name in values and value.startswith(("+", "-")) and values[name][:1] in "+-"
        if values.get(name, value) != value and not adds_up:
            warn(f"{name} is given twice. Only {value} is used.")
        values[name] = f"{values[name]},{value}" if adds_up else value
    return values


PAIRS: dict[str, Any] = {"multiple": True, "callback": _assignments}

plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE",
    help="A Python file of features or taggers.",
)

device_option = click.option(
    "--device",
    default="auto",
    metavar="NAME",
    help="Where networks run: cpu or cuda. By default only a frozen encoder takes a GPU.",
)

_SHARED = (
    click.option("--external", metavar="TEXT", help="Unlabelled text: a file, folder or archive."),
    click.option(
        "--vectors",
        multiple=True,
        callback=lambda _ctx, _flag, given: given or None,
        metavar="SOURCE",
        help="A file, a spaCy pipeline, or hf:NAME. Neural systems also take several, or none.",
    ),
    click.option("--encoder", metavar="hf:NAME", help="The frozen encoder of contextual."),
    click.option("--config", metavar="FILE", help="An experiment file, in TOML."),
    plugin_option,
    click.option("--set", "settings", **PAIRS, metavar="KEY=VALUE", help="Fix a setting."),
    click.option("--grid", **PAIRS, metavar="KEY=A,B", help="Tune a setting on source data."),
    click.option("--seed", type=int, default=0, help="One seed gives one result; 0 by default."),
    device_option,
    click.option("--jobs", type=click.IntRange(min=1), help="Cores to use; all by default."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
    read_options,
)

baseline_option = click.option(
    "--baseline", metavar="NAME", help="What to compare with; the first by default."
)

score_on_option = click.option(
    "--score-on",
    type=click.Choice(["all", "test"]),
    default="all",
    help="Score all of a target (the default), or its test split.",
)

_OF_TRANSFER = (
    click.option("--targets", metavar="X,Y", help="The domains to leave out; all by default."),
    click.option(
        "--sources", metavar="X,Y", help="The domains to train on; all others by default."
    ),
    click.option(
        "--target-text", is_flag=True, help="Allow the target's unlabelled text; not blind."
    ),
)

_OF_RUNS = (
    click.option("--out", metavar="RUN", help="A folder for the results, or a run to add to."),
    click.option(
        "--overwrite", is_flag=True, help="Replace all that RUN holds, and add to nothing."
    ),
    click.option(
        "--seeds", type=click.IntRange(min=1), default=1, help="Repeat with this many seeds."
    ),
)


def fitting_options(command: Command) -> Command:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def run_options(command: Command) -> Command:
    """Those of a run that leaves domains out."""
    command = experiment_options(command)
    for option in reversed(_OF_TRANSFER):
        command = option(command)
    return command


def experiment_options(command: Command) -> Command:
    command = fitting_options(command)
    for option in reversed(_OF_RUNS):
        command = option(command)
    return command
