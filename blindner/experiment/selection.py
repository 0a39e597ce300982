"""Which domains are sources and targets, and how much of a target is scored or read."""

from __future__ import annotations

from collections.abc import Sequence

from ..data.corpus import Corpus
from ..errors import BlindnerError, unknown_name, warn
from ..runs.results import Conditions
from ..systems.parts import Part
from .domains import Domain, check_trainable, domains_of, parts_of
from .folds import MEAN, TEST_ONLY_MEAN, Setup, TestSet


class Selection:
    def __init__(self, corpus: Corpus, seed: int, conditions: Conditions) -> None:
        self._domains, self._conditions = domains_of(corpus, seed), conditions
        self.parts = parts_of(self._domains.values())
        if conditions.score_on not in ("all", "test"):
            raise unknown_name("part to score on", conditions.score_on, ("all", "test"))
        if len(self._domains) < 2:
            raise BlindnerError(
                "Leaving one domain out takes two or more, and the corpus has only "
                f"{corpus.domains[0]!r}. Give a folder with a file or a folder for each domain, "
                "or a manifest."
            )
        for domain in self._named("source domain", conditions.sources or ()):
            if not domain.is_source:
                raise BlindnerError(f"{domain.name!r} has only a test split, so it is no source.")
        allowed = conditions.sources or self._domains
        #: In the corpus's order, so that the order of their names changes no result.
        self.sources = [d for d in self._domains.values() if d.is_source and d.name in allowed]

    def targets(self, names: Sequence[str] | None) -> list[Domain]:
        """By default the domains that were not named as sources, or all if none is left."""
        named_sources = self._conditions.sources or ()
        others = [name for name in self._domains if name not in named_sources]
        targets = self._named("target domain", names or others or list(self._domains))
        lacking = [d.name for d in targets if self._conditions.score_on == "test" and not d.test]
        if lacking and (names or len(lacking) == len(targets)):
            raise BlindnerError(f"There is no test split to score in {', '.join(lacking)}.")
        if lacking:
            warn(f"Left out, for lack of a test split to score: {', '.join(lacking)}.")
        return [domain for domain in targets if domain.name not in lacking]

    def sources_for(self, target: Domain) -> list[Domain]:
        others = [domain for domain in self.sources if domain is not target]
        if not others:
            why = "a domain that has only a test split is never a source"
            remedy = "Choose others with `targets=`, or rename the files."
            if self._conditions.sources:
                why, remedy = "it is the only source", "Name another with `sources=`."
            raise BlindnerError(
                f"Nothing is left to train on for the target {target.name!r}: {why}. {remedy}"
            )
        check_trainable(parts_of(others))
        return others

    def test(self, setup: Setup, target: Domain) -> TestSet:
        """Domains with a test split only are never sources, so they get a mean of their own."""
        mean = MEAN if target.is_source else TEST_ONLY_MEAN
        if self._conditions.score_on == "test" and target.test:
            return TestSet.of(setup, target.test, mean)
        return TestSet(setup, target.parts, target.order, mean)

    def text_of(self, target: Domain) -> tuple[Part, ...]:
        """The parts of the target whose unlabelled text may be read."""
        return target.parts if self._conditions.target_text else ()

    def _named(self, kind: str, names: Sequence[str]) -> list[Domain]:
        for name in names:
            if name not in self._domains:
                raise unknown_name(kind, name, self._domains)
        return [self._domains[name] for name in names]
