"""What an experiment is to do, and all that can be said of its results beforehand."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

from ..diagnostics import offset_warnings
from ..runs.results import Kind, Results, SetupResults
from ..runs.tabulation import Means
from ..systems.parts import Part, documents_of
from ..systems.recipes import Recipe
from .folds import Design, Fold, Protocol, Setup, TestSet
from .job import Attempt, Job
from .runner import Runner
from .signature import signature
from .study import Study

#: Adds to the results what only some protocols report.
Analysis = Callable[[Results, Sequence[Attempt], Runner], Results]


@dataclass(frozen=True)
class Plan:
    """`arguments` are the command's own, for the signature.

    With `keeps_models`, fitted systems stay at hand for the analysis.
    """

    kind: Kind
    arguments: Mapping[str, object]
    protocol: Protocol
    recipes: Mapping[str, Recipe]
    baseline: str | None = None
    seeds: int = 1
    analysis: Analysis | None = None
    keeps_models: bool = False


def outline(study: Study, plan: Plan, design: Design, jobs: Sequence[Job]) -> Results:
    """The results, as yet without outcomes and tables."""
    setups = {}
    unseen: dict[str, set[str]] = {}
    for setup, rows in _rows(design).items():
        refused = {j.name: j.refusal for j in jobs if j.refusal and not setup.is_domain_known}
        domains, why = [test.domain for _, test in rows], _not_blind(setup, design)
        setups[setup.name] = SetupResults(domains, {}, refused, {}, None, why, **asdict(setup.at))
        for fold, test in rows:
            lacking = _types(test.parts) - _types(fold.sources)
            unseen[test.domain] = unseen.get(test.domain, lacking) & lacking
    asked = {**plan.arguments, "seeds": plan.seeds if plan.seeds > 1 else None}
    switches_last = dict(sorted(asked.items(), key=lambda argument: argument[1] is True))
    recipes = plan.recipes
    return Results(
        **asdict(design.conditions),
        kind=plan.kind,
        corpus=study.corpus.name,
        caveat=study.corpus.caveat,
        seeds=study.seeds(plan.seeds),
        systems=list(recipes),
        # A baseline may also be a system of the run that this one is added to.
        baseline=next((name for name in recipes if name == plan.baseline), next(iter(recipes))),
        settings={name: recipe.fixed_settings() for name, recipe in recipes.items()},
        grids={n: {k: list(v) for k, v in r.grid.items()} for n, r in recipes.items()},
        setups=setups,
        outcomes=[],
        unseen_types={domain: sorted(types) for domain, types in unseen.items() if types},
        warnings=[],
        notes=[*design.notes, *_offset_notes(design, recipes)],
        signature=signature(study, plan.kind, switches_last, design.parts),
    )


def means_of(design: Design) -> dict[str, Means]:
    return {
        setup.name: {
            mean: [test.domain for _, test in rows if test.mean == mean]
            for mean in sorted({test.mean for _, test in rows})
        }
        for setup, rows in _rows(design).items()
    }


def _rows(design: Design) -> dict[Setup, list[tuple[Fold, TestSet]]]:
    rows: dict[Setup, list[tuple[Fold, TestSet]]] = {}
    for fold in design.folds:
        for test in (test for test in fold.tests if not test.setup.is_aside):
            rows.setdefault(test.setup, []).append((fold, test))
    return rows


def _offset_notes(design: Design, recipes: Mapping[str, Recipe]) -> list[str]:
    scored = {part for rows in _rows(design).values() for _, test in rows for part in test.parts}
    documents = documents_of([part for part in design.parts if part in scored])
    return offset_warnings(documents, next(iter(recipes.values())).settings.text.tokenizer)


def _not_blind(setup: Setup, design: Design) -> str:
    reasons = []
    if setup.at.shots:
        reasons.append("training includes labelled documents of the target")
    if design.conditions.target_text:
        reasons.append("systems may read the target's unlabelled text")
    return ", and ".join(reasons)


def _types(parts: Sequence[Part]) -> set[str]:
    return {span.type for d in documents_of(parts) for s in d.sentences for span in s.spans}
