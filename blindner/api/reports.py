"""Reports that take no training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import BlindnerError
from ..experiment.predictions import Labelled, compare_predictions, names_of
from ..experiment.study import PathLike
from ..io.options import ReadOptions
from ..report.report import Report
from ..runs.run import load_run


def load_report(run: PathLike) -> Report:
    """The report of the run in a folder. It needs neither the corpus nor any model."""
    return Report(load_run(Path(run)))


def compare(
    gold: Labelled,
    baseline: Labelled,
    *others: Labelled,
    names: Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
) -> Report:
    """Test predictions from any tool against a baseline's, on each domain of `gold`.

    Each is a file, a folder of domains, a Corpus or a list of documents, all with the same tokens;
    `gold` may be a corpus's name. `names` are of the baseline and the others, and by default come
    from their paths. `settings` may hold the significance.* settings.
    """
    sources = [baseline, *others]
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    names = names_of(sources) if names is None else names
    if not len(names) == len(set(names) - {""}) == len(sources):
        raise BlindnerError(
            f"Give {len(sources)} different names: the baseline's, then one for each of the others."
        )
    named = dict(zip(names, sources, strict=True))
    return Report(compare_predictions(gold, named, settings or {}, seed, options or ReadOptions()))
