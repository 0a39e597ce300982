"""Formats that are not read, so that a refusal can name them and say what to export instead."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ..textio import Line

_COLUMNS = "Give each token a line, with a tab and its tag, and leave a line between sentences."
_PAIR = r"\S{1,200}[|/_](?:O|[BIESLU]-[^\s|/]{1,60}|PERSON|LOCATION|ORGANIZATION)"

# A name, what the top of such a file matches, and the remedy.
_FORMATS = (
    ("WebAnno TSV", r"\A#FORMAT=WebAnno", "Export CoNLL 2002 from INCEpTION or WebAnno instead."),
    ("PubTator", r"\A\w+\|t\|.*\n\w+\|a\|", "Convert it to brat, or to JSON Lines with spans."),
    (
        "spaCy 2's training JSON",
        r'(?s)\A[\[{].{0,500}"paragraphs"\s*:\s*\[.*"orth"\s*:',
        "Make a .spacy file of it with `python -m spacy convert`.",
    ),
    (
        "BioC",
        r'(?s)\A<.{0,500}<collection>|\A[\[{].{0,2000}"infons"\s*:',
        "Convert it to brat, or to JSON Lines with spans.",
    ),
    (
        "UIMA CAS",
        r'(?s)\A<.{0,500}xmlns:cas=|\A\{\s*"%(?:TYPES|FEATURE_STRUCTURES|HEADER)"',
        "Export CoNLL 2002 from INCEpTION or WebAnno instead.",
    ),
    ("text with inline ENAMEX tags", r"(?si)\A(?![\[{]).*<ENAMEX TYPE=", _COLUMNS),
    (
        "a sentence on each line, as word|tag or word/tag",
        rf"\A(?:-DOCSTART-.*\n+|{_PAIR}\n+)*{_PAIR} +{_PAIR}(?:\s|$)",
        _COLUMNS,
    ),
)


def refuse_unread(head: Sequence[Line], path: Path) -> None:
    top = "\n".join(text[:4000] for _, text in head[:60]).lstrip()
    for name, pattern, remedy in _FORMATS:
        if re.search(pattern, top):
            raise InputError(f"This is {name}, which is not read. {remedy}", path)
