"""The names of the formats. This imports nothing heavy, since the commands' help needs them."""

from __future__ import annotations

import os
from pathlib import Path

from ..errors import BlindnerError, unknown_name

FORMATS = ("text", "markdown", "latex", "csv", "json", "html")

_SUFFIXES = dict(zip((".txt", ".md", ".tex", ".csv", ".json", ".html"), FORMATS, strict=True))
_SUFFIXES |= {".markdown": "markdown", ".htm": "html", "": "text"}


def report_format(format: str | None, path: str | os.PathLike[str] | None = None) -> str:
    """`format` if it is given, or else the one that the ending of `path` stands for."""
    if format is not None and format not in FORMATS:
        raise unknown_name("report format", format, FORMATS)
    suffix = "" if path is None else Path(path).suffix.lower()
    if format is None and suffix not in _SUFFIXES:
        raise BlindnerError(
            f"The ending {suffix} names no format of reports. Use .txt, .md, .tex, .csv, .json "
            "or .html, or name the format."
        )
    return format or _SUFFIXES[suffix]
