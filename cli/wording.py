"""The library's messages name Python's parameters. Here they become flags."""

from __future__ import annotations

import re
from functools import cache

import click

# As in `encoding=`, `nested="longest"`, `overwrite=True` or `settings={"crf.c2": "0.3"}`.
_PARAMETER = re.compile(r"`([a-z_]+)=([^`\n]*)`")
_IRREGULAR = {"format": "input-format", "plugins": "plugin", "settings": "set"}


def with_flags(message: str) -> str:
    """Only real flags are worded, so that a user's own text in a message stays as it is."""

    def worded(match: re.Match[str]) -> str:
        name, value = match.groups()
        flag = "--" + _IRREGULAR.get(name, name.replace("_", "-"))
        if flag not in known_flags():
            return match[0]
        if value in ("", "True"):
            return flag
        typed = re.sub(r'["{}\[\] ]', "", value.replace('": ', "="))
        return f"{flag} {typed}"

    return _PARAMETER.sub(worded, message)


@cache
def known_flags() -> set[str]:
    from .main import COMMANDS, main

    commands = filter(None, (main.get_command(click.Context(main), name) for name in COMMANDS))
    return {flag for command in commands for option in command.params for flag in option.opts}
