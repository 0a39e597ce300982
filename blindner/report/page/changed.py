"""What changed? The sentences that each system fixed or broke, as data for the page's script."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from jinja2.utils import htmlsafe_json_dumps

from ...data.document import Span
from ...data.table import numbered
from ...evaluation.changes import EFFECTS, Change, changes
from ...runs.run import Run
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
    """A group has its values as places in `names`, its size, and the sentences that fit."""

    counts: Table
    filters: dict[str, list[str]]
    names: list[str]
    groups: list[list[Any]]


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
            lines += [[setup.label(system), baseline, covered, *counts]] if domains else []
    if not lines:
        return None
    note = (
        "Fixed: every span that differs is a gold one gained or a wrong one lost. Broke: the "
        "reverse. Mixed: some of each."
    )
    header = ["System", "Against", "Domains", *map(str.capitalize, EFFECTS)]
    values = sorted({name for *place, types in found for name in (*place, *types)})
    return Changed(
        Table("Sentences tagged differently", header, lines, [note], stubs=2),
        {
            "system": list(dict.fromkeys(group.system for group in found)),
            "domain": list(dict.fromkeys(group.domain for group in found)),
            "type": sorted({name for group in found for name in group.types}),
            "effect": list(EFFECTS),
        },
        values,
        _within_budget(found, values),
    )


def _within_budget(found: dict[_Group, list[Change]], names: Sequence[str]) -> list[list[Any]]:
    """Groups take turns, so that a rare type keeps its sentences while a common one is sampled."""
    numbers, draws = numbered(names), random.Random(0)
    groups: list[list[Any]] = []
    queues = []
    for (*place, types), members in found.items():
        sentences: list[Any] = []
        groups.append([[numbers[name] for name in (*place, *types)], len(members), sentences])
        queues.append([(sentences, change) for change in draws.sample(members, len(members))])
    draws.shuffle(queues)
    left = _BUDGET - _size(groups)
    for sentences, change in filter(None, chain.from_iterable(zip_longest(*queues))):
        left -= _size(record := _record(change)) + 1
        if left < 0:
            break
        sentences.append(record)
    return groups


def _size(data: object) -> int:
    return len(htmlsafe_json_dumps(data, separators=(",", ":")))


def _record(change: Change) -> list[Any]:
    """The document's number, the tokens near the change, and the three sets of spans."""
    tokens, sets = change.gold.tokens, (change.gold.spans, change.before, change.after)
    first = max(0, min(span.start for span in change.spans) - _CONTEXT)
    end = min(max(span.end for span in change.spans) + _CONTEXT, first + _MOST_TOKENS, len(tokens))
    shown = [
        printable(token if len(token) <= _LONGEST_TOKEN else token[:_LONGEST_TOKEN] + "…")
        for token in tokens[first:end]
    ]
    before, after = ["…"] if first > 0 else [], ["…"] if end < len(tokens) else []
    shown, shift = [*before, *shown, *after], len(before) - first

    def placed(span: Span) -> list[Any]:
        ends = max(span.start, first) + shift, min(span.end, end) + shift
        return [*ends, printable(span.type), int(span in change.gold.spans)]

    spans = ([placed(s) for s in side if s.start < end and first < s.end] for side in sets)
    return [change.document, shown, *spans]
