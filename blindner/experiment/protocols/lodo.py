"""Leave one domain out: for each target, tune and fit on the other domains, then tag it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...data.corpus import Corpus
from ...diagnostics import corpus_warnings
from ...errors import warn
from ...runs.results import BLIND, IN_DOMAIN, Conditions, Coordinates
from ...systems.parts import Part
from ..domains import Domain, parts_of
from ..folds import Design, Fold, Setup, TestSet
from ..selection import Selection

_REFERENCE = Setup(IN_DOMAIN, "in-domain/{system}", is_aside=True)
_CASES = {"lower": str.lower, "upper": str.upper}


def leave_one_out(
    corpus: Corpus,
    seed: int,
    targets: Sequence[str] | None = None,
    conditions: Conditions = Conditions(),  # noqa: B008 (frozen)
    in_domain: bool = False,
    recase: bool = False,
) -> Design:
    selection, folds = Selection(corpus, seed, conditions), []
    for target in selection.targets(targets):
        test = selection.test(Setup(BLIND), target)
        tests = (test, *(_recased(test, case) for case in _CASES if recase))
        sources = parts_of(selection.sources_for(target))
        folds.append(blind := Fold(sources, tests, target.name, selection.text_of(target)))
        if in_domain:
            folds += _reference(blind, target)
    return Design(folds, selection.parts, corpus_warnings(corpus), conditions)


def _reference(blind: Fold, target: Domain) -> list[Fold]:
    """The target's train and dev splits join the sources."""
    seen = tuple(part for part in target.parts if part.split != "test")
    if not (seen and target.test):
        warn(
            f"{target.name} has no in-domain reference: that takes a test split and another split."
        )
        return []
    tests = (TestSet.of(_REFERENCE, target.test),)
    return [replace(blind, sources=blind.sources + seen, tests=tests)]


def _recased(test: TestSet, case: str) -> TestSet:
    """The same documents, as if they had been typed without case."""

    def recased(part: Part) -> Part:
        documents = (
            replace(
                document,
                sentences=tuple(
                    replace(sentence, tokens=tuple(map(_CASES[case], sentence.tokens)))
                    for sentence in document.sentences
                ),
            )
            for document in part.documents
        )
        return Part(part.domain, part.split, tuple(documents))

    setup = Setup(f"{case} case", f"{case}-case/{{system}}", Coordinates(recased=case))
    return replace(test, setup=setup, parts=tuple(map(recased, test.parts)))
