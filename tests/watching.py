"""Watching a run from outside: by its log of tasks, its systems and its protocol."""

import logging
from contextlib import contextmanager
from dataclasses import replace

import blindner
from blindner.execution.tasks import Task
from blindner.experiment.engine import run_experiment
from blindner.experiment.plan import Plan
from blindner.experiment.protocols.lodo import leave_one_out
from blindner.experiment.runner import Execution
from blindner.experiment.study import Request, Study
from blindner.systems.recipes import RECIPES


@contextmanager
def on_each_task(watch):
    """Call `watch` with each task as it is about to start."""
    log, handler = logging.getLogger("blindner.tasks"), logging.Handler()
    handler.emit = lambda record: watch(record.task)
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def _no_room():
    raise MemoryError("no room")


def break_system(monkeypatch, name, when=lambda system, domains: True):
    """The system's predictions fail where `when` holds of it and its sources' domains."""

    class Broken(RECIPES[name].family):
        def predict(self, sources, target, confidences=False):
            if when(self, {part.domain for part in sources}):
                return Task(_no_room, role="predict")
            return super().predict(sources, target, confidences)

    monkeypatch.setitem(RECIPES, name, replace(RECIPES[name], family=Broken))


def leaking_lodo(corpus, systems, targets, jobs, out=None, **request):
    """As blindner.lodo, but by a protocol that also trains on the target."""

    def leaking(corpus, seed):
        design = leave_one_out(corpus, seed, targets)
        return replace(design, folds=[replace(fold, sources=design.parts) for fold in design.folds])

    study = Study(Request(corpus=corpus, **request))
    recipes = {name: study.recipe(name) for name in systems}
    plan = Plan(kind="lodo", arguments={}, protocol=leaking, recipes=recipes, baseline=systems[0])
    return blindner.Report(run_experiment(study, plan, Execution(jobs=jobs, out=out)))
