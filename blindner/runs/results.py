"""What a run found, as plain data. This is the layout of results.json."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..errors import BlindnerError
from ..evaluation import Comparison, Scores
from ..experiment.tuning import Trial

Setup = Literal["blind", "in-domain"]


@dataclass(frozen=True)
class Outcome:
    """One system on one target with one seed. `key` changes with anything that shaped it.

    `predictions` is a path inside the run folder.
    """

    system: str
    domain: str
    seed: int
    setup: Setup
    key: str
    predictions: str
    sources: list[str]
    chosen: dict[str, Any]
    trials: list[Trial]
    overall: Scores
    by_type: dict[str, Scores]


@dataclass(frozen=True)
class Failure:
    """An outcome that is missing, since a task that it needed failed."""

    system: str
    domain: str
    seed: int
    setup: str
    reason: str


def reason_of(error: BaseException) -> str:
    if isinstance(error, BlindnerError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def nothing_succeeded(failures: Sequence[Failure]) -> BlindnerError:
    first = failures[0]
    return BlindnerError(
        f"Every system failed on every domain. For {first.system} on {first.domain}: {first.reason}"
    )


@dataclass(frozen=True)
class Gap:
    """F1 on a target's test split, without and with its other splits in training."""

    blind: float
    in_domain: float


@dataclass(frozen=True)
class Signature:
    """The command that repeats a run, and the digests of what it read."""

    command: str
    blindner: str
    corpus: str
    files: dict[str, str]


@dataclass(frozen=True)
class Results:
    """`settings` and `grids` are by system; `gaps` by domain, then system."""

    kind: Literal["lodo", "ablation", "comparison"]
    corpus: str
    caveat: str | None
    seeds: list[int]
    settings: dict[str, dict[str, Any]]
    grids: dict[str, dict[str, list[Any]]]
    comparison: Comparison
    outcomes: list[Outcome]
    unseen_types: dict[str, list[str]]
    warnings: list[str]
    signature: Signature
    gaps: dict[str, dict[str, Gap]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
