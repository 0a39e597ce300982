"""Every source against every target."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ..pictures import HeatMap, label
from .style import COLUMN, PAGE

# In inches: a cell with a decimal and a mark, one with neither, a row, and a letter of a name.
_CELL, _NARROW_CELL, _ROW, _LETTER = 0.33, 0.21, 0.19, 0.062
_MARKS = {"": "", "+": "⁺", "-": "⁻"}


def draw_heat_map(heat: HeatMap) -> Figure:
    """One panel for each system, on one scale. Many targets take the width of the page."""
    sources, targets = list(map(label, heat.sources)), list(map(label, heat.targets))
    margin = 0.3 + _LETTER * max(map(len, sources))
    width = COLUMN if margin + _CELL * len(targets) <= COLUMN else PAGE
    width = max(width, margin + _NARROW_CELL * len(targets))
    digits = 1 if margin + _CELL * len(targets) <= width else 0
    height = len(heat.panels) * (_ROW * len(sources) + 0.32) + 0.3
    figure = Figure(figsize=(width, height + 0.6 * _LETTER * max(map(len, targets))))
    values = [cell.value for cells in heat.panels.values() for cell in cells.values()]
    scale = Normalize(min(values), max(values))
    column = figure.subplots(len(heat.panels), squeeze=False, sharex=True)[:, 0]
    for axes, (system, cells) in zip(column, heat.panels.items(), strict=True):
        shades = np.full((len(sources), len(targets)), np.nan)
        for (source, target), cell in cells.items():
            y, x = heat.sources.index(source), heat.targets.index(target)
            # The palest shade is left to the cells without a score.
            shades[y, x] = shade = 0.12 + 0.8 * float(scale(cell.value))
            text = f"{cell.value:.{digits}f}{_MARKS[cell.mark]}"
            ink = "white" if shade > 0.62 else "black"
            axes.text(x + 0.5, y + 0.55, text, ha="center", va="center", color=ink, size=6 + digits)
        axes.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
        title = f"F1 of {label(system)}"
        if any(cell.mark for cell in cells.values()):
            title += f"\n⁺ ⁻ significantly above, below {label(heat.baseline)}"
        axes.set(title=title, ylabel="Source", ylim=(len(sources), 0))
        axes.set_yticks(np.arange(len(sources)) + 0.5, sources)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    slanted = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    column[-1].set_xticks(np.arange(len(targets)) + 0.5, targets, **slanted)
    column[-1].set_xlabel("Target")
    return figure
