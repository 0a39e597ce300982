"""Line plots, as images inside the page. Their legends are HTML, where any script can be read."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..figures import figure_bytes
from ..figures.style import COLOURS, styled
from ..layout import printable
from ..pictures import Picture

_STYLE = {"font.size": 9, "axes.edgecolor": "#8a939e", "axes.grid": True}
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
    with styled(_STYLE, "svg"):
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
    return Plot(title, _source(image.getvalue()), legend)


def picture_plot(picture: Picture) -> Plot:
    """A paper's figure, whose legend is part of the image."""
    return Plot(picture.title, _source(figure_bytes(picture, "svg")), [])


def _source(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
