"""Choosing a recipe's tuned settings, from source documents alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ..data.document import Document
from ..errors import warn
from ..evaluation import Counts, count_spans
from ..execution.tasks import Task
from ..systems.base import System
from ..systems.parts import Part, Prediction
from ..systems.recipes import Choice, Recipe
from ..systems.resources import Resources
from .protocol import Fold, tuning_folds


@dataclass(frozen=True)
class Trial:
    """A candidate's F1 on held-out source documents."""

    settings: Choice
    f1: float


@dataclass(frozen=True)
class Candidate:
    choice: Choice
    system: System
    tests: list[Task[list[float]]]


class Tuning:
    """The candidates of one recipe for one set of sources."""

    def __init__(
        self, recipe: Recipe, sources: tuple[Part, ...], seed: int, resources: Resources
    ) -> None:
        recipe = _narrowed(recipe, sources, seed, resources)
        choices, settings = recipe.choices(), recipe.settings.tuning
        folds = tuning_folds(sources, settings) if len(choices) > 1 else []
        if len(choices) > 1 and not folds:
            names = ", ".join(dict.fromkeys(part.domain for part in sources))
            warn(
                f"Too few entities in {names} to hold any out, so {' and '.join(recipe.grid)} "
                "cannot be tuned. The first value of each is used."
            )
            choices = choices[:1]
        self.candidates = []
        for choice in choices:
            system = recipe.system(choice, seed, resources)
            tests = [_test(system, fold, pooled=settings.scheme == "splits") for fold in folds]
            self.candidates.append(Candidate(choice, system, tests))

    @property
    def tests(self) -> list[Task[list[float]]]:
        return [test for candidate in self.candidates for test in candidate.tests]

    def trials(self, scores: Mapping[str, list[float]]) -> list[Trial]:
        return [
            Trial(candidate.choice, fmean(f1 for t in candidate.tests for f1 in scores[t.key]))
            for candidate in self.candidates
            if candidate.tests
        ]

    def best(self, scores: Mapping[str, list[float]]) -> Candidate:
        f1s = [trial.f1 for trial in self.trials(scores)]
        return self.candidates[f1s.index(max(f1s)) if f1s else 0]


def _narrowed(recipe: Recipe, sources: Sequence[Part], seed: int, resources: Resources) -> Recipe:
    """The recipe without the part of its grid that changes nothing, as lda.topics does for crf."""
    choices = recipe.choices()
    keys = [recipe.system(choice, seed, resources).fit(sources).key for choice in choices]

    def matters(name: str) -> bool:
        rests = [repr({**choice, name: None}) for choice in choices]
        return len(recipe.grid[name]) == 1 or len(set(zip(rests, keys, strict=True))) > len(
            set(rests)
        )

    return replace(recipe, grid={name: own for name, own in recipe.grid.items() if matters(name)})


def _test(system: System, fold: Fold, pooled: bool) -> Task[list[float]]:
    domains = [part.domain for part in fold.target]
    units = [0 if pooled else domains.index(domain) for domain in domains]
    gold = [part.labelled for part in fold.target]
    return Task(_f1_by_unit, system.predict(fold.sources, fold.target), gold, units)


def _f1_by_unit(
    prediction: Prediction, parts: Sequence[Sequence[Document]], units: Sequence[int]
) -> list[float]:
    """The F1 of each set of parts that share a number in `units`."""
    gold = [document for part in parts for document in part]
    counts = count_spans(gold, prediction.applied_to(gold))
    unit_of = [unit for unit, part in zip(units, parts, strict=True) for _ in part]
    return [
        Counts(counts.types, counts.array[[own == unit for own in unit_of]]).overall.f1
        for unit in dict.fromkeys(units)
    ]
