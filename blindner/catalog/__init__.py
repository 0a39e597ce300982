"""Corpora that are known by name: the bundled sample, and public ones that are downloaded."""

from .cache import fetch_corpus
from .listing import corpus_info, list_corpora
from .loading import CorpusSource, load_corpus, locate_text
from .sample import sample_text

__all__ = [
    "CorpusSource",
    "corpus_info",
    "fetch_corpus",
    "list_corpora",
    "load_corpus",
    "locate_text",
    "sample_text",
]
