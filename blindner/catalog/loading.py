"""From a path or a name to a corpus."""

from __future__ import annotations

import os
from dataclasses import replace

from ..data.corpus import Corpus
from ..data.options import ReadOptions
from ..data.reading import read_corpus
from .sample import SAMPLE, SAMPLE_CAVEAT, bundled


def load_corpus(
    source: str | os.PathLike[str] = SAMPLE, options: ReadOptions | None = None
) -> Corpus:
    """The corpus at a path, or else the one with that name."""
    if source == SAMPLE and not os.path.lexists(source):
        return replace(read_corpus(bundled(SAMPLE), options), caveat=SAMPLE_CAVEAT)
    return read_corpus(source, options)
