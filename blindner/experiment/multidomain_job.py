"""One system with one seed: a single training, and what it tags in every set-up."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath

from ..evaluation import Counts
from ..execution.tasks import Task, digest
from ..systems.base import System
from ..systems.neural import NeuralSystem
from ..systems.parts import Part, Prediction
from ..systems.recipes import Recipe
from .evidence import Attempt
from .multidomain_results import SetupName, SetupOutcome
from .multidomain_setups import Setups
from .protocol import Fold
from .study import Study, on_behalf_of
from .tuning import Candidate, Tuning

#: A set-up, and one of its domains.
Cell = tuple[SetupName, Part]


class SetupJob:
    def __init__(self, study: Study, name: str, recipe: Recipe, setups: Setups, seed: int) -> None:
        self.name, self.seed, self._sources = name, seed, setups.sources
        self.is_first_seed = seed == study.request.seed
        with on_behalf_of(name):
            self.tuning = Tuning(recipe, setups.sources, seed, study.resources)
            systems = [candidate.system for candidate in self.tuning.candidates]
            reasons = (own.why_label_is_needed for own in systems if isinstance(own, NeuralSystem))
            #: Why it takes part only where the domain is known.
            self.refusal = next(filter(None, reasons), None)
            self.cells = [
                (setup, part)
                for setup, parts in setups.targets.items()
                for part in parts
                if setup == "known" or not self.refusal
            ]
            self.possible = [self.predictions(system) for system in systems]
        self.keys = {cell: self._key(cell) for cell in self.cells}

    def predictions(self, system: System) -> dict[Cell, Task[Prediction]]:
        told = system.predict_known if isinstance(system, NeuralSystem) else system.predict
        return {
            (setup, part): (told if setup == "known" else system.predict)(
                self._sources, [part], confidences=True
            )
            for setup, part in self.cells
        }

    def chosen(self, scores: Mapping[str, list[float]]) -> Candidate | None:
        """None if a candidate failed, since a choice among the rest would be another system."""
        is_whole = all(test.key in scores for test in self.tuning.tests)
        return self.tuning.best(scores) if is_whole else None

    def attempt(self, cell: Cell, task: Task[Prediction], prediction: Prediction) -> Attempt:
        part = cell[1]
        return Attempt(
            key=self.keys[cell],
            system=self.name,
            domain=part.domain,
            seed=self.seed,
            fold=Fold(self._sources, (part,)),
            task=task,
            prediction=prediction,
            tagged=(part.documents, prediction.applied_to(part.documents)),
            tuning=self.tuning.tests,
        )

    def outcome(self, cell: Cell, counts: Counts, file_name: str) -> SetupOutcome:
        setup, part = cell
        path = PurePosixPath(
            "" if self.is_first_seed else f"seeds/{self.seed}",
            "predictions",
            self.name,
            "unknown" if setup == "unknown" else "",
            f"{file_name}.conll",
        )
        return SetupOutcome(
            system=self.name,
            domain=part.domain,
            seed=self.seed,
            setup=setup,
            key=self.keys[cell],
            predictions=str(path),
            overall=counts.overall,
            by_type=counts.by_type,
        )

    def _key(self, cell: Cell) -> str:
        setup, part = cell
        tasks = (*self.tuning.tests, *(own[cell] for own in self.possible), part.labelled)
        return digest(self.name, setup, part.domain, str(self.seed), *(task.key for task in tasks))
