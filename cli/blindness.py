"""blindner blindness: try a user's class for leaks."""

from __future__ import annotations

from typing import Any

import click

import blindner

from .fitting import PAIRS, device_option
from .reading import read_options
from .terminal import plain


@click.command("blindness", short_help="Check that your own tagger or fitted feature is blind.")
@click.argument("source", metavar="FILE")
@click.argument("corpus", default="sample")
@click.option("--name", metavar="CLASS", help="The class to check, if FILE has several.")
@click.option("--target", metavar="DOMAIN", help="The domain to leave out; the first by default.")
@click.option("--set", "settings", **PAIRS, metavar="KEY=VALUE", help="As in Mine.epochs=1.")
@click.option("--seed", type=int, default=0, help="The seed of every fit; 0 by default.")
@device_option
@read_options
def command(**arguments: Any) -> None:
    """Fit the class in FILE six times, and look for any way in which the target reaches it.

    CORPUS is the sample by default. The exit status is 1 if a leak is found.
    """
    check = blindner.check_blindness(**arguments)
    click.echo("\n".join(map(plain, str(check).split("\n"))))
    if not check.passed:
        raise click.exceptions.Exit(1)
