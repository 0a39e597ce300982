"""Every source against every target: each cell is what leaving out gives with that one source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...data.corpus import Corpus
from ...diagnostics import corpus_warnings
from ...errors import BlindnerError
from ...runs.folder import file_names
from ...runs.results import Conditions, Coordinates
from ..domains import check_trainable
from ..folds import Design, Fold, Setup
from ..selection import Selection


def each_source(
    corpus: Corpus, seed: int, targets: Sequence[str] | None, conditions: Conditions
) -> Design:
    # Here sources are rows of the table and no condition of it, so that runs on others add up.
    of_all = replace(conditions, sources=None)
    selection, files, folds = Selection(corpus, seed, of_all), file_names(corpus.domains), []
    columns = selection.targets(targets)
    for source in Selection(corpus, seed, conditions).sources:
        check_trainable(source.parts)
        folder = f"from/{files[source.name]}/{{system}}"
        setup = Setup(f"from {source.name}", folder, Coordinates(source=source.name))
        # The folds of one source have the same tasks, so its systems are still fitted once.
        sources = tuple(part for part in selection.parts if part.domain == source.name)
        folds += [
            Fold(sources, (selection.test(setup, target),), setup.name, selection.text_of(target))
            for target in columns
            if target.name != source.name
        ]
    if not folds:
        raise BlindnerError("A matrix takes a source and another domain as its target.")
    return Design(folds, selection.parts, corpus_warnings(corpus), of_all)
