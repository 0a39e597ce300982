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
from ..io.writers import json_line, write_jsonl
from ..version import __version__
from .conversion import convert
from .download import verified_file
from .recipes import CorpusRecipe, Pinned, load_recipe
from .sample import SAMPLE, bundled
from .texts import TextRecipe, articles, load_text_recipe, text_names

CACHE = "BLINDNER_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE) or platformdirs.user_cache_path("blindner")).expanduser()


def _recipe(name: str) -> CorpusRecipe | TextRecipe:
    return load_text_recipe(name) if name in text_names() else load_recipe(name)


def cached_path(name: str) -> Path:
    """Where the corpus is once it has been fetched."""
    recipe = msgspec.json.encode([__version__, _recipe(name)])
    return cache_folder() / "corpora" / f"{name}.{hashlib.sha256(recipe).hexdigest()[:16]}.jsonl"


def is_fetched(name: str) -> bool:
    # Unlike Path.is_file, this does not raise where the folder cannot be searched.
    return os.path.isfile(cached_path(name))  # noqa: PTH113


def fetch_corpus(name: str, progress: Callable[[int, int], None] | None = None) -> Path:
    """Downloads, verifies and converts a corpus or text, unless that is done, and gives its file.

    `progress` is told how many of how many files are done.
    """
    if name == SAMPLE:
        return bundled(SAMPLE)
    path = cached_path(name)
    if is_fetched(name):
        return path
    recipe = _recipe(name)
    pinned = list(recipe.pinned())
    local: dict[Pinned, Path] = {}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for file in pinned:
            local[file] = verified_file(file, cache_folder() / "downloads")
            if progress:
                progress(len(local), len(pinned))
        with atomic_write(path) as stream:
            if isinstance(recipe, TextRecipe):
                stream.writelines(map(json_line, articles(local)))
            else:
                write_jsonl(convert(recipe, local), stream)
        for stale in set(path.parent.glob(f"{name}.*.jsonl")) - {path}:
            stale.unlink(missing_ok=True)
    except OSError as error:
        raise BlindnerError(
            f"Cannot write to {cache_folder()}: {error.strerror or error}. "
            f"Set {CACHE} to a folder that you can write to."
        ) from None
    return path
