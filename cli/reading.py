"""The flags of every command that reads labelled files."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from blindner.data.schemes import REPAIRS, SCHEMES
from blindner.io.options import FORMATS, TYPE_PRESETS, ReadOptions

Command = Callable[..., Any]


def _column(_ctx: click.Context, _flag: click.Parameter, value: str | None) -> int | str | None:
    return int(value) if value and value.removeprefix("-").isdecimal() else value


def _names(_ctx: click.Context, _flag: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in given for name in value.split(",") if name.strip())


def _renames(ctx: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in _names(ctx, flag, given):
        old, _, new = (side.strip() for side in pair.partition("="))
        if not old or not new:
            raise click.BadParameter(f"{pair!r} is not OLD=NEW, as in GPE=LOC.")
        if renames.setdefault(old, new) != new:
            raise click.BadParameter(f"{old} is given two new names.")
    return renames


_COLUMN: dict[str, Any] = {"metavar": "COLUMN", "callback": _column}
_LIST: dict[str, Any] = {"metavar": "A,B", "multiple": True, "callback": _names}
_FLAGS: dict[str, dict[str, Any]] = {
    "format": {"type": click.Choice(FORMATS), "help": "The input's format, if not detected."},
    "encoding": {"metavar": "NAME", "help": "The input's encoding, if not detected."},
    "token_column": {**_COLUMN, "help": "The tokens: a number from 1 (-1 is last) or a name."},
    "tag_column": {**_COLUMN, "help": "The entity tags: a column, or a key in MISC or JSON."},
    "pos_column": {**_COLUMN, "help": "The parts of speech."},
    "cluster_column": {**_COLUMN, "help": "The word clusters."},
    "scheme": {"metavar": "NAME", "help": f"The tag scheme: {', '.join(SCHEMES)}."},
    "repair": {
        "type": click.Choice(REPAIRS),
        "help": "Ill-formed tags are entities (conlleval, the default) or are not (strict).",
    },
    "tag_names": {**_LIST, "help": "The names of numbered tags, in order from 0."},
    "sentences_per_document": {
        "type": click.IntRange(min=1),
        "metavar": "N",
        "help": "A document's length where a file marks none; 10 by default.",
    },
    "file_is_document": {"is_flag": True, "help": "Each file that marks no documents is one."},
    "max_bad_tags": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "Read up to N mistyped tags as O, naming each; none by default.",
    },
    "keep_types": {**_LIST, "help": "Keep only these entity types."},
    "drop_types": {**_LIST, "help": "Drop these entity types."},
    "rename_types": {
        **_LIST,
        "metavar": "OLD=NEW,...",
        "callback": _renames,
        "help": "Rename types.",
    },
    "type_preset": {
        "type": click.Choice(list(TYPE_PRESETS)),
        "help": "Map the usual type names to PER, ORG and LOC, and drop the rest.",
    },
    "tokenizer": {
        "metavar": "NAME",
        "help": "How to cut text: words (the default), words-keep-hyphens or whitespace.",
    },
    "nested": {
        "type": click.Choice(["longest", "shortest", "error"]),
        "help": "Which of overlapping character spans to keep; the longest by default.",
    },
    "ace_mentions": {**_LIST, "help": "ACE's mention types to keep; NAM,NOM,PRO by default."},
    "keep_unannotated": {"is_flag": True, "help": "Keep OntoNotes files that have no entities."},
}


def read_options_without(*fields: str) -> Callable[[Command], Command]:
    return functools.partial(read_options, without=fields)


def read_options(command: Command, without: tuple[str, ...] = ()) -> Command:
    """Adds the reading flags, and passes them to `command` as one `options: ReadOptions`."""
    names = [name for name in _FLAGS if name not in without]

    @functools.wraps(command)
    def with_options(*arguments: Any, **named: Any) -> Any:
        given = {name: named.pop(f"read_{name}") for name in names}
        given = {name: value for name, value in given.items() if value or value == 0}
        return command(*arguments, options=ReadOptions(**given), **named)

    decorated: Command = with_options
    for name in reversed(names):
        # Several commands have a --format of their own, for their output.
        flag = "--input-format" if name == "format" else f"--{name.replace('_', '-')}"
        decorated = click.option(flag, f"read_{name}", **_FLAGS[name])(decorated)
    return decorated
