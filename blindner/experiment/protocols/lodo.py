"""Leave one domain out: for each target, tune and fit on the other domains, then tag it."""

from __future__ import annotations

from collections.abc import Sequence

from ...data.corpus import Corpus
from ...diagnostics import corpus_warnings
from ...errors import BlindnerError, unknown_name, warn
from ...runs.results import BLIND, IN_DOMAIN
from ..domains import Domain, check_trainable, domains_of, parts_of
from ..folds import Design, Fold, Setup, TestSet

_BLIND, _REFERENCE = Setup(BLIND), Setup(IN_DOMAIN, "in-domain/{system}", is_aside=True)


def leave_one_out(
    corpus: Corpus, seed: int, targets: Sequence[str] | None = None, in_domain: bool = False
) -> Design:
    domains, folds = domains_of(corpus, seed), []
    for name in targets or domains:
        folds.append(blind := blind_fold(domains, name))
        if in_domain:
            folds += _reference(blind, domains[name])
    return Design(folds, parts_of(domains.values()), corpus_warnings(corpus))


def blind_fold(domains: dict[str, Domain], target: str) -> Fold:
    """Every other domain is a source, unless it has a test split only."""
    if len(domains) < 2:
        raise BlindnerError(
            f"Leaving one domain out takes two or more, and the corpus has only {target!r}. "
            "Give a folder with a file or a folder for each domain, or a manifest."
        )
    if target not in domains:
        raise unknown_name("target domain", target, domains)
    others = [domain for domain in domains.values() if domain.name != target and domain.is_source]
    if not others:
        raise BlindnerError(
            f"Nothing is left to train on for the target {target!r}: a domain that has only a "
            "test split is never a source. Choose others with `targets=`, or rename the files."
        )
    check_trainable(sources := parts_of(others))
    return Fold(sources, (TestSet.whole(_BLIND, domains[target]),), target)


def _reference(blind: Fold, target: Domain) -> list[Fold]:
    """The target's train and dev splits join the sources."""
    seen = tuple(part for part in target.parts if part.split != "test")
    if not (seen and target.test):
        warn(
            f"{target.name} has no in-domain reference: that takes a test split and another split."
        )
        return []
    return [Fold(blind.sources + seen, (TestSet.of(_REFERENCE, target.test),), target.name)]
