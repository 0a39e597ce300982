"""Precision, recall and F1 for each type of entity."""

from __future__ import annotations

from collections.abc import Sequence

from ..evaluation import Scores
from ..evaluation.counts import NOTHING
from ..runs.results import Results
from . import tables
from .setups import SetupView, setups_of
from .sheet import Entry, Line, Table
from .titles import title

_WHAT = "Precision, recall and F1 by type"
_STUBS = {"matrix": "Source", "curve": "Training"}


def type_scores(setup: SetupView, system: str, domains: Sequence[str]) -> dict[str, Scores] | None:
    """The domains' entities pooled, and then the mean over seeds. None if the system has a hole."""
    rows = {row.name: row for row in setup.comparison.domains}
    if not all(system in rows[domain].cells for domain in domains):
        return None
    seeds = list(zip(*(setup.seeds[system, domain] for domain in domains), strict=True))
    types = sorted({name for seed in seeds for outcome in seed for name in outcome.by_type})
    return {
        name: Scores.mean([Scores.pooled(o.by_type.get(name, NOTHING) for o in s) for s in seeds])
        for name in types
    }


def type_tables(results: Results) -> tuple[list[Table], list[Table]]:
    """The table that pools the domains, and the one that does not."""
    setups = setups_of(results)
    stub = _STUBS.get(results.kind, "Set-up") if len(setups) > 1 else ""
    pooled, apart = [], []
    for setup in setups:
        where = [setup.title or "as written"] if stub else []
        domains = [row.name for row in setup.comparison.domains]
        pooled.append((where, setup, domains))
        apart += [([*where, domain], setup, [domain]) for domain in domains]
    stubs = [stub] if stub else []
    notes = ["The domains' entities are pooled, so a large domain weighs more than in a mean."]
    return (
        _table(
            title(results, _WHAT), "types", stubs, pooled, notes if apart[len(pooled) :] else []
        ),
        _table(title(results, _WHAT), "types-by-domain", [*stubs, "Domain"], apart, []),
    )


def _table(
    caption: str,
    name: str,
    stubs: Sequence[str],
    blocks: Sequence[tuple[list[str], SetupView, list[str]]],
    notes: Sequence[str],
) -> list[Table]:
    """A block is the words that name it, its set-up, and the domains that it pools."""
    scored = [
        (where, {s: type_scores(setup, s, domains) for s in setup.comparison.systems})
        for where, setup, domains in blocks
    ]
    types = sorted({name for _, block in scored for row in block.values() for name in row or ()})
    lines: list[Line] = []
    for where, block in scored:
        lines += [None] if lines and len(block) > 1 else []
        for system, scores in block.items():
            line: list[Entry | str] = [*where, system]
            for kind in types:
                rivals = [row[kind].f1 for row in block.values() if row and kind in row]
                line += (
                    ["", "", tables.INCOMPLETE]
                    if scores is None
                    else _entries(scores, kind, rivals)
                )
            lines.append(line)
    header = [*stubs, "System", *(measure for _ in types for measure in ("P", "R", "F1"))]
    groups = [*("" for _ in range(len(stubs) + 1)), *(kind for kind in types for _ in range(3))]
    table = Table(
        caption, header, lines, notes, len(stubs) + 1, wraps=True, groups=groups, name=name
    )
    return [table] if types else []


def _entries(by_type: dict[str, Scores], kind: str, rivals: Sequence[float]) -> list[Entry | str]:
    if (scores := by_type.get(kind)) is None:
        return ["-", "-", "-"]
    f1 = Entry(f"{scores.f1:.2f}", best=scores.f1 > 0 and tables.is_best(scores.f1, rivals))
    return [f"{scores.precision:.2f}", f"{scores.recall:.2f}", f1]
