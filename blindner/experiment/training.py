"""Fitting one system on a whole corpus, tuned as a fold's is."""

from __future__ import annotations

from ..systems.model import Card, Model
from ..version import __version__
from .engine import tune
from .job import Job
from .protocols.train import whole_corpus
from .runner import Execution, running
from .study import Study, on_behalf_of
from .tuning import warn_of_idle_grid


def run_training(study: Study, system: str, execution: Execution) -> Model:
    recipe, seed = study.recipe(system), study.request.seed
    [fold] = whole_corpus(study.corpus, seed).folds
    job = Job(study, system, recipe, fold, seed)
    with on_behalf_of(system):
        job.tuning.candidates[0].system.check_storable()
        fits = [candidate.system.fit(fold.sources) for candidate in job.tuning.candidates]
    study.resources.warn_of_unused()
    warn_of_idle_grid(study.request.grid, [job.tuning])
    with running(execution) as runner:
        tune([job], fits, (), runner)
        runner.raise_any_failure()
        best = job.tuning.best
        tagger = runner.result("fitting", best.system.fit(fold.sources))
    settings = recipe.used_settings(best.choice)
    card = Card(
        system=system,
        blindner=__version__,
        corpus=study.corpus.name,
        documents_by_domain={name: len(study.corpus.domain(name)) for name in study.corpus.domains},
        seed=seed,
        settings={n: list(v) if isinstance(v, tuple) else v for n, v in settings.items()},
        tuned=list(best.choice) if best.tests else [],
        tokenizer=settings["text.tokenizer"],
        caveat=study.corpus.caveat,
    )
    # A cluster's GPU is not this machine's.
    tagger = tagger if execution.scheduler else tagger.on(study.request.device)
    return Model(card, tagger, study.resources.plugins)
