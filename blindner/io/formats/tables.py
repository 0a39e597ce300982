"""Parquet files, Hugging Face datasets and data frames, whose rows are read as JSON records are."""

from __future__ import annotations

import csv
import importlib
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from ...errors import BlindnerError
from .. import limits
from ..textio import byte_chunks, split_lines
from . import columns, jsonl
from .blocks import Found, ReadJob
from .records import Record
from .roles import named


def read(job: ReadJob) -> Iterator[Found]:
    return read_rows(parquet_rows(job), job)


def parquet_rows(job: ReadJob) -> list[Record]:
    arrow, parquet = _required("pyarrow"), _required("pyarrow.parquet")
    try:
        file = parquet.ParquetFile(io.BytesIO(b"".join(byte_chunks(job.path))))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.MAX_FILE_SIZE:
            raise job.error(f"It holds over {limits.MAX_FILE_SIZE:,} bytes, the limit. Split it.")
        return _arrow_rows(file.read())
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise job.error(f"This is not a whole Parquet file: {error}") from None


def is_table(source: object) -> bool:
    """Whether `source` is a Dataset, a DataFrame or an Arrow table. None of those is imported."""
    return any(hasattr(type(source), name) for name in ("features", "iloc", "to_pylist"))


def rows_of(table: Any) -> list[Record]:
    if hasattr(type(table), "features"):
        features = table.features.to_dict() if table.features else {}
        return _with_names(table.with_format(None), features)
    if hasattr(type(table), "iloc"):
        rows = table.to_dict("records")
        return [{str(key): _plain(value) for key, value in row.items()} for row in rows]
    return _arrow_rows(table)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _arrow_rows(table: Any) -> list[Record]:
    about = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    return _with_names(table.to_pylist(), about.get("info", {}).get("features") or {})


def _with_names(rows: Iterable[Record], features: Mapping[str, Any]) -> list[Record]:
    """A ClassLabel's numbers become their names. One without a name stays, to be refused."""
    labels = {}
    for key, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            labels[key] = dict(enumerate(inner["names"]))

    def by_name(value: Any, names: Mapping[int, str]) -> Any:
        return (
            [names.get(n, n) for n in value] if isinstance(value, list) else names.get(value, value)
        )

    return [row | {key: by_name(row.get(key), labels[key]) for key in labels} for row in rows]


def read_rows(rows: Sequence[Record], job: ReadJob) -> Iterator[Found]:
    """A row holds a sentence or a text, or else one token. Its number from 1 stands for a line."""
    keys = list(rows[0]) if rows else []
    if (
        not named("token", keys)
        or not named("tag", keys)
        or any(isinstance(value, list | tuple) for row in rows for value in row.values())
    ):
        return jsonl.from_records(enumerate(rows, 1), job)
    token = keys[named("token", keys)[0]]
    for number, row in enumerate(rows, 1):
        if _is_missing(row.get(token)):
            remedy = (
                "pandas reads words such as NA and null so, unless given keep_default_na=False."
            )
            raise job.error(f"The token is {row.get(token)!r}. {remedy}", number)
    text = io.StringIO()
    cells = (["" if _is_missing(row.get(key)) else row[key] for key in keys] for row in rows)
    csv.writer(text).writerows(chain([keys], cells))
    lines = ((number - 1, line) for number, line in split_lines([text.getvalue()], job.path))
    return columns.read(lines, replace(job, options=replace(job.options, format="csv")))


def _is_missing(value: object) -> bool:
    return value is None or (str(value) in ("nan", "<NA>") and not isinstance(value, str))


def _required(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise BlindnerError(
            "Parquet needs pyarrow. In blindner's checkout: pip install '.[tables]'"
        ) from None
