"""What a protocol gives the engine: which documents train, and which are scored where."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..data.corpus import Corpus
from ..data.document import Document
from ..runs.results import Conditions, Coordinates
from ..systems.parts import Part, Text, documents_of

Value = TypeVar("Value")
MEAN, TEST_ONLY_MEAN, MACRO = "mean", "mean, test-only", "macro"


@dataclass(frozen=True)
class Setup:
    """One table of a run. `folder` is where its predictions go.

    An aside has outcomes but no table.
    """

    name: str
    folder: str = "predictions/{system}"
    at: Coordinates = field(default_factory=Coordinates)
    is_domain_known: bool = False
    is_aside: bool = False


@dataclass(frozen=True, eq=False)
class TestSet:
    """One row of a table, which counts towards the `mean` of that name.

    `order` gives each document of `parts` its place among the stored predictions.
    """

    setup: Setup
    parts: tuple[Part, ...]
    order: Sequence[int]
    mean: str

    __test__ = False  # pytest would take the name for a test's

    @classmethod
    def of(cls, setup: Setup, part: Part, mean: str = MEAN) -> TestSet:
        return cls(setup, (part,), range(len(part.documents)), mean)

    @property
    def domain(self) -> str:
        return self.parts[0].domain

    @property
    def gold(self) -> tuple[Document, ...]:
        return tuple(document.as_gold() for document in documents_of(self.parts))

    def texts(self, tell_domain: bool = False) -> list[Text]:
        """All that a system gets of it."""
        domain = self.domain if tell_domain and self.setup.is_domain_known else None
        return [Text(part.table, domain) for part in self.parts]

    def in_order(self, values: Sequence[Value]) -> list[Value]:
        """From a value for each document of `gold`, to the order in which they are stored."""
        return [values[number] for number in sorted(range(len(values)), key=self.order.__getitem__)]


@dataclass(frozen=True, eq=False)
class Fold:
    """Each system is tuned and fitted once on `sources`, and then tags each of `tests`.

    `name` is for progress, which otherwise goes by system. `unlabelled` is text of the target
    that systems may read as external text.
    """

    sources: tuple[Part, ...]
    tests: tuple[TestSet, ...]
    name: str = ""
    unlabelled: tuple[Part, ...] = ()


@dataclass(frozen=True)
class Design:
    """`parts` are all that the run's hash of the corpus covers."""

    folds: Sequence[Fold]
    parts: Sequence[Part]
    warnings: Sequence[str] = ()
    conditions: Conditions = field(default_factory=Conditions)
    #: To be shown under the tables.
    notes: Sequence[str] = ()


#: From a corpus, and the seed of any splits that must be drawn.
Protocol = Callable[[Corpus, int], Design]
