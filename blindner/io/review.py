"""Telling whether a record that `blindner tag` wrote has been corrected since."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from .formats.blocks import ReadJob


def fingerprint(spans: Iterable[tuple[int, int, str]]) -> str:
    """Of a record's entities, by their offsets. The letter keeps it text in a spreadsheet."""
    return "h" + hashlib.sha256(ascii(sorted(map(tuple, spans))).encode()).hexdigest()[:8]


def note_unreviewed(job: ReadJob, unchanged: int, total: int) -> None:
    """Call this once for a file. Predictions are expected to be as the model made them."""
    if unchanged and job.labelled and not job.predictions:
        job.note(
            "unreviewed",
            f"Records that seem unreviewed, being just as the model tagged them: {unchanged:,} of "
            f"{total:,}. Remove any that nobody checked, or a model will learn its own mistakes.",
        )
