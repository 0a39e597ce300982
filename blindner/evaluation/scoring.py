"""One system's scores: overall, per type and per domain, with intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from ..data.corpus import DEFAULT_DOMAIN, Corpus
from ..data.document import Document
from ..errors import BlindnerError, warn
from ..settings.sections import SignificanceSettings
from .counts import Counts, Scores, count_spans
from .paired import DomainGroup, PairedDomain


@dataclass(frozen=True, slots=True)
class Evaluation(Scores):
    """Scores over all documents, and their parts.

    `interval` is a 95% bootstrap interval for F1, or None where documents are too few for one.
    `by_domain` is empty unless the gold has several domains.
    """

    interval: tuple[float, float] | None
    documents: int
    effective_documents: float
    by_type: dict[str, Scores]
    by_domain: dict[str, Evaluation] = field(default_factory=dict)


def score(gold: Sequence[Document] | Corpus, predicted: Sequence[Document] | Corpus) -> Evaluation:
    """Exact-span scores of `predicted`, which holds the text of `gold` in the same order."""
    wanted = gold.documents if isinstance(gold, Corpus) else gold
    found = predicted.documents if isinstance(predicted, Corpus) else predicted
    counts = count_spans(wanted, found)
    if not counts.documents:
        raise BlindnerError("There are no documents to score.")
    if not counts.overall.gold:
        warn("The gold has no entities, so every score is 0.")
    members: dict[str, list[int]] = {}
    for index, document in enumerate(wanted):
        members.setdefault(document.domain or DEFAULT_DOMAIN, []).append(index)
    overall = _evaluate(counts)
    if len(members) == 1:
        return overall
    parts = {name: Counts(counts.types, counts.array[members[name]]) for name in sorted(members)}
    return replace(overall, by_domain={name: _evaluate(part) for name, part in parts.items()})


def _evaluate(counts: Counts) -> Evaluation:
    # No name enters the seed, so the same documents get the same interval under any file name.
    domain = PairedDomain("", {"system": [counts]}, SignificanceSettings().resamples, seed=0)
    return Evaluation(
        **asdict(counts.overall),
        interval=DomainGroup([domain]).interval("system"),
        documents=domain.documents,
        effective_documents=domain.effective_documents,
        by_type={name: s for name, s in counts.by_type.items() if s.gold or s.predicted},
    )
