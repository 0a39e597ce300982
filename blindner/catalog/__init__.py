"""Corpora that are known by name: the bundled sample, and public ones that are downloaded."""

from .loading import load_corpus
from .sample import sample_text

__all__ = ["load_corpus", "sample_text"]
