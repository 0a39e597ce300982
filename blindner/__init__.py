"""Named entity recognition on domains that the model has never seen.

The names in `__all__` are the public API. Every other name may change between releases.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api.blindness import check_blindness
    from .api.experiments import ablate, curve, lodo, matrix, multidomain, train
    from .api.reports import compare, load_report, score
    from .catalog import load_corpus
    from .data.corpus import Corpus
    from .data.document import Document, Sentence, Span
    from .errors import BlindnerError, BlindnerWarning
    from .features.realvalued import real_valued
    from .io.options import ReadOptions
    from .io.writing import write_documents
    from .report.report import Report
    from .systems.doubts import Doubt
    from .systems.model import Entity, Model, load
    from .systems.names import Names

__all__ = [
    "BlindnerError",
    "BlindnerWarning",
    "Corpus",
    "Document",
    "Doubt",
    "Entity",
    "Model",
    "Names",
    "ReadOptions",
    "Report",
    "Sentence",
    "Span",
    "ablate",
    "check_blindness",
    "compare",
    "curve",
    "load",
    "load_corpus",
    "load_report",
    "lodo",
    "matrix",
    "multidomain",
    "real_valued",
    "score",
    "train",
    "write_documents",
]

# Each is imported on first use, so that `blindner --help` loads neither numpy nor numba.
_MODULES = {
    "api.blindness": ("check_blindness",),
    "api.experiments": ("ablate", "curve", "lodo", "matrix", "multidomain", "train"),
    "catalog": ("load_corpus",),
    "data.corpus": ("Corpus",),
    "data.document": ("Document", "Sentence", "Span"),
    "features.realvalued": ("real_valued",),
    "io.options": ("ReadOptions",),
    "io.writing": ("write_documents",),
    "errors": ("BlindnerError", "BlindnerWarning"),
    "api.reports": ("compare", "load_report", "score"),
    "report.report": ("Report",),
    "systems.doubts": ("Doubt",),
    "systems.model": ("Entity", "Model", "load"),
    "systems.names": ("Names",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
