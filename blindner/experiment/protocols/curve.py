"""F1 as labelled target documents are added, or as the sources shrink.

Every point is scored on the target's test split. A larger sample holds all of a smaller one.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence

from ...data.corpus import Corpus
from ...diagnostics import corpus_warnings
from ...errors import BlindnerError, warn
from ...runs.results import Conditions, Coordinates
from ...systems.parts import Part
from ..domains import check_trainable, parts_of
from ..folds import Design, Fold, Setup
from ..selection import Selection


def adding_shots(
    corpus: Corpus,
    seed: int,
    targets: Sequence[str] | None,
    conditions: Conditions,
    shots: Sequence[int],
) -> Design:
    selection, folds, notes = Selection(corpus, seed, conditions), [], []
    for target in selection.targets(targets):
        train = next((part for part in target.parts if part.split == "train"), None)
        if train is None:
            if targets:
                raise BlindnerError(f"{target.name!r} has no train split to draw shots from.")
            warn(f"{target.name} is left out: it has no train split to draw shots from.")
            continue
        sources, held = parts_of(selection.sources_for(target)), len(train.documents)
        if held < max(shots):
            notes.append(
                f"{target.name} has only {held:,} documents in its train split, so it gets that "
                "many at every larger number of shots."
            )
        for count in sorted(set(shots)):
            setup = Setup(f"{count} shots", f"shots/{count}/{{system}}", Coordinates(shots=count))
            labelled = (*sources, _sample(train, count, seed)) if count else sources
            tests = (selection.test(setup, target),)
            folds.append(Fold(labelled, tests, target.name, selection.text_of(target)))
    if not folds:
        raise BlindnerError("No target has both a train split for shots and a test split.")
    return Design(folds, selection.parts, corpus_warnings(corpus), conditions, notes)


def shrinking_sources(
    corpus: Corpus,
    seed: int,
    targets: Sequence[str] | None,
    conditions: Conditions,
    fractions: Sequence[float],
) -> Design:
    """Each split of each source keeps that share of its documents, rounded up."""
    selection, folds = Selection(corpus, seed, conditions), []
    chosen = selection.targets(targets)
    for share in sorted(set(fractions)):
        name, folder = f"{share:g} of the sources", f"fractions/{share:g}/{{system}}"
        setup = Setup(name, folder, Coordinates(fraction=share))
        samples = {
            part: _sample(part, math.ceil(round(share * len(part.documents), 9)), seed)
            for part in selection.parts
        }
        for target in chosen:
            sources = tuple(samples[part] for part in parts_of(selection.sources_for(target)))
            check_trainable(sources)
            tests = (selection.test(setup, target),)
            folds.append(Fold(sources, tests, target.name, selection.text_of(target)))
    return Design(folds, selection.parts, corpus_warnings(corpus), conditions)


def _sample(part: Part, count: int, seed: int) -> Part:
    """The first of one shuffled order, put back in the corpus's order."""
    numbers = list(range(len(part.documents)))
    if count >= len(numbers):
        return part
    random.Random(f"{seed} {part.domain} {part.split}").shuffle(numbers)
    return Part(part.domain, part.split, tuple(part.documents[n] for n in sorted(numbers[:count])))
