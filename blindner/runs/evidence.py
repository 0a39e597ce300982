"""What a report needs beside results and predictions. This is the layout of evidence.json."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..systems.base import TopicSummary

EVIDENCE = "evidence.json"


@dataclass(frozen=True)
class Split:
    """`digest` covers the tokens, columns and spans."""

    domain: str
    split: str
    documents: int
    tokens: int
    digest: str


@dataclass(frozen=True)
class Shift:
    """A word is a token with a letter, in any case; a mention is an entity's exact text.

    Those two are counted by occurrence. `known_mentions` lists the target's gold and predicted
    mentions that the sources have too. `distinctive_topic` holds the top words of the topic whose
    share in the target most exceeds its share in the sources.
    """

    words: int
    unseen_words: int
    mentions: int
    unseen_mentions: int
    types: dict[str, int]
    source_types: dict[str, int]
    topic_divergence: float | None
    distinctive_topic: list[str]
    known_mentions: list[str]


@dataclass(frozen=True)
class FittedPart:
    """All that reached one fitted part, directly or through other parts.

    `text` and `labels` give splits by domain, and `files` a digest by name. `saw_target` says
    whether any of that is text that the outcome is scored on.
    """

    name: str
    text: dict[str, list[str]]
    labels: dict[str, list[str]]
    files: dict[str, str]
    saw_target: bool


@dataclass(frozen=True)
class Evidence:
    """`shifts` are by target, and `fits`, `confidences` and `topic_models` by an outcome's key.

    Confidences follow the predicted spans of the outcome's file. `topic_models` names entries of
    `topics`, since outcomes share models.
    """

    versions: dict[str, str]
    splits: list[Split] = field(default_factory=list)
    shifts: dict[str, Shift] = field(default_factory=dict)
    fits: dict[str, list[FittedPart]] = field(default_factory=dict)
    confidences: dict[str, list[float]] = field(default_factory=dict)
    topic_models: dict[str, list[str]] = field(default_factory=dict)
    topics: dict[str, list[TopicSummary]] = field(default_factory=dict)
    #: The wall time of all the commands that made the run, and the last one's cores. These vary,
    #: so they are stored apart.
    seconds: float | None = None
    jobs: int | None = None
