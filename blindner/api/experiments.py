"""The experiments, as functions. Each gives the engine a protocol."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from ..catalog import CorpusSource
from ..errors import BlindnerError, warn
from ..experiment.ablation import variants
from ..experiment.analysis.domains import with_domain_analysis
from ..experiment.analysis.gaps import with_gaps
from ..experiment.engine import run_experiment
from ..experiment.plan import Plan
from ..experiment.protocols.curve import adding_shots, shrinking_sources
from ..experiment.protocols.lodo import leave_one_out
from ..experiment.protocols.matrix import each_source
from ..experiment.protocols.multidomain import train_once
from ..experiment.signature import named
from ..experiment.study import PathLike, Study
from ..experiment.training import run_training
from ..protection import protecting_inputs
from ..report.report import Report
from ..runs.results import Conditions
from ..systems.model import Model
from ..systems.recipes import SECOND_PAPER
from .arguments import (
    Shared,
    SystemLike,
    Systems,
    execution_of,
    name_of,
    names_in,
    numbers_in,
    study_of,
)

_PAPER_SYSTEMS = ("crf", "crf-lda", "crf-lda-ext", "joint")
# pool comes first, since it can be the baseline of every set-up.
_NEURAL_SYSTEMS = list(dict.fromkeys(["pool", *SECOND_PAPER]))
_SHOTS = (0, 10, 50)


@protecting_inputs()
def lodo(
    corpus: CorpusSource | None = None,
    systems: Systems | None = None,
    *,
    targets: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    score_on: str = "all",
    target_text: bool = False,
    baseline: SystemLike | None = None,
    seeds: int = 1,
    in_domain: bool = False,
    recase: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """Leave each domain out in turn: tune and train on the others, then tag it.

    `corpus` is a path, a known name or a Corpus; by default the experiment file's, or the sample.
    `systems` are names or classes, by default the experiment file's or the first paper's four;
    `baseline` is the first of them. With `sources`, only those domains are trained on, and the
    others are the default `targets`. `score_on` is "all" of a target or its "test" split.
    `target_text` lets systems read the target's unlabelled text, which is not blind. `seeds`
    repeats the run with that many seeds. `in_domain` adds a reference that may train on the
    target, and `recase` scores each target in lower case and in capitals too. `out` is a run
    folder, whose results are added to and whose finished work is reused.
    """
    execution = execution_of(shared, out, overwrite)
    study, targets = study_of(corpus, systems, shared), names_in(targets)
    recipes = study.recipes(names_in(systems) or _default_systems(study, target_text))
    conditions = _conditions(sources, score_on, target_text)
    first = name_of(baseline) if baseline else None
    asked = {"systems": [*recipes], "baseline": first, "targets": targets, **_asked(conditions)}
    extras = {"in_domain": in_domain, "recase": recase}
    protocol = partial(
        leave_one_out, targets=targets, conditions=conditions, in_domain=in_domain, recase=recase
    )
    plan = Plan("lodo", asked | extras, protocol, recipes, first, seeds, with_gaps)
    return Report(run_experiment(study, plan, execution))


@protecting_inputs()
def matrix(
    corpus: CorpusSource | None = None,
    systems: Systems | None = None,
    *,
    targets: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    score_on: str = "all",
    target_text: bool = False,
    baseline: SystemLike | None = None,
    seeds: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """Train on each domain alone, and tag each of the others.

    A cell is what lodo gives with that one source. `systems` are by default the experiment
    file's, or crf. The other arguments are lodo's.
    """
    execution = execution_of(shared, out, overwrite)
    study, targets = study_of(corpus, systems, shared), names_in(targets)
    recipes = study.recipes(names_in(systems) or study.config.system_names or ["crf"])
    conditions = _conditions(sources, score_on, target_text)
    first = name_of(baseline) if baseline else None
    asked = {"systems": [*recipes], "baseline": first, "targets": targets, **_asked(conditions)}
    protocol = partial(each_source, targets=targets, conditions=conditions)
    plan = Plan("matrix", asked, protocol, recipes, first, seeds)
    return Report(run_experiment(study, plan, execution))


@protecting_inputs()
def curve(
    corpus: CorpusSource | None = None,
    systems: Systems | None = None,
    *,
    shots: Sequence[int] | None = None,
    fractions: Sequence[float] | None = None,
    targets: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    target_text: bool = False,
    baseline: SystemLike | None = None,
    seeds: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """F1 on each target's test split, as its labelled documents are added or the sources shrink.

    `shots` are numbers of documents from the target's train split, by default 0, 10 and 50; above
    0 they are not blind. `fractions`, in their place, are shares of the sources' documents.
    `systems` are by default the experiment file's, or crf. The other arguments are lodo's.
    """
    if shots is not None and fractions is not None:
        raise BlindnerError("A curve takes either `shots=` or `fractions=`, not both.")
    targets, conditions = names_in(targets), _conditions(sources, "test", target_text)
    if fractions is None:
        counts = numbers_in(_SHOTS if shots is None else shots, "shots")
        if not all(count >= 0 and count.is_integer() for count in counts):
            raise BlindnerError("`shots=` are whole numbers of documents, from 0.")
        shots = [int(count) for count in counts]
        protocol = partial(adding_shots, targets=targets, conditions=conditions, shots=shots)
    else:
        fractions = numbers_in(fractions, "fractions")
        if not all(0 < share <= 1 for share in fractions):
            raise BlindnerError("`fractions=` are above 0 and at most 1, as in 0.1,0.5,1.")
        protocol = partial(
            shrinking_sources, targets=targets, conditions=conditions, fractions=fractions
        )
    execution = execution_of(shared, out, overwrite)
    study = study_of(corpus, systems, shared)
    recipes = study.recipes(names_in(systems) or study.config.system_names or ["crf"])
    first = name_of(baseline) if baseline else None
    asked = {"systems": [*recipes], "baseline": first, "targets": targets, **_asked(conditions)}
    asked |= {"score_on": None, "shots": shots, "fractions": fractions}
    plan = Plan("curve", asked, protocol, recipes, first, seeds)
    return Report(run_experiment(study, plan, execution))


@protecting_inputs()
def ablate(
    corpus: CorpusSource | None = None,
    system: str | None = None,
    *,
    drop: Sequence[str] | None = None,
    add: Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    score_on: str = "all",
    target_text: bool = False,
    seeds: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
    **shared: Unpack[Shared],
) -> Report:
    """Run lodo on `system`, on it without each group of `drop`, and with each of `add`.

    With neither, every group that it uses is dropped in turn. The variants are named
    without-GROUP and with-GROUP. A neural system's groups are private-linear, private-crf and
    domain-task. `system` is by default the experiment file's, or crf. `out` may be the folder of
    a lodo run, whose fits are then reused.
    """
    execution = execution_of(shared, out, overwrite)
    study = study_of(corpus, system and [system], shared)
    name, drop, add = _one_system(study, system), names_in(drop), names_in(add)
    targets, conditions = names_in(targets), _conditions(sources, score_on, target_text)
    asked = {"system": name, "drop": drop, "add": add, "targets": targets, **_asked(conditions)}
    protocol = partial(leave_one_out, targets=targets, conditions=conditions)
    plan = Plan("ablation", asked, protocol, variants(study, name, drop, add or ()), None, seeds)
    return Report(run_experiment(study, plan, execution))


@protecting_inputs()
def multidomain(
    corpus: CorpusSource | None = None,
    systems: Systems | None = None,
    *,
    zero_shot: CorpusSource | None = None,
    domains: Sequence[str] | None = None,
    baseline: SystemLike | None = None,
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
    execution = execution_of(shared, out, overwrite)
    study, domains = study_of(corpus, systems, shared), names_in(domains)
    recipes = study.recipes(names_in(systems) or study.config.system_names or _NEURAL_SYSTEMS)
    second = None if zero_shot is None else study.read(zero_shot)
    first = name_of(baseline) if baseline else None
    asked = {
        "systems": [*recipes],
        "baseline": first,
        "domains": domains,
        "zero_shot": second and named(zero_shot, second),
    }
    protocol = partial(train_once, chosen=domains, zero_shot=second)
    analysis = partial(with_domain_analysis, device=study.request.device, zero_shot=second)
    plan = Plan("multidomain", asked, protocol, recipes, first, seeds, analysis, keeps_models=True)
    return Report(run_experiment(study, plan, execution))


@protecting_inputs()
def train(
    corpus: CorpusSource,
    system: SystemLike | None = None,
    **shared: Unpack[Shared],
) -> Model:
    """Tune `system` as lodo does, then fit it on every document of the corpus, or of several.

    `system` is by default the experiment file's, or crf. A neural system keeps the dev split
    out, to choose its epoch.
    """
    study = study_of(corpus, system and [system], shared)
    return run_training(study, _one_system(study, system), execution_of(shared))


def _conditions(sources: Sequence[str] | None, score_on: str, target_text: bool) -> Conditions:
    names = names_in(sources)
    return Conditions(sources=names and sorted(names), score_on=score_on, target_text=target_text)


def _asked(conditions: Conditions) -> dict[str, object]:
    return {
        "sources": conditions.sources,
        "score_on": None if conditions.score_on == "all" else conditions.score_on,
        "target_text": conditions.target_text,
    }


def _one_system(study: Study, system: SystemLike | None) -> str:
    names = [name_of(system)] if system else study.config.system_names or ["crf"]
    if len(names) > 1:
        raise BlindnerError(
            f"The experiment file defines {', '.join(names)}. Choose one with `system=`."
        )
    return names[0]


def _default_systems(study: Study, target_text: bool) -> list[str]:
    if study.config.system_names:
        return study.config.system_names
    if study.resources.external is not None or target_text:
        return list(_PAPER_SYSTEMS)
    warn("crf-lda-ext is left out, since there is no `external=` text.")
    return [name for name in _PAPER_SYSTEMS if name != "crf-lda-ext"]
