"""What a run of any protocol found, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ..evaluation import Comparison, Scores
from .analyses import Confusion, DomainScores, Gap, InDomainScores, SystemFit, Trial

Kind = Literal["lodo", "ablation", "comparison", "multidomain", "matrix", "curve"]
#: A system, a set-up and a domain.
Cell = tuple[str, str, str]
#: The set-up of a run that leaves each domain out, and that of its in-domain reference.
BLIND, IN_DOMAIN = "blind", "in-domain"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One system on one domain in one set-up with one seed.

    `key` changes with anything that shaped it. `predictions` is a path inside the run folder.
    """

    system: str
    domain: str
    seed: int
    setup: str
    key: str
    predictions: str
    sources: list[str] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    overall: Scores
    by_type: dict[str, Scores]

    @property
    def cell(self) -> Cell:
        return self.system, self.setup, self.domain


@dataclass(frozen=True)
class Failure:
    """An outcome that is missing, since a task that it needed failed."""

    system: str
    domain: str
    seed: int
    setup: str
    reason: str

    @property
    def cell(self) -> Cell:
        return self.system, self.setup, self.domain


@dataclass(frozen=True, kw_only=True)
class Coordinates:
    """Where a set-up stands in a matrix or on a curve. `recased` is "lower" or "upper"."""

    source: str | None = None
    shots: int | None = None
    fraction: float | None = None
    recased: str | None = None


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What holds for all of a run's folds. `sources` is None for every other domain."""

    sources: list[str] | None = None
    score_on: str = "all"
    target_text: bool = False


@dataclass(frozen=True)
class SetupResults(Coordinates):
    """One table: the systems compared on some domains. `comparison` is None if none has a score.

    A system is `refused`, for the reason given, if it needs a domain label that the set-up
    withholds. Only a set-up that pools its domains has `scores`; there, a system with any hole
    is `failed`, and the baseline is the run's or else the first that has scores.
    """

    domains: list[str]
    scores: dict[str, DomainScores]
    refused: dict[str, str]
    failed: dict[str, str]
    comparison: Comparison | None
    #: Why it is not blind; empty if it is.
    not_blind: str = ""


@dataclass(frozen=True)
class Signature:
    """The command that repeats a run, and the digests of what it read."""

    command: str
    blindner: str
    corpus: str
    files: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Results(Conditions):
    """`settings` and `grids` are by system. `unseen_types` are those that training lacks.

    `notes` are to be shown under the tables. `trends` compare each system with itself across the
    set-ups of a curve or of recased text, which stand in the place of systems there.

    The fields from `gaps` on are analyses that only some protocols make. `gaps` are by domain,
    then system. `milliseconds` is each system's CPU time to tag one sentence in each set-up;
    unlike all else here, it varies between runs.
    """

    kind: Kind
    corpus: str
    caveat: str | None
    seeds: list[int]
    systems: list[str]
    baseline: str
    settings: dict[str, dict[str, Any]]
    grids: dict[str, dict[str, list[Any]]]
    setups: dict[str, SetupResults]
    outcomes: list[Outcome]
    unseen_types: dict[str, list[str]]
    warnings: list[str]
    signature: Signature
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    trends: dict[str, Comparison] = field(default_factory=dict)
    gaps: dict[str, dict[str, Gap]] = field(default_factory=dict)
    zero_shot_corpus: str | None = None
    in_domain: dict[str, InDomainScores] = field(default_factory=dict)
    confusions: list[Confusion] = field(default_factory=list)
    milliseconds: dict[str, dict[str, float]] = field(default_factory=dict)
    fits: list[SystemFit] = field(default_factory=list)

    @property
    def is_along_an_axis(self) -> bool:
        """Whether all its set-ups score the same documents."""
        return self.kind not in ("matrix", "multidomain")
