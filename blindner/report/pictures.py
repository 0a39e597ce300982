"""What a figure shows, in no format. `figures` draws these, and only it loads matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .layout import printable

_LONGEST_NAME = 26


def label(name: str) -> str:
    """A long name loses its middle, since names that are alike differ at either end."""
    text, half = printable(name), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


@dataclass(frozen=True)
class Estimate:
    """A figure, with its 95% interval and its significance mark where it has them."""

    value: float
    interval: tuple[float, float] | None = None
    mark: str = ""


@dataclass(frozen=True)
class ForestRow:
    """`changes` are by system. A mean is set off from the domains."""

    name: str
    changes: Mapping[str, Estimate]
    is_mean: bool = False


@dataclass(frozen=True)
class ForestPlot:
    axis: str
    rows: Sequence[ForestRow]


@dataclass(frozen=True)
class HeatMap:
    """`panels` are by system, and hold a cell for each (source, target) that has one."""

    sources: Sequence[str]
    targets: Sequence[str]
    panels: Mapping[str, Mapping[tuple[str, str], Estimate]]
    baseline: str


@dataclass(frozen=True)
class CurvePanel:
    """`lines` are by system, and hold an estimate for each place on the horizontal axis."""

    title: str
    axis: str
    lines: Mapping[str, Mapping[float, Estimate]]


@dataclass(frozen=True)
class Curves:
    axis: str
    panels: Sequence[CurvePanel]
    columns: int = 1


@dataclass(frozen=True)
class Picture:
    """`title` is for a caption. `warning` is drawn, so that no copy of the figure is without it."""

    name: str
    title: str
    content: ForestPlot | HeatMap | Curves
    warning: str = ""
