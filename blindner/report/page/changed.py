"""What changed? The sentences that each system fixed or broke, as data for the page's script."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from jinja2.utils import htmlsafe_json_dumps

from ...data.document import Span
from ...evaluation.changes import EFFECTS, Change, changes
from ...experiment.run import Run
from .. import tables
from ..layout import printable
from ..setups import SetupView
from ..sheet import Line, Table

# The sentences get this many bytes of the page, however large the corpus is.
_BUDGET = 1_800_000
_CONTEXT, _MOST_TOKENS, _LONGEST_TOKEN = 20, 120, 60


class _Group(NamedTuple):
    """All that the page can filter by."""

    system: str
    baseline: str
    domain: str
    effect: str
    types: tuple[str, ...]


@dataclass(frozen=True)
class Changed:
    """Each of `groups` has its filters' values, its number of sentences, and those that fit."""

    counts: Table
    filters: dict[str, list[str]]
    groups: list[dict[str, Any]]


def changed_sentences(run: Run, setups: Sequence[SetupView]) -> Changed | None:
    found: defaultdict[_Group, list[Change]] = defaultdict(list)
    lines: list[Line] = []
    for setup in setups:
        baseline = setup.comparison.baseline
        for system in tables.others_of(setup.comparison):
            effects: Counter[str] = Counter()
            domains = [
                d for s, d in setup.outcomes if s == system and (baseline, d) in setup.outcomes
            ]
            for domain in domains:
                gold, before = run.tagged(setup.outcomes[baseline, domain].key)
                _, after = run.tagged(setup.outcomes[system, domain].key)
                names = printable(system), printable(baseline), printable(setup.label(domain))
                for change in changes(gold, before, after):
                    types = tuple(sorted({printable(span.type) for span in change.spans}))
                    found[_Group(*names, change.effect, types)].append(change)
                    effects[change.effect] += 1
            counts = (f"{effects[effect]:,}" for effect in EFFECTS)
            covered = f"{len(domains)} of {len(setup.comparison.domains)}"
            lines += [[setup.label(system), baseline, covered, *counts]] * bool(domains)
    if not lines:
        return None
    note = (
        "Fixed: every span that differs is a gold one gained or a wrong one lost. Broke: the "
        "reverse. Mixed: some of each."
    )
    header = ["System", "Against", "Domains", *map(str.capitalize, EFFECTS)]
    return Changed(
        Table("Sentences tagged differently", header, lines, [note], stubs=2),
        {
            "system": list(dict.fromkeys(group.system for group in found)),
            "domain": list(dict.fromkeys(group.domain for group in found)),
            "type": sorted({name for group in found for name in group.types}),
            "effect": list(EFFECTS),
        },
        _within_budget(found),
    )


def _within_budget(found: dict[_Group, list[Change]]) -> list[dict[str, Any]]:
    """Groups take turns, so that a rare type keeps its sentences while a common one is sampled."""
    groups: dict[_Group, dict[str, Any]] = {
        group: {**group._asdict(), "count": len(own), "sentences": []}
        for group, own in found.items()
    }
    left = _BUDGET - len(htmlsafe_json_dumps(list(groups.values())))
    turns = zip_longest(*(_shuffled(group, own) for group, own in found.items()))
    for group, change in filter(None, chain.from_iterable(turns)):
        record = _record(change)
        left -= len(htmlsafe_json_dumps(record, separators=(",", ":"))) + 1
        if left < 0:
            break
        groups[group]["sentences"].append(record)
    return list(groups.values())


def _shuffled(group: _Group, own: list[Change]) -> Iterator[tuple[_Group, Change]]:
    return ((group, change) for change in random.Random(0).sample(own, len(own)))


def _record(change: Change) -> list[Any]:
    """The document's number, the tokens near the change, and the three sets of spans."""
    tokens, sets = change.gold.tokens, (change.gold.spans, change.before, change.after)
    first = max(0, min(span.start for span in change.spans) - _CONTEXT)
    end = min(max(span.end for span in change.spans) + _CONTEXT, first + _MOST_TOKENS, len(tokens))
    shown = [
        printable(token if len(token) <= _LONGEST_TOKEN else token[:_LONGEST_TOKEN] + "…")
        for token in tokens[first:end]
    ]
    shown = ["…"] * (first > 0) + shown + ["…"] * (end < len(tokens))
    shift = (first > 0) - first

    def placed(span: Span) -> list[Any]:
        ends = max(span.start, first) + shift, min(span.end, end) + shift
        return [*ends, printable(span.type), int(span in change.gold.spans)]

    spans = ([placed(s) for s in own if s.start < end and first < s.end] for own in sets)
    return [change.document, shown, *spans]
