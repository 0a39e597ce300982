"""The experiments, as functions. Each gives the engine a protocol."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ..data.corpus import Corpus
from ..errors import BlindnerError, warn
from ..execution.scheduler import Progress
from ..experiment.ablation import variants
from ..experiment.analysis.domains import with_domain_analysis
from ..experiment.analysis.gaps import with_gaps
from ..experiment.engine import Plan, run_experiment
from ..experiment.protocols.lodo import leave_one_out
from ..experiment.protocols.multidomain import train_once
from ..experiment.runner import Execution
from ..experiment.study import PathLike, Request, Study
from ..experiment.training import run_training
from ..features.plugins import PluginSource
from ..io.options import ReadOptions
from ..lexicons.sources import Vectors
from ..neural.runtime import check_device
from ..report.report import Report
from ..systems.model import Model
from ..systems.recipes import SECOND_PAPER

_OF_EXECUTION = ("jobs", "scheduler", "progress")
_PAPER_SYSTEMS = ("crf", "crf-lda", "crf-lda-ext", "joint")
# pool comes first, since it can be the baseline of every set-up.
_NEURAL_SYSTEMS = list(dict.fromkeys(["pool", *SECOND_PAPER]))


class Shared(TypedDict, total=False):
    """The keywords that lodo, ablate, multidomain and train all take.

    external: unlabelled text, as a file, folder or archive.
    vectors: a file of word vectors, a spaCy pipeline, or hf:NAME. Neural systems also take a
        list of them to concatenate, or "none".
    config: an experiment file.
    plugins: feature functions, or Python files that define some.
    settings: values by name, as in {"crf.c2": 0.3}. A setting that is given is not tuned.
    grid: values to choose among on source data, as in {"crf.c2": [0.1, 1.0]}.
    options: how to read the corpus, where detection is not enough.
    seed: one seed gives one result, whatever `jobs` is.
    device: where networks run: cpu (the default), cuda or cuda:NUMBER.
    jobs: the cores to use; by default all.
    scheduler: the address of a dask.distributed scheduler, whose workers do the work.
    progress: called with the name of a piece of work, its finished steps and all its steps.
    """

    external: PathLike | None
    vectors: Vectors | None
    config: PathLike | None
    plugins: Iterable[PluginSource]
    settings: Mapping[str, object] | None
    grid: Mapping[str, Sequence[object]] | None
    options: ReadOptions | None
    seed: int
    device: str
    jobs: int | None
    scheduler: str | None
    progress: Progress | None


def lodo(
    corpus: Corpus | PathLike | None = None,
    systems: Sequence[str] | None = None,
    *,
    targets: Sequence[str] | None = None,
    baseline: str | None = None,
    seeds: int = 1,
    in_domain: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """Leave each domain out in turn: tune and train on the others, then tag it.

    `corpus` is a path, a known name or a Corpus; by default the experiment file's, or the sample.
    `systems` are by default the experiment file's, or the first paper's four; `baseline` is the
    first of them. `seeds` repeats the run with that many seeds. `in_domain` adds a reference that
    may train on the target. `out` is a run folder, whose finished work is reused.
    """
    study, targets = _study(corpus, shared, _names(systems) or ()), _names(targets)
    recipes = study.recipes(_names(systems) or _default_systems(study))
    asked = {
        "systems": [*recipes],
        "baseline": baseline,
        "targets": targets,
        "in_domain": in_domain,
    }
    protocol = partial(leave_one_out, targets=targets, in_domain=in_domain)
    plan = Plan("lodo", asked, protocol, recipes, baseline, seeds, with_gaps)
    return Report(run_experiment(study, plan, _execution(shared, out, overwrite)))


def ablate(
    corpus: Corpus | PathLike | None = None,
    system: str = "crf",
    *,
    drop: Sequence[str] | None = None,
    add: Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    seeds: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """Run lodo on `system`, on it without each group of `drop`, and with each of `add`.

    With neither, every group that it uses is dropped in turn. The variants are named
    without-GROUP and with-GROUP. A neural system's groups are private-linear, private-crf and
    domain-task.
    """
    study, drop, add = _study(corpus, shared, [system]), _names(drop), _names(add)
    asked = {"system": system, "drop": drop, "add": add, "targets": _names(targets)}
    protocol = partial(leave_one_out, targets=_names(targets))
    plan = Plan(
        "ablation", asked, protocol, variants(study, system, drop, add or ()), system, seeds
    )
    return Report(run_experiment(study, plan, _execution(shared, out, overwrite)))


def multidomain(
    corpus: Corpus | PathLike | None = None,
    systems: Sequence[str] | None = None,
    *,
    zero_shot: Corpus | PathLike | None = None,
    domains: Sequence[str] | None = None,
    baseline: str | None = None,
    seeds: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """Train each system once, then score it with the domain known, unknown, and never seen.

    Training has the train and dev splits of `domains`, by default all. The first two set-ups tag
    their test splits. The third tags all of `zero_shot`, or else the domains that have only a test
    split. `systems` are by default the experiment file's, or the second paper's eight.
    """
    study, domains = _study(corpus, shared, _names(systems) or ()), _names(domains)
    recipes = study.recipes(_names(systems) or study.config.system_names or _NEURAL_SYSTEMS)
    second = None if zero_shot is None else study.read(zero_shot)
    asked = {
        "systems": [*recipes],
        "baseline": baseline,
        "domains": domains,
        "zero_shot": zero_shot,
    }
    protocol = partial(train_once, chosen=domains, zero_shot=second)
    analysis = partial(with_domain_analysis, device=study.request.device, zero_shot=second)
    plan = Plan(
        "multidomain", asked, protocol, recipes, baseline, seeds, analysis, keeps_models=True
    )
    return Report(run_experiment(study, plan, _execution(shared, out, overwrite)))


def train(corpus: Corpus | PathLike, system: str = "crf", **shared: Unpack[Shared]) -> Model:
    """Tune `system` as lodo does, then fit it on every document of the corpus.

    A neural system keeps the dev split out, to choose its epoch.
    """
    study = _study(corpus, shared, [system])
    return run_training(study, system, _execution(shared))


def _study(corpus: Corpus | PathLike | None, shared: Shared, systems: Sequence[str]) -> Study:
    if unknown := sorted(set(shared) - set(Shared.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    given: dict[str, Any] = {name: value for name, value in shared.items() if value is not None}
    plugins = given.get("plugins", ())
    given["plugins"] = (
        [plugins] if callable(plugins) or isinstance(plugins, str | os.PathLike) else [*plugins]
    )
    request = Request(corpus=corpus, **{n: v for n, v in given.items() if n not in _OF_EXECUTION})
    check_device(request.device, here=shared.get("scheduler") is None)
    return Study(request, systems)


def _execution(shared: Shared, out: PathLike | None = None, overwrite: bool = False) -> Execution:
    jobs, scheduler, progress = shared.get("jobs"), shared.get("scheduler"), shared.get("progress")
    return Execution(jobs, scheduler, progress, None if out is None else Path(out), overwrite)


def _names(given: Sequence[str] | None) -> list[str] | None:
    """A list of names, which may also come as one string with commas."""
    if given is None:
        return None
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
    if not any(names):
        raise BlindnerError("A list of systems, domains or groups needs at least one name.")
    return [name for name in dict.fromkeys(names) if name]


def _default_systems(study: Study) -> list[str]:
    if study.config.system_names:
        return study.config.system_names
    if study.resources.external is not None:
        return list(_PAPER_SYSTEMS)
    warn("crf-lda-ext is left out, since there is no `external=` text.")
    return [name for name in _PAPER_SYSTEMS if name != "crf-lda-ext"]
