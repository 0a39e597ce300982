"""Where do the errors fall?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ...diagnostics.shift import mention
from ...evaluation import breakdown
from ...evaluation.breakdown import Breakdown, IsSeen
from ...runs.run import Run
from .. import tables
from ..setups import SetupView
from ..sheet import Entry, Line, Table
from .plots import Plot, Series, line_plot

#: For each predicted entity, its confidence and whether it is correct.
Judged = list[tuple[float, bool]]

_FACETS = {
    "type": (),
    "novelty": breakdown.NOVELTIES,
    "length": breakdown.LENGTHS,
    "casing": breakdown.CASINGS,
}
_THRESHOLDS = (0, 0.5, 0.7, 0.9, 0.99)
_BINS, _FEWEST_IN_BIN = 10, 5
_MOST_TYPES = 20
# Over all domains and systems. Beyond it, only the pooled domains get confusion matrices.
_MOST_CONFUSION_CELLS = 25_000


@dataclass(frozen=True)
class Mistakes:
    """Of one domain, or of all. `absent` systems failed on some of its text."""

    name: str
    absent: list[str]
    slices: Table
    kinds: Table
    confusions: list[Table]
    confidence: Table | None
    plot: Plot | None


def mistakes(run: Run, setup: SetupView) -> Iterator[Mistakes]:
    found: dict[tuple[str, str], Breakdown] = {}
    judged: dict[tuple[str, str], Judged] = {}
    for (system, domain), outcome in setup.outcomes.items():
        tagged = run.tagged(outcome.key)
        found[system, domain] = Breakdown.of(*tagged, _is_seen(run, domain))
        chances, right = run.evidence.confidences.get(outcome.key), breakdown.rightness(*tagged)
        if chances is not None and len(chances) == len(right):
            judged[system, domain] = list(zip(chances, right, strict=True))
    cells = sum((min(len(own.values("type")), _MOST_TYPES) + 1) ** 2 for own in found.values())

    domains, systems = [row.name for row in setup.comparison.domains], setup.comparison.systems
    groups = [("all domains, pooled", domains)] * (len(domains) > 1) + [(d, [d]) for d in domains]
    for number, (name, members) in enumerate(groups):
        whole = [system for system in systems if all((system, d) in found for d in members)]
        own = {s: Breakdown.pooled(found[s, domain] for domain in members) for s in whole}
        sure = {
            system: [pair for domain in members for pair in judged[system, domain]]
            for system in whole
            if all((system, domain) in judged for domain in members)
        }
        has_room = number == 0 or cells <= _MOST_CONFUSION_CELLS
        if own:
            yield Mistakes(
                name=setup.label(name),
                absent=[system for system in systems if system not in whole],
                slices=_slices(own),
                kinds=_kinds(own),
                confusions=[_confusion(*pair) for pair in own.items() if has_room],
                confidence=_confidence(sure) if sure else None,
                plot=_reliability(sure) if number == 0 else None,
            )


def _is_seen(run: Run, domain: str) -> IsSeen | None:
    if domain not in run.evidence.shifts:
        return None
    known = set(run.evidence.shifts[domain].known_mentions)
    return lambda sentence, span: mention(sentence, span) in known


def _slices(systems: Mapping[str, Breakdown]) -> Table:
    def entries(facet: str, value: str) -> Iterator[Entry]:
        scores = [own.scores(facet, value) for own in systems.values()]
        yield Entry(f"{scores[0].gold:,}")
        for own in scores:
            best = own.f1 > 0 and tables.is_best(own.f1, (rival.f1 for rival in scores))
            yield Entry(f"{own.f1:.2f}", aside=f"{own.precision:.0f} / {own.recall:.0f}", best=best)

    lines: list[Line] = []
    for facet, order in _FACETS.items():
        present = {value for own in systems.values() for value in own.values(facet)}
        for turn, value in enumerate(own for own in order or sorted(present) if own in present):
            lines += [None] * (bool(lines) and not turn)
            lines.append(["" if turn else facet, value, *entries(facet, value)])
    note = (
        "In small type, precision / recall. A mention is seen if the sources have its exact text "
        "as an entity."
    )
    return Table("F1 by kind of mention", ["By", "", "Gold", *systems], lines, [note], stubs=2)


def _kinds(systems: Mapping[str, Breakdown]) -> Table:
    kinds = (*breakdown.FATES, breakdown.SPURIOUS)
    most = max(own.kinds[kind] for own in systems.values() for kind in kinds[1:]) or 1
    lines: list[Line] = [
        [
            kind,
            *(
                Entry(f"{own.kinds[kind]:,}", shade=own.kinds[kind] / most * (kind != kinds[0]))
                for own in systems.values()
            ),
        ]
        for kind in kinds
    ]
    note = (
        "Each gold entity is counted once. Wrong type: the same extent has another type. Wrong "
        "boundary: a span of its type overlaps it. Both wrong: only other types do. Missed: "
        "nothing does. Spurious: a predicted span that overlaps no gold one."
    )
    return Table(
        "Entities by kind of error", ["", *systems], [*lines[:-1], None, lines[-1]], [note]
    )


def _confusion(system: str, own: Breakdown) -> Table:
    sizes = {name: own.scores("type", name).gold for name in sorted(own.values("type"))}
    types = sorted(sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_TYPES])
    names = [*types, *["(other types)"] * (len(sizes) > len(types)), "(no span)"]
    places = {name: place for place, name in enumerate(types)} | {None: len(names) - 1}
    counts: Counter[tuple[int, ...]] = Counter()
    for pair, count in own.confusion.items():
        counts[tuple(places.get(name, len(types)) for name in pair)] += count

    def line(row: int) -> Line:
        figures = [counts[row, column] for column in range(len(names))]
        return [
            names[row],
            *(Entry(f"{n:,}", shade=n / sum(figures)) if n else "" for n in figures),
        ]

    return Table(system, ["", *names], list(map(line, range(len(names)))))


def _confidence(systems: Mapping[str, Judged]) -> Table:
    def entry(judged: Judged, least: float) -> Entry:
        kept = [right for chance, right in judged if chance >= least]
        if not kept:
            return Entry("-")
        return Entry(f"{100 * fmean(kept):.2f}", aside=f"{len(kept) / len(judged):.0%}")

    lines: list[Line] = [
        [
            f"{least:.0%} or more" if least else "any",
            *(entry(own, least) for own in systems.values()),
        ]
        for least in _THRESHOLDS
    ]
    note = "In small type, the share of the system's entities that are this confident."
    return Table("Precision of the entities above a confidence", ["", *systems], lines, [note])


def _reliability(systems: Mapping[str, Judged]) -> Plot | None:
    lines = {name: Series(points) for name, own in systems.items() if (points := _binned(own))}
    title = "In each tenth of the range of confidence"
    labels = ("Confidence, %", "Precision, %")
    return line_plot(title, lines, labels, diagonal=True) if lines else None


def _binned(judged: Judged) -> Sequence[tuple[float, float]]:
    bins: list[Judged] = [[] for _ in range(_BINS)]
    for pair in judged:
        bins[min(max(int(pair[0] * _BINS), 0), _BINS - 1)].append(pair)
    return [
        (100 * fmean(chance for chance, _ in own), 100 * fmean(right for _, right in own))
        for own in bins
        if len(own) >= _FEWEST_IN_BIN
    ]
