"""What a corpus holds, and what in it would break blindness."""

from .messages import corpus_warnings, external_warnings

__all__ = ["corpus_warnings", "external_warnings"]
