"""What tuning chose for each target."""

from __future__ import annotations

from collections.abc import Sequence

from ..settings.access import as_text
from .setups import SetupView
from .sheet import Table

_NOTE = "Where there are several seeds, slashes part their choices."


def chosen_tables(setups: Sequence[SetupView]) -> list[Table]:
    """With the longer of the settings and the targets down the side."""
    values: dict[str, dict[str, list[str]]] = {}
    targets = [setup.label(row.name) for setup in setups for row in setup.comparison.domains]
    for setup in setups:
        for (system, domain), seeds in setup.seeds.items():
            for name, value in (choice for outcome in seeds for choice in outcome.chosen.items()):
                by_target = values.setdefault(f"{system}: {name}", {})
                by_target.setdefault(setup.label(domain), []).append(as_text(value))
    if not values:
        return []
    grid = [["/".join(texts.get(target, "-")) for target in targets] for texts in values.values()]
    if len(values) >= len(targets):
        header = ["Setting", *targets]
        lines = [[name, *row] for name, row in zip(values, grid, strict=True)]
    else:
        header = ["Target", *values]
        lines = [[target, *(row[i] for row in grid)] for i, target in enumerate(targets)]
    is_seeded = any(len(texts) > 1 for by_target in values.values() for texts in by_target.values())
    notes = [_NOTE] if is_seeded else []
    return [Table("Chosen on the sources", header, lines, notes, wraps=True, name="chosen")]
