"""Predictions from any tool, compared as a run's systems are."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...data.notes import summarised
from ...errors import BlindnerError
from ...evaluation import Counts, count_spans
from ...execution.keys import digest
from ...files import content_digest
from ...io.options import ReadOptions
from ...runs.evidence import Evidence
from ...runs.folder import Tagged
from ...runs.results import BLIND, Outcome, Results, Signature
from ...runs.run import Run
from ...runs.tabulation import tabulate
from ...settings.access import as_text, changed, flattened
from ...settings.sections import Settings
from ...systems.parts import Part
from ...version import __version__
from ..analysis.evidence import split_of
from ..analysis.provenance import versions
from ..folds import MEAN
from ..signature import flags, reading_flags
from .entrants import Entrant, Labelled, entrants_of, is_run, path_of, stored_entrants
from .pairing import gold_of_run, paired

_SECTION = "significance."


def compare_predictions(
    gold: Labelled,
    sources: Sequence[Labelled],
    *,
    names: Sequence[str] | None,
    targets: Sequence[str] | None,
    settings: Mapping[str, object],
    seed: int,
    options: ReadOptions,
) -> Run:
    """The first system is the baseline."""
    chosen = changed(Settings(), settings)
    if unused := [name for name in settings if not name.startswith(_SECTION)]:
        raise BlindnerError(f"{unused[0]} changes no comparison. Only {_SECTION}* settings do.")
    entrants = _named(entrants_of(_with_gold_run(gold, sources)), names)
    truth = gold_of_run(stored_entrants(gold)) if is_run(gold) else gold
    found = paired(truth, entrants, targets, options)
    corpus, systems = found.gold, list(found.predicted)

    counts: dict[str, dict[str, list[Counts]]] = {system: {} for system in systems}
    outcomes, tagged = [], dict[str, Tagged]()
    for system, seeds in found.predicted.items():
        for domain in corpus.domains:
            for its_seed, predicted in seeds.items():
                key = digest(system, domain, str(its_seed))
                tagged[key] = corpus.domain(domain), predicted.domain(domain)
                counts[system].setdefault(domain, []).append(spans := count_spans(*tagged[key]))
                outcome = Outcome(
                    system=system,
                    domain=domain,
                    seed=seed if its_seed is None else its_seed,
                    setup=BLIND,
                    key=key,
                    predictions="",
                    overall=spans.overall,
                    by_type=spans.by_type,
                )
                outcomes.append(outcome)
    if not any(outcome.overall.gold for outcome in outcomes):
        raise BlindnerError("The gold has no entities. Check its tag column with `blindner check`.")
    means = {MEAN: corpus.domains} if len(corpus.domains) > 1 else {}
    splits = [split_of(Part(name, "all", corpus.domain(name))) for name in corpus.domains]
    tests = {name: value for name, value in flattened(chosen) if name.startswith(_SECTION)}
    warnings = [f"{e.name} is not blind: {e.not_blind}." for e in entrants if e.not_blind]
    given = [("names", names), ("targets", targets), ("seed", seed)]
    given += [("set", f"{name}={as_text(value)}") for name, value in settings.items()]
    words = [_word(gold, "gold"), *(_word(source, "predictions") for source in sources)]
    command = shlex.join(["blindner", "compare", *words, *flags(given), *reading_flags(options)])
    paths = (path for path in map(path_of, sources) if path and (path.is_file() or path.is_dir()))
    files = {str(p): content_digest(p / "results.json" if is_run(p) else p) for p in paths}
    results = Results(
        kind="comparison",
        corpus=corpus.name,
        caveat=" ".join(filter(None, (*warnings, corpus.caveat))) or None,
        seeds=[seed],
        settings=dict.fromkeys(systems, tests),
        grids={},
        systems=systems,
        baseline=systems[0],
        setups={BLIND: tabulate(counts, means, systems[0], chosen.significance, seed)},
        outcomes=outcomes,
        unseen_types={},
        warnings=list(summarised(found.notes)),
        signature=Signature(command, __version__, digest(*(s.digest for s in splits)), files),
    )
    return Run(results, Evidence(versions(), splits), tagged.__getitem__)


def _with_gold_run(gold: Labelled, sources: Sequence[Labelled]) -> Sequence[Labelled]:
    """A run that gives the gold brings its systems too, unless some of them are named."""
    if (run := path_of(gold)) is None or not is_run(gold):
        return sources
    paths = filter(None, map(path_of, sources))
    is_named = any(path.resolve().is_relative_to(run.resolve()) for path in paths)
    return sources if is_named else [gold, *sources]


def _named(entrants: Sequence[Entrant], names: Sequence[str] | None) -> Sequence[Entrant]:
    if len(entrants) < 2:
        raise BlindnerError("A comparison takes a baseline and one or more other predictions.")
    if names is None:
        return entrants
    if not len(names) == len(set(names) - {""}) == len(entrants):
        raise BlindnerError(
            f"Give {len(entrants)} different names: the baseline's, then one for each other system."
        )
    return [replace(entrant, name=name) for entrant, name in zip(entrants, names, strict=True)]


def _word(source: Labelled, placeholder: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{placeholder}>"
