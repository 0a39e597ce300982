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
    cells = sum((min(len(part.values("type")), _MOST_TYPES) + 1) ** 2 for part in found.values())

    domains, systems = [row.name for row in setup.comparison.domains], setup.comparison.systems
    groups = [("all domains, pooled", domains)] if len(domains) > 1 else []
    groups += [(domain, [domain]) for domain in domains]
    for number, (name, members) in enumerate(groups):
        whole = [system for system in systems if all((system, d) in found for d in members)]
        pooled = {s: Breakdown.pooled(found[s, domain] for domain in members) for s in whole}
        sure = {
            system: [pair for domain in members for pair in judged[system, domain]]
            for system in whole
            if all((system, domain) in judged for domain in members)
        }
        has_room = number == 0 or cells <= _MOST_CONFUSION_CELLS
        if pooled:
            yield Mistakes(
                name=setup.label(name),
                absent=[system for system in systems if system not in whole],
                slices=_slices(pooled),
                kinds=_kinds(pooled),
                confusions=[_confusion(*pair) for pair in pooled.items() if has_room],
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
        scores = [errors.scores(facet, value) for errors in systems.values()]
        yield Entry(f"{scores[0].gold:,}")
        for score in scores:
            best = score.f1 > 0 and tables.is_best(score.f1, (rival.f1 for rival in scores))
            yield Entry(
                f"{score.f1:.2f}", aside=f"{score.precision:.0f} / {score.recall:.0f}", best=best
            )

    lines: list[Line] = []
    for facet, order in _FACETS.items():
        present = {value for errors in systems.values() for value in errors.values(facet)}
        for turn, value in enumerate(v for v in order or sorted(present) if v in present):
            lines += [None] if lines and not turn else []
            lines.append(["" if turn else facet, value, *entries(facet, value)])
    note = (
        "In small type, precision / recall. A mention is seen if the sources have its exact text "
        "as an entity."
    )
    return Table("F1 by kind of mention", ["By", "", "Gold", *systems], lines, [note], stubs=2)


def _kinds(systems: Mapping[str, Breakdown]) -> Table:
    kinds = (*breakdown.FATES, breakdown.SPURIOUS)
    most = max(errors.kinds[kind] for errors in systems.values() for kind in kinds[1:]) or 1
    lines: list[Line] = []
    for kind in kinds:
        counts = [errors.kinds[kind] for errors in systems.values()]
        entries = (Entry(f"{n:,}", shade=0 if kind == "correct" else n / most) for n in counts)
        lines.append([kind, *entries])
    note = (
        "Each gold entity is counted once. Wrong type: the same extent has another type. Wrong "
        "boundary: a span of its type overlaps it. Both wrong: only other types do. Missed: "
        "nothing does. Spurious: a predicted span that overlaps no gold one."
    )
    return Table(
        "Entities by kind of error", ["", *systems], [*lines[:-1], None, lines[-1]], [note]
    )


def _confusion(system: str, errors: Breakdown) -> Table:
    sizes = {name: errors.scores("type", name).gold for name in sorted(errors.values("type"))}
    types = sorted(sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_TYPES])
    names = [*types, *(["(other types)"] if len(sizes) > len(types) else []), "(no span)"]
    places = {name: place for place, name in enumerate(types)} | {None: len(names) - 1}
    counts: Counter[tuple[int, ...]] = Counter()
    for pair, count in errors.confusion.items():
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

    lines: list[Line] = []
    for least in _THRESHOLDS:
        entries = (entry(judged, least) for judged in systems.values())
        lines.append([f"{least:.0%} or more" if least else "any", *entries])
    note = "In small type, the share of the system's entities that are this confident."
    return Table("Precision of the entities above a confidence", ["", *systems], lines, [note])


def _reliability(systems: Mapping[str, Judged]) -> Plot | None:
    lines = {name: Series(points) for name, pairs in systems.items() if (points := _binned(pairs))}
    title = "In each tenth of the range of confidence"
    labels = ("Confidence, %", "Precision, %")
    return line_plot(title, lines, labels, diagonal=True) if lines else None


def _binned(judged: Judged) -> Sequence[tuple[float, float]]:
    bins: list[Judged] = [[] for _ in range(_BINS)]
    for pair in judged:
        bins[min(max(int(pair[0] * _BINS), 0), _BINS - 1)].append(pair)
    return [
        (100 * fmean(chance for chance, _ in pairs), 100 * fmean(right for _, right in pairs))
        for pairs in bins
        if len(pairs) >= _FEWEST_IN_BIN
    ]
