"""A run into a folder that already holds one adds to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace

from ..errors import InputError, warn
from ..execution.keys import source_digest
from ..execution.tasks import Given, upstream
from ..features.userclass import UserClass
from ..runs.folder import RunFolder
from ..runs.joining import Disagreement, check_agreement, joined
from ..runs.results import Results
from ..runs.run import Run, open_run
from .analysis.provenance import SOURCE
from .job import Job


def earlier_run(folder: RunFolder, planned: Results, jobs: Sequence[Job]) -> Run | None:
    """The folder's run, if it has one. What would change it is refused here, before any work."""
    if not folder.is_finished:
        return None
    earlier = open_run(folder.path, needs_evidence=False)
    if outdated := {job.name for job in jobs if _has_code_without_a_file(job)}:
        earlier = _without(earlier, outdated, planned)
    keys = {
        ((job.name, test.setup.name, test.domain), job.seed): key
        for job in jobs
        for test, key in job.keys.items()
    }
    held = earlier.results.outcomes
    # With other code every key differs, so only the new scores can tell.
    is_same_code = earlier.evidence.versions.get(SOURCE) == source_digest()
    with _offering_to_overwrite(folder):
        cells = {outcome.cell for outcome in held}, {cell for cell, _ in keys}
        check_agreement(earlier.results, planned, *cells)
        for old in held:
            if is_same_code and keys.get((old.cell, old.seed), old.key) != old.key:
                raise Disagreement(f"What {old.system} is made from has changed.")
    return earlier


def _has_code_without_a_file(job: Job) -> bool:
    tasks = upstream(task for tasks in job.possible.values() for task in tasks).values()
    values = (task.value for task in tasks if isinstance(task, Given))
    return any(isinstance(value, UserClass) and not value.file_key for value in values)


def _without(earlier: Run, systems: Set[str], planned: Results) -> Run:
    """Nothing can tell whether a notebook's class is still the one that gave these results."""
    held = earlier.results
    if replaced := sorted(systems & set(held.systems)):
        warn(f"The earlier results of {', '.join(replaced)} are replaced: its class has no file.")
    results = replace(
        held,
        settings=held.settings | {name: planned.settings[name] for name in replaced},
        grids=held.grids | {name: planned.grids[name] for name in replaced},
        outcomes=[outcome for outcome in held.outcomes if outcome.system not in systems],
        failures=[failure for failure in held.failures if failure.system not in systems],
        gaps={d: {s: row[s] for s in row if s not in systems} for d, row in held.gaps.items()},
    )
    return replace(earlier, results=results)


def added_to(earlier: Run, run: Run, folder: RunFolder, baseline: str | None) -> Run:
    with _offering_to_overwrite(folder):
        both = joined([earlier, run], baseline)
    repeats_all = len(both.results.outcomes) == len(run.results.outcomes)
    return run if repeats_all and baseline in (None, run.results.baseline) else both


@contextmanager
def _offering_to_overwrite(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except Disagreement as error:
        raise InputError(
            f"This folder holds results that this run would change. {error} Choose another "
            "`out=`, or pass `overwrite=True` to replace all of them; unchanged work is still "
            "reused.",
            folder.path,
        ) from error
