"""Predictions from any tool, compared as a run's systems are."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from ..catalog.loading import load_corpus, locate
from ..catalog.recipes import load_recipe
from ..catalog.sample import SAMPLE, SAMPLE_CAVEAT
from ..data.corpus import Corpus
from ..data.document import Document
from ..data.notes import Note, summarised, warn_of
from ..errors import BlindnerError
from ..evaluation import Counts, count_spans
from ..execution.keys import digest
from ..files import content_digest
from ..io.layouts import stem
from ..io.options import ReadOptions
from ..io.pairs import read_pair
from ..io.textio import keep_for_rereading
from ..runs.evidence import Evidence
from ..runs.folder import Tagged
from ..runs.results import BLIND, Outcome, Results, Signature
from ..runs.run import Run
from ..runs.tabulation import tabulate
from ..settings.access import as_text, changed, flattened
from ..settings.sections import Settings
from ..systems.parts import Part
from ..version import __version__
from .analysis.evidence import split_of
from .analysis.provenance import versions
from .folds import MEAN
from .signature import flags, reading_flags
from .study import PathLike

Labelled: TypeAlias = PathLike | Corpus | Sequence[Document]

_SECTION = "significance."


def compare_predictions(
    gold: Labelled,
    predictions: Mapping[str, Labelled],
    settings: Mapping[str, object],
    seed: int,
    options: ReadOptions,
) -> Run:
    """The first of `predictions` is the baseline."""
    if len(predictions) < 2:
        raise BlindnerError("A comparison takes a baseline and one or more other predictions.")
    chosen = changed(Settings(), settings)
    if unused := [name for name in settings if not name.startswith(_SECTION)]:
        raise BlindnerError(f"{unused[0]} changes no comparison. Only {_SECTION}* settings do.")
    corpus, tagged, notes = _read(gold, predictions, options)
    warn_of(notes)

    counts: dict[str, dict[str, list[Counts]]] = {system: {} for system in predictions}
    outcomes, by_key = [], {}
    for (system, domain), pair in tagged.items():
        counts[system][domain] = [found := count_spans(*pair)]
        by_key[key := digest(system, domain)] = pair
        outcome = Outcome(
            system=system,
            domain=domain,
            seed=seed,
            setup=BLIND,
            key=key,
            predictions="",
            overall=found.overall,
            by_type=found.by_type,
        )
        outcomes.append(outcome)
    baseline, domains = next(iter(predictions)), corpus.domains
    if not any(outcome.overall.gold for outcome in outcomes):
        raise BlindnerError("The gold has no entities. Check its tag column with `blindner check`.")
    means = {MEAN: domains} if len(domains) > 1 else {}
    splits = [split_of(Part(name, "all", tuple(tagged[baseline, name][0]))) for name in domains]
    tests = {name: value for name, value in flattened(chosen) if name.startswith(_SECTION)}
    results = Results(
        kind="comparison",
        corpus=corpus.name,
        caveat=corpus.caveat,
        seeds=[seed],
        settings=dict.fromkeys(predictions, tests),
        grids={},
        systems=list(predictions),
        baseline=baseline,
        setups={BLIND: tabulate(counts, means, baseline, chosen.significance, seed)},
        outcomes=outcomes,
        unseen_types={},
        warnings=list(summarised(notes)),
        signature=Signature(
            _command(gold, predictions, settings, seed, options),
            __version__,
            digest(*(split.digest for split in splits)),
            {
                os.fspath(source): content_digest(source)
                for source in predictions.values()
                if isinstance(source, str | os.PathLike)
                and (Path(source).is_file() or Path(source).is_dir())
            },
        ),
    )
    return Run(results, Evidence(versions(), splits), by_key.__getitem__)


def names_of(sources: Sequence[Labelled]) -> list[str]:
    """Each path's last part, or where two would be alike, the parts in which the paths differ."""
    paths = [
        Path(os.path.abspath(source))  # noqa: PTH100
        if isinstance(source, str | os.PathLike)
        else Path(f"system {number}")
        for number, source in enumerate(sources, 1)
    ]
    names = [path.name if path.is_dir() else stem(path) for path in paths]
    if len(set(names)) < len(set(paths)):
        shared = set.intersection(*(set(path.parts) for path in paths))
        distinct = ("/".join(p for p in path.parts if p not in shared) for path in paths)
        names = [parts or name for parts, name in zip(distinct, names, strict=True)]
    return [
        f"{name} ({names[: i + 1].count(name)})" if name in names[:i] else name
        for i, name in enumerate(names)
    ]


def _read(
    gold: Labelled, predictions: Mapping[str, Labelled], options: ReadOptions
) -> tuple[Corpus, dict[tuple[str, str], Tagged], list[Note]]:
    """The gold, each system's documents beside it by domain, and what the readers noted."""
    if isinstance(gold, str | os.PathLike):
        keep_for_rereading(Path(gold))
    pairs = {name: _pair(gold, source, name, options) for name, source in predictions.items()}
    corpus = next(iter(pairs.values()))[0]
    tagged: dict[tuple[str, str], Tagged] = {}
    for domain in corpus.domains:
        # Where one system's file covers the test split only, all are scored on that.
        test_only = len({len(truth.domain(domain)) for truth, _ in pairs.values()}) > 1
        for name, (truth, guess) in pairs.items():
            both = zip(truth.documents, guess.documents, strict=True)
            kept = [p for p in both if p[0].domain == domain]
            kept = [p for p in kept if p[0].split == "test"] if test_only else kept
            tagged[name, domain] = [p[0] for p in kept], [p[1] for p in kept]
    notes = (note for pair in pairs.values() for side in pair for note in side.notes)
    return corpus, tagged, list(dict.fromkeys(notes))


def _pair(
    gold: Labelled, predicted: Labelled, name: str, options: ReadOptions
) -> tuple[Corpus, Corpus]:
    if isinstance(gold, str | os.PathLike) and isinstance(predicted, str | os.PathLike):
        truth, guess = read_pair(path := locate(gold), predicted, options)
        if path != Path(gold):
            caveat = SAMPLE_CAVEAT if gold == SAMPLE else load_recipe(str(gold)).caveat
            truth = replace(truth, name=str(gold), caveat=caveat)
        return truth, guess
    truth, guess = (_corpus(source, options) for source in (gold, predicted))
    try:
        count_spans(truth.documents, guess.documents)
    except BlindnerError as error:
        raise BlindnerError(f"Cannot score {name}. {error}") from error
    return replace(truth, notes=()), replace(guess, notes=())


def _corpus(source: Labelled, options: ReadOptions) -> Corpus:
    if isinstance(source, str | os.PathLike):
        return load_corpus(source, options)
    return source if isinstance(source, Corpus) else Corpus(tuple(source))


def _command(
    gold: Labelled,
    predictions: Mapping[str, Labelled],
    settings: Mapping[str, object],
    seed: int,
    options: ReadOptions,
) -> str:
    words = ["blindner", "compare"]
    for name, source in (("gold", gold), *predictions.items()):
        words.append(os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{name}>")
    is_named = list(predictions) != names_of(list(predictions.values()))
    given = [("names", list(predictions) if is_named else None), ("seed", seed)]
    given += [("set", f"{name}={as_text(value)}") for name, value in settings.items()]
    return shlex.join([*words, *flags(given), *reading_flags(options)])
