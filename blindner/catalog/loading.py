"""From a path or a name to a corpus."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from ..data.corpus import Corpus
from ..data.notes import warn_of
from ..errors import BlindnerError, InputError, unknown_name, warn
from ..io.options import ReadOptions
from ..io.reading import read_corpus
from .cache import fetch_corpus, is_fetched
from .listing import corpus_info
from .recipes import corpus_names, load_recipe
from .sample import SAMPLE, SAMPLE_CAVEAT
from .texts import text_names


def load_corpus(
    source: str | os.PathLike[str] = SAMPLE, options: ReadOptions | None = None
) -> Corpus:
    """The corpus at a path, or else the one with that name, which is downloaded on first use.

    Warns of whatever was repaired, guessed or left out in reading it.
    """
    name = os.fspath(source)
    if os.path.lexists(name) or name == "-" or Path(name).suffix or Path(name).name != name:
        corpus = read_corpus(source, options)
    else:
        corpus = _load_named(name, options or ReadOptions())
    warn_of(corpus.notes)
    return corpus


def locate(source: str | os.PathLike[str]) -> Path:
    """`source` as a path, or the files of the corpus with that name if there is no such path."""
    name = os.fspath(source)
    if os.path.lexists(name) or name not in corpus_names():
        return Path(source)
    return _fetched(name)


def _load_named(name: str, options: ReadOptions) -> Corpus:
    if name in text_names():
        raise BlindnerError(f"{name} has no labels. It is text for `external=`.")
    if name not in corpus_names():
        unknown = unknown_name("corpus", name, corpus_names())
        raise BlindnerError(f"{unknown} Or give the path of a file or folder that exists.")
    path = locate(name)
    caveat = SAMPLE_CAVEAT if name == SAMPLE else load_recipe(name).caveat
    # The other options describe a user's own files.
    types_only = ReadOptions(
        keep_types=options.keep_types,
        drop_types=options.drop_types,
        rename_types=options.rename_types,
        type_preset=options.type_preset,
    )
    return replace(read_corpus(path, types_only), name=name, caveat=caveat)


def locate_text(source: str | os.PathLike[str]) -> Path:
    """Unlabelled text: the path `source`, or else the text of that name, fetched on first use."""
    name = os.fspath(source)
    if os.path.lexists(name):
        return Path(source)
    if name not in text_names():
        known = ", ".join(text_names())
        raise InputError(
            f"There is no such file or folder of external text. Known by name: {known}.", name
        )
    return _fetched(name)


def _fetched(name: str) -> Path:
    first_use = name != SAMPLE and not is_fetched(name)
    path = fetch_corpus(name)
    if first_use:
        warn(f"Fetched a corpus that has its own terms of use.\n{corpus_info(name).description}")
    return path
