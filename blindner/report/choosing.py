"""Finding the table, figure or set-up that a user asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..errors import BlindnerError, unknown_name
from ..runs.results import Results
from .pictures import Picture
from .sheet import Sheet


def with_table(sheet: Sheet, name: str) -> Sheet:
    """The table of that name, or else those whose names go on from it, as matrix-crf does."""
    every = [*sheet.tables, *sheet.details]
    chosen = [table for table in every if table.name == name]
    chosen = chosen or [table for table in every if table.name.startswith(f"{name}-")]
    if not chosen:
        raise unknown_name("table", name, (table.name for table in every))
    return replace(sheet, scores=chosen, choices=(), pictures=())


def picture_named(sheet: Sheet, name: str | None) -> Picture:
    """By default the first."""
    pictures = {picture.name: picture for picture in sheet.pictures}
    if not pictures:
        raise BlindnerError(
            "This run has no figure: a forest plot takes a baseline and another system."
        )
    if name is not None and name not in pictures:
        raise unknown_name("figure", name, pictures)
    return sheet.pictures[0] if name is None else pictures[name]


def setups_at(results: Results, setup: str | None, **point: object) -> Sequence[str]:
    """The names of the set-ups that fit. A matrix or a curve needs its `point`, and has one."""
    setups = results.setups
    if setup is not None:
        names = [name for name, table in setups.items() if setup in (name, table.recased)]
        if not names:
            raise unknown_name("set-up", setup, setups)
        setups = {name: setups[name] for name in names}
    for axis, wanted in point.items():
        places = {name: getattr(table, axis) for name, table in setups.items()}
        known = ", ".join(str(place) for place in places.values() if place is not None)
        if wanted is None:
            if known and len(setups) > 1:
                raise BlindnerError(f"This run has several tables. Give `{axis}=`: {known}.")
        elif wanted in places.values():
            setups = {name: setups[name] for name, place in places.items() if place == wanted}
        else:
            choices = f"Choose from: {known}." if known else f"It does not vary the {axis}."
            raise BlindnerError(f"This run has no {axis} {wanted!r}. {choices}")
    return list(setups)
