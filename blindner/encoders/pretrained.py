"""Which encoder is meant, and where its files are."""

from __future__ import annotations

import hashlib
import importlib.util
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..errors import BlindnerError, InputError, warn
from ..files import content_digest

PREFIX = "hf:"
CONFIG, TOKENIZER = "config.json", "tokenizer.json"
_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class Pretrained:
    """`name` is a model on the hub, or else a folder, which has no `revision`.

    `sha256` covers the configuration, the tokenizer and the weights.
    """

    name: str
    revision: str | None
    sha256: str

    @classmethod
    def named(cls, given: str) -> Pretrained:
        """The encoder that `hf:NAME`, `hf:NAME@REVISION` or `hf:FOLDER` stands for now."""
        require_extra()
        name = given.removeprefix(PREFIX)
        if Path(name).expanduser().is_dir():
            name, revision = str(Path(name).expanduser().absolute()), ""
        elif given.startswith(PREFIX) and name:
            name, _, revision = name.partition("@")
        else:
            raise BlindnerError(f"An encoder is hf:NAME or hf:FOLDER, not {given!r}.")
        files = _files(name, revision or None)
        # The hub's client keeps each commit's files in a folder of that name.
        return cls(name, None if Path(name).is_dir() else files[0].parent.name, _digest(files))

    def folder(self) -> Path:
        """Where exactly this encoder is, downloaded if need be."""
        require_extra()
        files = _files(self.name, self.revision)
        self.require_same(Pretrained(self.name, self.revision, _digest(files)))
        return files[0].parent

    def require_same(self, other: Pretrained) -> None:
        if other.sha256 != self.sha256:
            raise BlindnerError(
                f"The model was fitted on the encoder {self}, and this is {other}. Its weights "
                "mean nothing on another encoder's states. Supply the first, or train again."
            )

    def __str__(self) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        return f"{PREFIX}{self.name}{revision} (sha256 {self.sha256[:12]})"


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise BlindnerError(
            "An encoder needs PyTorch and transformers. In blindner's checkout: "
            "pip install '.[encoder]'"
        )


def _files(name: str, revision: str | None) -> list[Path]:
    # What is already here is used without asking the hub, so that later runs work offline.
    for download in (False, True):
        wanted = [CONFIG, TOKENIZER, _WEIGHTS]
        if not _file(name, revision, _WEIGHTS, download) and (
            index := _file(name, revision, _SHARDS, download)
        ):
            wanted[2:] = _shards(index)
        found = [path for file in wanted if (path := _file(name, revision, file, download))]
        if len(found) == len(wanted):
            return found
        if not download and not Path(name).is_absolute():
            warn(f"Downloading {name} from huggingface.co, once.")
    raise BlindnerError(
        f"The encoder {PREFIX}{name} needs {CONFIG}, {TOKENIZER} and safetensors weights, "
        "and lacks one."
    )


def _shards(index: Path) -> list[str]:
    try:
        return sorted({Path(s).name for s in json.loads(index.read_bytes())["weight_map"].values()})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"This is no index of safetensors files: {error}.", index) from error


def _file(name: str, revision: str | None, file: str, download: bool) -> Path | None:
    if Path(name).is_absolute():
        return Path(name, file) if Path(name, file).is_file() else None
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision, local_files_only=not download))
    except Exception as error:
        # The hub's client raises errors of several HTTP libraries, which share no base class.
        absent = isinstance(error, errors.EntryNotFoundError)
        if not download or (absent and not isinstance(error, errors.LocalEntryNotFoundError)):
            return None
        raise BlindnerError(
            f"Cannot download the encoder {name} from huggingface.co ({type(error).__name__}). "
            f"Check the name and the connection. Offline, copy its {CONFIG}, {TOKENIZER} and "
            f'{_WEIGHTS} into a folder and give `encoder="{PREFIX}FOLDER"`.'
        ) from error


def _digest(files: list[Path]) -> str:
    digests = (_file_digest(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


@cache
def _file_digest(file: Path, modified: int, size: int) -> str:
    """The time and the size only tell when to read the file again."""
    return content_digest(file)
