"""F1 as the labelled data grows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..pictures import Curves, label
from .style import COLUMN, PAGE, RULE, add_legend, pens

_PANEL_HEIGHT, _AXIS = 1.3, 0.3
# As shares of the axis: the room that a tick's label needs, and the step between systems' bars.
_TICK_ROOM, _STEP = 0.07, 0.012


def draw_curves(curves: Curves) -> Figure:
    lines = [line for panel in curves.panels for line in panel.lines.items()]
    styles = pens(list(dict.fromkeys(system for system, _ in lines)))
    places = sorted({place for _, points in lines for place in points})
    positions, scale = _positions(places)
    rows = -(-len(curves.panels) // curves.columns)
    figure = Figure(figsize=(COLUMN if curves.columns == 1 else PAGE, _AXIS + _PANEL_HEIGHT * rows))
    for number, panel in enumerate(curves.panels):
        axes: Axes = figure.add_subplot(rows, curves.columns, number + 1)
        has_bars = any(p.interval for points in panel.lines.values() for p in points.values())
        for system, points in panel.lines.items():
            # Side by side, so that one system's bar does not hide another's.
            shift = _STEP * (list(styles).index(system) - (len(styles) - 1) / 2) if has_bars else 0
            shown = {positions[place] + shift: points[place] for place in sorted(points)}
            axes.plot(list(shown), [point.value for point in shown.values()], **styles[system])
            for x, point in shown.items():
                if point.interval:
                    axes.plot((x, x), point.interval, color=styles[system]["color"], linewidth=0.8)
        if has_bars:
            axes.axhline(0, color=RULE, linewidth=0.6, zorder=1)
        axes.set(title=label(panel.title), xlim=(-0.06, 1.06))
        axes.set_xticks(list(positions.values()), [f"{place:g}" for place in places])
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        if number % curves.columns == 0:
            axes.set_ylabel(panel.axis)
        if number + curves.columns >= len(curves.panels):
            axes.set_xlabel(curves.axis + scale)
    add_legend(figure, styles)
    return figure


def _positions(places: Sequence[float]) -> tuple[dict[float, float], str]:
    """From 0 to 1, on the plainest scale that keeps the ticks apart, and the words for that."""
    values = np.array(places, float)
    scales = {"": values, "\n(square-root scale)": np.sqrt(values)}
    for words, scaled in scales.items():
        spread = (scaled - scaled[0]) / (np.ptp(scaled) or 1)
        if (np.diff(spread) >= _TICK_ROOM).all():
            return dict(zip(places, spread.tolist(), strict=True)), words
    return dict(
        zip(places, np.linspace(0, 1, len(places)).tolist(), strict=True)
    ), "\n(not to scale)"
