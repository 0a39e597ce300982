"""Figures for a paper. Each is drawn at its printed size, and none depends on colour."""

from __future__ import annotations

import io
import textwrap

from matplotlib.figure import Figure

from ..pictures import Curves, ForestPlot, HeatMap, Picture
from .curves import draw_curves
from .forest import draw_forest
from .heatmap import draw_heat_map
from .style import LETTERS_PER_INCH, STYLE, styled

_DOTS_PER_INCH = 300
# Without a date, the same run gives the same bytes.
_METADATA = {"pdf": ("CreationDate", "Creator"), "svg": ("Date", "Creator"), "png": ("Software",)}


def figure_bytes(picture: Picture, format: str) -> bytes:
    """As pdf, svg or png."""
    with styled(STYLE, format):
        figure = _drawn(picture.content)
        if picture.warning:
            width, height = figure.get_size_inches()
            lines = textwrap.wrap(picture.warning, int(width * LETTERS_PER_INCH))
            figure.set_size_inches(width, height + 0.13 * len(lines))
            figure.supxlabel("\n".join(lines), fontsize="medium", fontweight="bold")
        image = io.BytesIO()
        metadata = dict.fromkeys(_METADATA[format])
        figure.savefig(image, format=format, dpi=_DOTS_PER_INCH, metadata=metadata)
    return image.getvalue()


def _drawn(content: ForestPlot | HeatMap | Curves) -> Figure:
    if isinstance(content, ForestPlot):
        return draw_forest(content)
    return draw_heat_map(content) if isinstance(content, HeatMap) else draw_curves(content)
