"""What a run records beside its tables, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Trial:
    """A candidate's F1 on held-out source documents."""

    settings: dict[str, Any]
    f1: float


@dataclass(frozen=True)
class Gap:
    """F1 on a target's test split, without and with its other splits in training."""

    blind: float
    in_domain: float


@dataclass(frozen=True)
class DomainScores:
    """F1 from 0 to 100, as the mean over seeds. `micro` pools the domains' entities."""

    by_domain: dict[str, float]
    micro: float
    macro: float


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
class SystemFit:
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
