"""The two layouts of results.json and `to_dict()`, which are views of the one results type."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import Any

import msgspec

from ..evaluation import Comparison
from .results import BLIND, Conditions, Coordinates, Failure, Results, SetupResults

_ONLY_OF_MULTIDOMAIN = ("zero_shot_corpus", "in_domain", "confusions", "milliseconds", "fits")
# A multidomain run has these once for each system, under `fits`.
_OF_A_FIT = ("sources", "chosen", "trials")
# The first release had none of these, so they are left out where they say nothing.
_SILENT: dict[str, object] = {"notes": [], "trends": {}, "not_blind": ""}
_SILENT |= asdict(Conditions()) | asdict(Coordinates())


def to_tree(results: Results) -> dict[str, Any]:
    tree = _spoken(json.loads(json.dumps(msgspec.to_builtins(results))))
    tree["setups"] = {name: _spoken(setup) for name, setup in tree["setups"].items()}
    if results.kind == "multidomain":
        tree["outcomes"] = [_without(outcome, _OF_A_FIT) for outcome in tree["outcomes"]]
        return _without(tree, ("gaps", "failures"))
    if BLIND in results.setups:
        tree["comparison"] = tree["setups"][BLIND]["comparison"]
    if list(results.setups) == [BLIND] and not results.setups[BLIND].not_blind:
        tree = _without(tree, ("systems", "baseline", "setups"))
    return _without(tree, _ONLY_OF_MULTIDOMAIN)


def from_tree(tree: dict[str, Any]) -> Results:
    """Raises msgspec.ValidationError for a tree that is in neither layout."""
    if tree.get("kind") == "multidomain":
        return _with_fits_and_failures(msgspec.convert(tree, Results))
    if "setups" in tree:
        return msgspec.convert(tree, Results)
    comparison = msgspec.convert(tree, _Transfer).comparison
    setup = SetupResults([row.name for row in comparison.domains], {}, {}, {}, comparison)
    rest = {"systems": comparison.systems, "baseline": comparison.baseline, "setups": {}}
    return replace(msgspec.convert(tree | rest, Results), setups={BLIND: setup})


class _Transfer(msgspec.Struct):
    comparison: Comparison


def _spoken(tree: dict[str, Any]) -> dict[str, Any]:
    return {name: v for name, v in tree.items() if name not in _SILENT or v != _SILENT[name]}


def _without(tree: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in tree.items() if name not in names}


def _with_fits_and_failures(results: Results) -> Results:
    fits = {(fit.system, fit.seed): fit for fit in results.fits}
    outcomes = [
        replace(outcome, sources=list(fit.trained_on), chosen=fit.chosen, trials=fit.trials)
        if (fit := fits.get((outcome.system, outcome.seed)))
        else outcome
        for outcome in results.outcomes
    ]
    failures = [
        Failure(system, domain, seed, name, reason)
        for name, setup in results.setups.items()
        for system, reason in setup.failed.items()
        for domain in setup.domains
        for seed in results.seeds
    ]
    return replace(results, outcomes=outcomes, failures=failures)
