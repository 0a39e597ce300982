"""Fitting one system on a whole corpus, tuned as a fold's is."""

from __future__ import annotations

from ..execution.tasks import upstream
from ..systems.model import Card, Model
from ..version import __version__
from .protocol import check_trainable, domains_of
from .runner import Execution, running
from .study import Study, on_behalf_of
from .tuning import Tuning


def run_training(study: Study, system: str, execution: Execution) -> Model:
    recipe, seed = study.recipe(system), study.request.seed
    domains = domains_of(study.corpus, seed)
    sources = tuple(part for domain in domains.values() for part in domain.parts)
    check_trainable(sources)
    with on_behalf_of(system):
        tuning = Tuning(recipe, sources, seed, study.resources)
        fits = [candidate.system.fit(sources) for candidate in tuning.candidates]
    study.resources.warn_of_unused_plugins()
    with running(execution) as runner:
        runner.external_warnings(fits, ())
        scores = runner.results({"tuning": tuning.tests}, list[float], upstream(fits))
        runner.raise_any_failure()
        best = tuning.best(scores)
        tagger = runner.result("fitting", best.system.fit(sources))
    settings = recipe.used_settings(best.choice)
    card = Card(
        system=system,
        blindner=__version__,
        corpus=study.corpus.name,
        documents_by_domain={name: len(domain.documents) for name, domain in domains.items()},
        seed=seed,
        settings={n: list(v) if isinstance(v, tuple) else v for n, v in settings.items()},
        tuned=list(best.choice) if best.tests else [],
        tokenizer=settings["text.tokenizer"],
        caveat=study.corpus.caveat,
    )
    # A cluster's GPU is not this machine's.
    tagger = tagger if execution.scheduler else tagger.on(study.request.device)
    return Model(card, tagger, study.resources.plugins)
