"""Choosing a recipe's tuned settings, from source documents alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ..data.document import Document
from ..errors import BlindnerError, warn
from ..evaluation import Counts, count_spans
from ..execution.tasks import Task
from ..runs.analyses import Trial
from ..settings.sections import TuningSettings
from ..systems.base import System
from ..systems.parts import Part, Prediction, Text
from ..systems.recipes import Choice, Recipe
from ..systems.resources import Resources
from .domains import has_entities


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
        #: The settings among whose values it chooses.
        self.grid = recipe.grid
        choices, settings = recipe.choices(), recipe.settings.tuning
        folds = tuning_folds(sources, settings) if len(choices) > 1 else []
        if len(choices) > 1 and not folds:
            names = ", ".join(dict.fromkeys(part.domain for part in sources))
            warn(
                f"Too few entities in {names} to hold any out, so {' and '.join(recipe.grid)} "
                "cannot be tuned. The first value of each is used."
            )
            choices = choices[:1]
        #: By key, the result of each of `tests` that has succeeded. The engine fills it in.
        self.scores: Mapping[str, list[float]] = {}
        self.candidates = []
        for choice in choices:
            system = recipe.system(choice, seed, resources)
            tests = [_test(system, *fold, pooled=settings.scheme == "splits") for fold in folds]
            self.candidates.append(Candidate(choice, system, tests))

    @property
    def tests(self) -> list[Task[list[float]]]:
        return [test for candidate in self.candidates for test in candidate.tests]

    @property
    def unscored(self) -> list[Task[list[float]]]:
        return [test for test in self.tests if test.key not in self.scores]

    @property
    def trials(self) -> list[Trial]:
        return [
            Trial(candidate.choice, fmean(f1 for t in candidate.tests for f1 in self.scores[t.key]))
            for candidate in self.candidates
            if candidate.tests
        ]

    @property
    def best(self) -> Candidate:
        f1s = [trial.f1 for trial in self.trials]
        return self.candidates[f1s.index(max(f1s)) if f1s else 0]


def warn_of_idle_grid(grid: Iterable[str], tunings: Sequence[Tuning]) -> None:
    for name in grid:
        if not any(name in tuning.grid for tuning in tunings):
            warn(f"No system here reads {name}, so its `grid=` changes nothing.")


def tuning_folds(
    sources: Sequence[Part], settings: TuningSettings
) -> list[tuple[list[Part], list[Part]]]:
    """Parts to fit on and parts to score; none if the sources are too small to hold any out."""
    if settings.scheme == "splits":
        held_out = [[part for part in sources if part.split != "train"]]
    else:
        names = list(dict.fromkeys(part.domain for part in sources))
        if len(names) < 2:
            raise BlindnerError(
                f"tuning.scheme=domains holds out source domains, and {names[0]!r} is the only "
                "one. Use tuning.scheme=splits."
            )
        count = min(settings.folds, len(names))
        held_out = [[p for p in sources if p.domain in names[i::count]] for i in range(count)]
    folds = (([part for part in sources if part not in out], out) for out in held_out)
    return [fold for fold in folds if all(map(has_entities, fold))]


def _narrowed(recipe: Recipe, sources: Sequence[Part], seed: int, resources: Resources) -> Recipe:
    """The recipe without the part of its grid that changes nothing, as lda.topics does for crf."""
    choices = recipe.choices()
    keys = [recipe.system(choice, seed, resources).fit(sources).key for choice in choices]

    def matters(name: str) -> bool:
        rests = [repr({**choice, name: None}) for choice in choices]
        if len(recipe.grid[name]) == 1:
            return True
        return len(set(zip(rests, keys, strict=True))) > len(set(rests))

    return replace(recipe, grid={name: row for name, row in recipe.grid.items() if matters(name)})


def _test(
    system: System, sources: Sequence[Part], held_out: Sequence[Part], pooled: bool
) -> Task[list[float]]:
    domains = [part.domain for part in held_out]
    units = [0 if pooled else domains.index(domain) for domain in domains]
    tell = system.needs.domain == "needed"
    if tell and (unseen := set(domains) - {part.domain for part in sources}):
        raise BlindnerError(
            f"{system.needs.why_domain} No label fits the held-out {min(unseen)!r}."
        )
    texts = [Text(part.table, part.domain if tell else None) for part in held_out]
    gold = [part.labelled for part in held_out]
    return Task(_f1_by_unit, system.predict(sources, texts), gold, units, role="tune")


def _f1_by_unit(
    prediction: Prediction, parts: Sequence[Sequence[Document]], units: Sequence[int]
) -> list[float]:
    """The F1 of each set of parts that share a number in `units`, if it has entities."""
    gold = [document for part in parts for document in part]
    counts = count_spans(gold, prediction.applied_to(gold))
    unit_of = [unit for unit, part in zip(units, parts, strict=True) for _ in part]
    scores = (
        Counts(counts.types, counts.array[[its == unit for its in unit_of]]).overall
        for unit in dict.fromkeys(units)
    )
    return [unit.f1 for unit in scores if unit.gold]
