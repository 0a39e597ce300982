"""A paragraph on how a run was made, from what the run recorded and nothing else."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from ...errors import unknown_name, warn
from ...runs.run import Run
from .. import latex, markdown
from ..layout import printable
from .citations import author_year, bibtex, written
from .sentences import data, protocol, software, testing, tuning
from .systems import Described, system_sentences

FORMATS = ("text", "markdown", "latex", "bibtex")


def methods_text(run: Run, format: str) -> str:
    if format not in FORMATS:
        raise unknown_name("format of the methods", format, FORMATS)
    # The author must weigh these: one may say that the external text holds the targets' documents.
    for message in run.results.warnings:
        warn(f"The run warned: {message}")
    paragraph = " ".join(_sentences(run))
    references = bibtex(paragraph)
    if format == "bibtex":
        return references
    if format == "latex":
        text = written(paragraph, latex.escaped, lambda keys: rf"\citep{{{','.join(keys)}}}")
        # TeX reads no further than \endinput, so the file can be \input as it is.
        parts = [latex.with_characters(_filled(text)), r"\endinput", references]
    elif format == "markdown":
        fenced = references and f"```bibtex\n{references}\n```"
        parts = [written(paragraph, markdown.escaped, author_year), fenced]
    else:
        parts = [_filled(written(paragraph, printable, author_year)), references]
    return "\n\n".join(filter(None, parts))


def _filled(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _sentences(run: Run) -> Iterator[str]:
    results = run.results
    yield from data(run)
    yield from protocol(run)
    if results.kind != "comparison":
        systems = [Described.of(run, name) for name in results.systems]
        yield from system_sentences(systems)
        yield from tuning(systems)
    yield from testing(results)
    yield from software(run)
