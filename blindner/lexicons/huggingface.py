"""The input embedding table of a Hugging Face model, read without torch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BlindnerError, InputError, warn
from .raw import RawVectors

_TABLES = ("word_embeddings.weight", "embed_tokens.weight", "tok_embeddings.weight", "wte.weight",
           "embed_in.weight", "shared.weight", "embedding.weight", "embeddings")  # fmt: skip
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I8": "i1"}
# model2vec's pieces may share rows. This tensor then gives each piece's.
_MAPPING = "mapping"
_MAPPING_DTYPES = {f"{sign}{8 * n}": f"<{sign.lower()}{n}" for sign in "IU" for n in (1, 2, 4, 8)}
_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
_LONGEST_HEADER = 100_000_000


def fetch(name: str) -> tuple[Path, Path]:
    """The tokenizer and the weights of a model on the hub or in a folder."""
    # What is already here is used without asking the hub, so that later runs work offline.
    for download in (False, True):
        tokenizer = _file(name, "tokenizer.json", download)
        if tokenizer and (weights := _weights(name, download)):
            return tokenizer, weights
        if not download and not Path(name).is_dir():
            warn(f"Downloading {name} from huggingface.co, once.")
    raise BlindnerError(f"hf:{name} needs a tokenizer.json and safetensors weights, and lacks one.")


def _weights(name: str, download: bool) -> Path | None:
    if whole := _file(name, _WEIGHTS, download):
        return whole
    if not (index := _file(name, _SHARDS, download)):
        return None
    try:
        shards = json.loads(index.read_bytes())["weight_map"]
        return _file(name, Path(shards[_table_name(shards, index)]).name, download)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"This is no index of safetensors files: {error}.", index) from error


def _file(name: str, file: str, download: bool) -> Path | None:
    if Path(name).is_dir():
        return Path(name, file).absolute() if Path(name, file).is_file() else None
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, file, local_files_only=not download))
    except Exception as error:
        # The hub's client raises errors of several HTTP libraries, which share no base class.
        absent = isinstance(error, errors.EntryNotFoundError)
        if not download or (absent and not isinstance(error, errors.LocalEntryNotFoundError)):
            return None
        raise BlindnerError(
            f"Cannot download {name} from huggingface.co ({type(error).__name__}). Check the name "
            f"and the connection. Offline, copy the model's tokenizer.json and {_WEIGHTS} into a "
            'folder and give `vectors="hf:FOLDER"`, or give a file of vectors or a spaCy pipeline.'
        ) from error


def _table_name(tensors: Any, path: Path) -> str:
    for ending in _TABLES:
        for name in tensors:
            if name == ending or name.endswith(f".{ending}"):
                return str(name)
    raise InputError("None of these tensors is a table of input embeddings.", path)


def read_input_table(tokenizer: Path, weights: Path) -> RawVectors:
    """The table is mapped here, since safetensors cannot give bfloat16 without torch."""
    try:
        with weights.open("rb") as stream:
            size = int.from_bytes(stream.read(8), "little")
            header = json.loads(stream.read(min(size, _LONGEST_HEADER)))
        matrix = _tensor(weights, 8 + size, header[_table_name(header, weights)], _DTYPES, 2)
        if _MAPPING in header:
            matrix = matrix[_tensor(weights, 8 + size, header[_MAPPING], _MAPPING_DTYPES, 1)]
        return RawVectors(matrix, tokenizer=tokenizer.read_text("utf-8"))
    except (ValueError, LookupError, TypeError) as error:
        problem = f"This is no complete safetensors file ({error}). Download it again."
        raise InputError(problem, weights) from error


def _tensor(weights: Path, start: int, entry: Any, dtypes: dict[str, str], axes: int) -> Any:
    dtype, shape = entry["dtype"], tuple(entry["shape"])
    if dtype not in dtypes or len(shape) != axes:
        raise InputError(
            f"A tensor of {dtype} with the shape {shape} cannot be read as vectors. It needs "
            f"{axes} axes and one of {', '.join(dtypes)}.",
            weights,
        )
    return np.memmap(weights, dtypes[dtype], "r", start + entry["data_offsets"][0], shape)
