"""Precision, recall and F1 of predictions in any form."""

from __future__ import annotations

from collections.abc import Sequence

from ...data.notes import Note
from ...errors import BlindnerError, unknown_name, warn
from ...evaluation import Evaluation, score
from ...io.options import ReadOptions
from .entrants import Entrant, Labelled, is_run, stored_entrants
from .pairing import Paired, gold_of_run, paired


def score_systems(
    gold: Labelled,
    predicted: Labelled | None,
    system: str | None,
    targets: Sequence[str] | None,
    options: ReadOptions,
) -> tuple[dict[str, Evaluation], list[Note]]:
    """By system: a run has several. Predictions from outside a run stand under an empty name."""
    entrants = stored_entrants(gold if predicted is None else predicted)
    if system is not None:
        if not entrants:
            raise BlindnerError("`system=` chooses among a run's systems, and this is no run.")
        names = [entrant.name for entrant in entrants]
        if system not in names:
            raise unknown_name("system", system, names)
        entrants = [entrants[names.index(system)]]
    for entrant in entrants:
        if entrant.not_blind:
            warn(f"{entrant.name} is not blind: {entrant.not_blind}.")
    if predicted is None and not entrants:
        found = Paired.of_one_file(gold, targets, options)
    else:
        if predicted is None or is_run(gold):
            gold = gold_of_run(entrants if predicted is None else stored_entrants(gold))
        if predicted is not None and not entrants:
            entrants = [Entrant("", {None: predicted})]
        found = paired(gold, entrants, targets, options)
    scores = {name: score(found.gold, *seeds.values()) for name, seeds in found.predicted.items()}
    return scores, found.notes
