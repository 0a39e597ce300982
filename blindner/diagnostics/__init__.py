"""What a corpus holds, and what in it would break blindness."""

from .check import CorpusCheck, check_corpus
from .messages import corpus_warnings, external_warnings
from .standoff import offset_warnings

__all__ = ["CorpusCheck", "check_corpus", "corpus_warnings", "external_warnings", "offset_warnings"]
