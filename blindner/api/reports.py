"""Scores and reports that take no training."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import BlindnerError
from ..evaluation import Evaluation
from ..experiment.judging.comparing import compare_predictions
from ..experiment.judging.entrants import Labelled
from ..experiment.judging.scoring import score_systems
from ..experiment.study import PathLike
from ..io.options import ReadOptions
from ..report.report import Report
from ..runs.joining import joined
from ..runs.run import load_run


def load_report(run: PathLike | Sequence[PathLike], *others: PathLike) -> Report:
    """The report of the run in a folder. It needs neither the corpus nor any model.

    Several runs of one corpus are joined into one report, unless they disagree.
    """
    folders = [run, *others] if isinstance(run, str | os.PathLike) else [*run, *others]
    runs = [load_run(Path(folder)) for folder in folders]
    if not runs:
        raise BlindnerError("Name at least one run folder.")
    return Report(runs[0] if len(runs) == 1 else joined(runs))


def score(
    gold: Labelled,
    predicted: Labelled | None = None,
    *,
    system: str | None = None,
    targets: Sequence[str] | None = None,
    options: ReadOptions | None = None,
) -> Evaluation:
    """Exact-span precision, recall and F1 of `predicted`, overall, by type and by domain.

    Each is a path, a Corpus, a list of documents, or for each sentence a list of tags; `gold` may
    be a corpus's name. A run folder brings every seed of its `system`, and its own gold if it is
    given alone. A file that is given alone has both columns of tags.
    """
    scores, _ = score_systems(gold, predicted, system, targets, options or ReadOptions())
    if len(scores) > 1:
        raise BlindnerError(f"Choose one of the run's systems with `system=`: {', '.join(scores)}.")
    [evaluation] = scores.values()
    return evaluation


def compare(
    gold: Labelled,
    baseline: Labelled | None = None,
    *others: Labelled,
    names: Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
) -> Report:
    """Test predictions from any tool against a baseline's, on each domain of `gold`.

    Each is what `score` takes, and all have the same tokens. A run folder stands for all its
    systems, with every seed; as `gold`, it brings the gold too. `names` are of the baseline and
    the others, and by default come from their paths. `settings` may hold significance.* settings.
    """
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    run = compare_predictions(
        gold,
        others if baseline is None else [baseline, *others],
        names=names,
        targets=targets,
        settings=settings or {},
        seed=seed,
        options=options or ReadOptions(),
    )
    return Report(run)
