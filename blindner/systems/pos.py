"""Parts of speech predicted by another blindner model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..data.table import TokenTable
from ..errors import InputError
from ..features.annotators import Annotator
from ..features.columns import Categories, Columns
from ..features.plugins import PREDICTED_POS
from .archive import read_archive
from .base import Tagger


@dataclass(frozen=True)
class PredictedPos(Annotator, kind="predicted-pos"):
    """A tagger whose types are parts of speech, held whole."""

    tagger: Tagger

    @classmethod
    def read(cls, path: Path) -> PredictedPos:
        tagger = read_archive(path, cls).tagger
        if tagger.plugin_digests:
            raise InputError("A part-of-speech model cannot use plug-ins.", path)
        return cls(tagger)

    def annotate(self, table: TokenTable) -> Columns:
        tags: list[str | None] = [None] * len(table)
        for first, end, tag in self.tagger.tag(replace(table, supplied={}), {}, False).spans:
            tags[first:end] = [tag] * (end - first)
        return {PREDICTED_POS: Categories.of(tags)}
