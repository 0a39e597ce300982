"""Each system's change in F1, with its interval, row by row."""

from __future__ import annotations

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..pictures import ForestPlot, label
from .style import COLUMN, RULE, add_legend, pens

# In inches: a system's line within a row, the least of a row, and the axis with its label.
_LINE, _ROW, _AXIS = 0.075, 0.16, 0.6


def draw_forest(plot: ForestPlot) -> Figure:
    """A marker is filled where the change is significant."""
    systems = list(dict.fromkeys(system for row in plot.rows for system in row.changes))
    row_height = max(_ROW, _LINE * (len(systems) + 1))
    figure = Figure(figsize=(COLUMN, _AXIS + row_height * len(plot.rows)))
    axes = figure.subplots()
    styles = pens(systems)
    for pen in styles.values():
        pen["linestyle"] = "-"
    for place, row in enumerate(plot.rows):
        if row.is_mean:
            axes.axhspan(place - 0.5, place + 0.5, color="#ececec", linewidth=0, zorder=0)
        elif place:
            axes.axhline(place - 0.5, color="#e2e2e2", linewidth=0.4)
        for system, change in row.changes.items():
            pen = styles[system]
            height = place + (systems.index(system) + 1) / (len(systems) + 1) - 0.5
            if change.interval:
                axes.plot(change.interval, (height, height), color=pen["color"])
            face = pen["color"] if change.mark else "white"
            axes.plot(change.value, height, markerfacecolor=face, **pen)
    axes.axvline(0, color=RULE, linewidth=0.6, zorder=1)
    axes.set_yticks(range(len(plot.rows)), [label(row.name) for row in plot.rows])
    axes.set_ylim(len(plot.rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"{plot.axis}\nBars: 95% interval. Filled: significant.", loc="right")
    if any(systems):
        add_legend(figure, styles)
    return figure
