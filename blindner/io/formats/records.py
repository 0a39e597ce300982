"""The objects in a JSON Lines file, or in a JSON file that is one list or one object."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .. import limits
from ..textio import Line
from .blocks import ReadJob

Record = dict[str, Any]

_GAP = re.compile(r"[\s,]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_records(lines: Iterable[Line], job: ReadJob) -> Iterator[tuple[int, Record]]:
    """Each object with the line on which it starts. Only JSON Lines is streamed."""
    lines = iter(lines)
    first = True
    for number, text in lines:
        text = text.lstrip("\ufeff").strip()
        if not text:
            continue
        if first and (text[0] == "[" or not text.endswith("}")):
            yield from _values(_rest(text, lines, job), number, job)
        else:
            yield from _values(text, number, job)
        first = False


def _rest(first: str, lines: Iterator[Line], job: ReadJob) -> str:
    parts, size = [first], 0
    for _, text in lines:
        parts.append(text)
        size += len(text) + 1
        if size > limits.MAX_FILE_SIZE:
            raise job.error(f"Over {limits.MAX_FILE_SIZE:,} characters of JSON. Use JSON Lines.")
    return "\n".join(parts).rstrip()


def _values(text: str, line: int, job: ReadJob) -> Iterator[tuple[int, Record]]:
    first_line, position, counted = line, 0, 0
    if text[0] == "[":
        if not text.endswith("]"):
            raise job.error("The JSON list does not end. Is the file cut short?", line)
        text, position = text[:-1], 1
    while (position := _after_gap(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            record, position = _DECODER.raw_decode(text, position)
            if _SURROGATE_ESCAPE.search(text, counted, position):
                json.dumps(record, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            problem = f"This is not valid JSON ({error.msg}, column {error.colno})."
            raise job.error(f"{problem} Correct it.", first_line + error.lineno - 1) from None
        except UnicodeEncodeError:
            problem = r"A string holds half of a character (a lone \ud800 to \udfff). Remove it."
            raise job.error(problem, line) from None
        except (RecursionError, ValueError):
            raise job.error("The JSON is nested too deeply or has a huge number.", line) from None
        if not isinstance(record, dict):
            raise job.error("Each record has to be a JSON object, in braces.", line)
        yield line, record


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


_DECODER = json.JSONDecoder()
