"""The small corpus that is installed with the package."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

SAMPLE = "sample"
SAMPLE_CAVEAT = (
    "The sample is model-written and model-labelled. "
    "It is for trying the commands, not for drawing conclusions."
)


def bundled(name: str) -> Path:
    """A file or folder of the installed data package."""
    return Path(str(files("blindner_corpora").joinpath(name)))


def sample_text() -> Path:
    """Model-written unlabelled text, one document a line, that shares none with the sample."""
    return bundled("unlabelled") / "sample.txt"
