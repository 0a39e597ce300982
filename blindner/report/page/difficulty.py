"""Why is this domain hard?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...diagnostics.shift import divergence, pooled
from ...evaluation import Row
from ...runs.evidence import Shift
from ...runs.run import Run
from ..figures.style import COLOURS
from ..setups import SetupView
from ..sheet import Entry, Line, Table

_NOTES = (
    "Unseen: the share of the target's words (tokens with a letter, in any case) or gold mentions "
    "(exact text) that occur nowhere in its sources.",
    "Divergences are Jensen-Shannon, in bits: 0 for equal mixes and 1 for disjoint ones. The "
    "topics are those of one LDA over a sample of every domain, fitted for this page alone.",
)
_GAP_NOTE = "The blind gap is the F1 that {} gains on the test split by training on the target too."


@dataclass(frozen=True)
class Difficulty:
    """`mixes` gives, for each domain, its own and its sources' share of each of `types`."""

    table: Table | None
    types: list[str]
    mixes: dict[str, dict[str, list[float]]]


def difficulty(run: Run, setups: Sequence[SetupView]) -> Difficulty:
    shifts = run.evidence.shifts
    counts: dict[str, dict[str, Mapping[str, int]]] = {}
    for setup in setups:
        for (_, domain), outcome in setup.outcomes.items():
            counts[domain] = {"target": {name: s.gold for name, s in outcome.by_type.items()}}
            if domain in shifts:
                counts[domain]["sources"] = shifts[domain].source_types
    totals = +pooled(Counter(mix) for sides in counts.values() for mix in sides.values())
    types = [name for name, _ in totals.most_common()]
    if has_rest := len(types) > len(COLOURS):
        types = types[: len(COLOURS) - 1]

    def shares(mix: Mapping[str, int]) -> list[float]:
        total, named = sum(mix.values()), [mix.get(name, 0) for name in types]
        rest = [total - sum(named)] if has_rest else []
        return [100 * n / (total or 1) for n in (*named, *rest)]

    return Difficulty(
        _table(run, setups) if shifts else None,
        [*types, "other types"] if has_rest else types,
        {
            name: {side: shares(mix) for side, mix in sides.items()}
            for name, sides in counts.items()
        },
    )


def _table(run: Run, setups: Sequence[SetupView]) -> Table:
    gaps = run.results.gaps
    baseline = setups[0].comparison.baseline
    rows: dict[str, Row] = {}
    for row in (row for setup in setups for row in setup.comparison.domains):
        rows.setdefault(row.name, row)

    def line(row: Row, shift: Shift) -> Line:
        gap = gaps.get(row.name, {}).get(baseline)
        types = sorted(shift.types | shift.source_types)
        sides = ([mix.get(name, 0) for name in types] for mix in (shift.types, shift.source_types))
        return [
            row.name,
            f"{row.cells[baseline].f1:.2f}" if baseline in row.cells else "-",
            *([f"{gap.in_domain - gap.blind:.2f}" if gap else "-"] if gaps else []),
            _percent(shift.unseen_words, shift.words),
            _percent(shift.unseen_mentions, shift.mentions),
            _bits(divergence(*sides)),
            _bits(shift.topic_divergence),
            " ".join(shift.distinctive_topic),
        ]

    header = ["Target", f"F1 of {baseline}", *(["Blind gap"] if gaps else []), "Unseen words"]
    header += ["Unseen mentions", "Type divergence", "Topic divergence", "Most distinctive topic"]
    return Table(
        "Each target beside its sources",
        header,
        [line(rows[name], shift) for name, shift in run.evidence.shifts.items() if name in rows],
        [*_NOTES, _GAP_NOTE.format(baseline)] if gaps else _NOTES,
        left=[len(header) - 1],
    )


def _percent(part: int, whole: int) -> Entry:
    return Entry(f"{part / whole:.1%}", shade=part / whole) if whole else Entry("-")


def _bits(value: float | None) -> Entry:
    return Entry("-") if value is None else Entry(f"{value:.3f}", shade=value)
