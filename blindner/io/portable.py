"""Windows keeps names such as aux and con for devices, whatever their case or ending."""

from __future__ import annotations

import re

_DEVICE = r"(?i)^((?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³])_*)"
_REST = r"(?= *(?:\.|$))"


def portable(name: str) -> str:
    """`aux` becomes `aux_`, and `aux_` becomes `aux__`, so that `original` can undo it."""
    return re.sub(_DEVICE + _REST, r"\1_", name)


def original(name: str) -> str:
    return re.sub(f"{_DEVICE}_{_REST}", r"\1", name)
