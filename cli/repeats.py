"""A flag that takes one value, given twice. Click would keep the last without a word."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import click

from blindner.errors import warn

# A script may repeat a flag to override its own default, so that is only warned of. A repeat of
# one of these is meant as "both", and going on would leave some of the user's text out.
_NEVER_AN_OVERRIDE = ("--text-column",)


def check_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    for option, values in _values_of_single_flags(command, arguments):
        if len(set(values)) == 1:
            continue
        flag = max(option.opts, key=len)
        problem = f"{flag} takes one value, and was given {' and '.join(map(repr, values))}."
        if flag in _NEVER_AN_OVERRIDE:
            raise click.UsageError(f"{problem} Run the command once for each.")
        is_list = "," in (option.metavar or "")
        hint = f" For all of them, write {flag} {','.join(values)}." if is_list else ""
        warn(f"{problem} Only the last is used.{hint}")


def _values_of_single_flags(
    command: click.Command, arguments: Sequence[str]
) -> list[tuple[click.Option, list[str]]]:
    """Click's own parser reads the arguments, with each such flag allowed to repeat."""
    parameters = [copy.copy(parameter) for parameter in command.params]
    options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    singles = [flag for flag in options if not (flag.multiple or flag.is_flag or flag.count)]
    for option in singles:
        option.multiple = True
    lenient = click.Command(command.name, params=parameters)
    context = click.Context(lenient, resilient_parsing=True)
    given = lenient.make_parser(context).parse_args(list(arguments))[0]
    return [(option, given[option.name]) for option in singles if option.name in given]
