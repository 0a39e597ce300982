"""A run's counts and scores as one long table."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from ..errors import BlindnerError
from ..evaluation.counts import NOTHING
from ..runs.results import IN_DOMAIN, Results

COORDINATES = ("source", "shots", "fraction", "blind")
# These train on the domains that they are scored on.
_SEEN = (IN_DOMAIN, "known", "unknown")


def coordinates(results: Results, name: str) -> dict[str, Any]:
    """Those of one set-up. Whether predictions from elsewhere are blind is not known."""
    if (setup := results.setups.get(name)) is None:
        return dict.fromkeys(COORDINATES) | {"blind": False}
    blind = None if results.kind == "comparison" else not (setup.not_blind or name in _SEEN)
    return dict(zip(COORDINATES, (setup.source, setup.shots, setup.fraction, blind), strict=True))


def results_frame(results: Results) -> Any:
    """Every system has a row for each type that the domain's gold or any system there has."""
    try:
        import pandas
    except ImportError as error:
        raise BlindnerError(
            "A data frame needs pandas. In blindner's checkout: pip install '.[tables]'"
        ) from error
    types: defaultdict[str, set[str]] = defaultdict(set)
    for outcome in results.outcomes:
        types[outcome.domain].update(outcome.by_type)
    return pandas.DataFrame(
        {
            "system": outcome.system,
            "domain": outcome.domain,
            "seed": outcome.seed,
            "type": name,
            **asdict(outcome.by_type.get(name, NOTHING)),
            "setup": outcome.setup,
            **coordinates(results, outcome.setup),
        }
        for outcome in results.outcomes
        for name in sorted(types[outcome.domain])
    )
