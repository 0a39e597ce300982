"""Converted corpora, kept on disk. Each is one file, named after all that determines it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
import platformdirs

from ..errors import BlindnerError
from ..files import atomic_write
from ..io.writing import write_jsonl
from ..version import __version__
from .conversion import convert
from .download import verified_file
from .recipes import Pinned, load_recipe
from .sample import SAMPLE, bundled

CACHE = "BLINDNER_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE) or platformdirs.user_cache_path("blindner")).expanduser()


def cached_path(name: str) -> Path:
    """Where the corpus is once it has been fetched."""
    recipe = msgspec.json.encode([__version__, load_recipe(name)])
    return cache_folder() / "corpora" / f"{name}.{hashlib.sha256(recipe).hexdigest()[:16]}.jsonl"


def is_fetched(name: str) -> bool:
    # Unlike Path.is_file, this does not raise where the folder cannot be searched.
    return os.path.isfile(cached_path(name))  # noqa: PTH113


def fetch_corpus(name: str, progress: Callable[[int, int], None] | None = None) -> Path:
    """Downloads, verifies and converts the corpus, unless that has been done, and gives its file.

    `progress` is told how many of how many files are done.
    """
    if name == SAMPLE:
        return bundled(SAMPLE)
    path = cached_path(name)
    if is_fetched(name):
        return path
    recipe = load_recipe(name)
    pinned = [file for source in recipe.sources for file in source.pinned()]
    local: dict[Pinned, Path] = {}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for file in pinned:
            local[file] = verified_file(file, cache_folder() / "downloads")
            if progress:
                progress(len(local), len(pinned))
        documents = convert(recipe, local)
        with atomic_write(path) as stream:
            write_jsonl(documents, stream)
        for stale in set(path.parent.glob(f"{name}.*.jsonl")) - {path}:
            stale.unlink(missing_ok=True)
    except OSError as error:
        raise BlindnerError(
            f"Cannot write to {cache_folder()}: {error.strerror or error}. "
            f"Set {CACHE} to a folder that you can write to."
        ) from None
    return path
