"""What a multidomain run found, as plain data. This is the layout of its results.json."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ..evaluation import Comparison, Scores
from ..runs.results import Signature
from .tuning import Trial

#: The sources' test splits with and without their domain's name, and domains never trained on.
SetupName = Literal["known", "unknown", "zero-shot"]


@dataclass(frozen=True)
class SetupOutcome:
    """One system on one domain in one set-up with one seed.

    `key` changes with anything that shaped it. `predictions` is a path inside the run folder.
    """

    system: str
    domain: str
    seed: int
    setup: SetupName
    key: str
    predictions: str
    overall: Scores
    by_type: dict[str, Scores]


@dataclass(frozen=True)
class DomainScores:
    """F1 from 0 to 100, as the mean over seeds. `micro` pools the domains' entities."""

    by_domain: dict[str, float]
    micro: float
    macro: float


@dataclass(frozen=True)
class SetupResults:
    """Each system of the run is in just one of `scores`, `refused` and `failed`.

    The last two give the reason: a system is refused if it needs a domain label that the set-up
    withholds. `comparison` is of the scored systems, and None if there are none. Its one mean is
    the macro average. Its baseline is the run's, or where that has no scores the first that has.
    """

    domains: list[str]
    scores: dict[str, DomainScores]
    refused: dict[str, str]
    failed: dict[str, str]
    comparison: Comparison | None


@dataclass(frozen=True)
class InDomainScores:
    """The per-domain models of `system` on one set of domains.

    `models` is by the domain that a model was trained on. `oracle` takes for each sentence the
    model that is best for its domain's F1 by the gold labels, so it is an upper bound.
    """

    system: str
    models: dict[str, DomainScores]
    oracle: DomainScores


@dataclass(frozen=True)
class Confusion:
    """`sentences[i][j]` of the domain `actual[i]` were assigned to `predicted[j]`, over all seeds.

    `actual` lists the sources, then any zero-shot domains. With `oracle`, this is the choice
    among the in-domain models of `system` that uses gold labels; otherwise it is the system's own.
    """

    system: str
    oracle: bool
    actual: list[str]
    predicted: list[str]
    sentences: list[list[int]]


@dataclass(frozen=True)
class NetworkFit:
    """One network's training. `name` is empty for a system's only network.

    `dev_scores` has one figure an epoch: F1, or a domain classifier's accuracy, from 0 to 100.
    It is empty without dev data. `best_epoch`, counted from 1, is the one that was kept.
    """

    name: str
    dev_scores: list[float]
    best_epoch: int


@dataclass(frozen=True)
class Fit:
    """What one system saw with one seed: for each domain, its documents by split.

    `held_out` documents only chose the epoch. `chosen` and `trials` are of any tuned settings.
    """

    system: str
    seed: int
    trained_on: dict[str, dict[str, int]]
    held_out: dict[str, dict[str, int]]
    chosen: dict[str, Any]
    trials: list[Trial]
    networks: list[NetworkFit]


@dataclass(frozen=True)
class MultidomainResults:
    """`settings`, `grids` and `milliseconds` are by system.

    `setups` lacks "zero-shot" if there is no such domain. `in_domain` has "known" for the sources'
    test splits and "zero-shot", and is empty if no system has in-domain models. `milliseconds` is
    the CPU time to tag one sentence in each set-up; unlike all else here, it varies between runs.
    `unseen_types` are by domain, the entity types that training lacks.
    """

    kind: Literal["multidomain"]
    corpus: str
    zero_shot_corpus: str | None
    caveat: str | None
    seeds: list[int]
    systems: list[str]
    baseline: str
    settings: dict[str, dict[str, Any]]
    grids: dict[str, dict[str, list[Any]]]
    setups: dict[SetupName, SetupResults]
    in_domain: dict[SetupName, InDomainScores]
    confusions: list[Confusion]
    milliseconds: dict[str, dict[SetupName, float]]
    fits: list[Fit]
    outcomes: list[SetupOutcome]
    unseen_types: dict[str, list[str]]
    warnings: list[str]
    signature: Signature
