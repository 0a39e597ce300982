"""Sizes, colours and markers that all figures share."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...errors import warn
from ..pictures import label

# In inches: one column of a two-column A4 paper, and both.
COLUMN, PAGE = 3.03, 6.3
LETTERS_PER_INCH = 14
# Paul Tol's vibrant and muted colours, which most colour-blind readers can tell apart.
COLOURS = (
    *("#0077bb", "#ee7733", "#009988", "#cc3311", "#aa4499", "#33bbee"),
    *("#999933", "#332288", "#ee3377", "#117733", "#882255", "#777777"),
)
RULE = "#777777"
STYLE = {
    "font.size": 7.5,
    "axes.titlesize": "medium",
    "axes.linewidth": 0.5,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.8,
    "figure.constrained_layout.use": True,
    # Publishers refuse the default, Type 3 fonts.
    "pdf.fonttype": 42,
}
_ALWAYS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "blindner",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
}
_MARKERS, _DASHES = "os^DvPX<>h*", ("-", "--", "-.", ":")


@contextmanager
def styled(style: Mapping[str, object], format: str) -> Iterator[None]:
    """The user's own matplotlib settings stay out, and stay as they are."""
    settings: dict[Any, object] = {**_ALWAYS, **style}
    with matplotlib.rc_context(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(settings)
        yield
    # An SVG file holds its text, and whatever shows it supplies the font.
    if format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        warn("The figure's font lacks some characters of the names. As SVG it keeps them.")


def pens(systems: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Marker and dashes tell the systems apart in grey."""
    return {
        system: {
            "color": COLOURS[turn % len(COLOURS)],
            "marker": _MARKERS[turn % len(_MARKERS)],
            "linestyle": _DASHES[turn % len(_DASHES)],
        }
        for turn, system in enumerate(systems)
    }


def add_legend(figure: Figure, entries: Mapping[str, Mapping[str, Any]]) -> None:
    """Above the figure, which grows to hold it."""
    names = list(map(label, entries))
    width, height = figure.get_size_inches()
    columns = max(1, int(width * LETTERS_PER_INCH) // (max(map(len, names)) + 4))
    rows = -(-len(names) // columns)
    figure.set_size_inches(width, height + 0.16 * rows + 0.1)
    # Labels given apart from their lines are shown even if they begin with an underscore.
    lines = [Line2D([], [], **pen) for pen in entries.values()]
    options = {"frameon": False, "columnspacing": 1, "handletextpad": 0.4, "borderpad": 0}
    figure.legend(lines, names, loc="outside upper center", ncols=-(-len(names) // rows), **options)
