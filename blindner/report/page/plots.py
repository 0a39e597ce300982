"""Line plots, as images inside the page. Their legends are HTML, where any script can be read."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..layout import printable

# Paul Tol's vibrant and muted colours, which most colour-blind readers can tell apart.
COLOURS = (
    *("#0077bb", "#ee7733", "#009988", "#cc3311", "#aa4499", "#33bbee"),
    *("#999933", "#332288", "#ee3377", "#117733", "#882255", "#777777"),
)
_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "blindner",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a939e",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
}
_LONGEST_TICK = 14


@dataclass(frozen=True)
class Series:
    """`ring` is the number of the point to single out."""

    points: Sequence[tuple[float, float]]
    ring: int | None = None


@dataclass(frozen=True)
class Plot:
    """`legend` pairs each line's name with its colour."""

    title: str
    source: str
    legend: list[tuple[str, str]]


def line_plot(
    title: str,
    lines: Mapping[str, Series],
    labels: tuple[str, str],
    ticks: Sequence[str] = (),
    diagonal: bool = False,
) -> Plot:
    """`ticks` name the places 0, 1, 2 and so on. A `diagonal` runs from 0 to 100 on both axes."""
    legend = list(zip(lines, cycle(COLOURS)))
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The user's own settings stay out, and the browser draws any glyph that is missing here.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=(4.4, 3))
        figure.subplots_adjust(left=0.16, right=0.96, bottom=0.16, top=0.96)
        axes = figure.subplots()
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        if diagonal:
            axes.plot([0, 100], [0, 100], color="#8a939e", linewidth=1, linestyle=":")
        for name, colour in legend:
            points, ring = lines[name].points, lines[name].ring
            axes.plot(*zip(*points, strict=True), ".-", color=colour, linewidth=1.3, markersize=5)
            if ring is not None:
                axes.plot(*points[ring], "o", color=colour, fillstyle="none", markersize=9)
        if ticks:
            axes.set_xticks(range(len(ticks)), [printable(t)[-_LONGEST_TICK:] for t in ticks])
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return Plot(title, source, legend)
