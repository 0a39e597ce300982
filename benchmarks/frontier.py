"""Draws the README's picture from results/frontier.csv: blind F1 against tagging speed.

python benchmarks/frontier.py
"""

from __future__ import annotations

import csv
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

ROOT = Path(__file__).resolve().parents[1]
OURS, PEER = {"color": "#1f5fa8", "marker": "o"}, {"color": "#666666", "marker": "s"}
# Two places for labels, so that a peer's does not run into a neighbour of ours.
BESIDE, ABOVE = {"xytext": (8, 0), "va": "center"}, {"xytext": (-4, 7), "va": "bottom"}


def main() -> None:
    figure = Figure(figsize=(7.2, 3.6), layout="constrained")
    axes = figure.subplots()
    with (ROOT / "results/frontier.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        point = float(row["tokens_per_second"]), float(row["f1"])
        style = OURS if row["is_ours"] == "yes" else PEER
        fill = "white" if row["other_labels"] else style["color"]
        axes.plot(*point, **style, markerfacecolor=fill, markersize=8)
        note = f"\ntrained on {row['other_labels']}" if row["other_labels"] else ""
        label = f"{row['tagger']}, {point[1]:.1f}{note}"
        place = BESIDE if style is OURS else ABOVE
        axes.annotate(
            label, point, textcoords="offset points", **place, color=style["color"], fontsize=9
        )
    axes.set(xscale="log", xlabel="Tokens a second on one core", ylabel="Mean blind F1 on ewt")
    axes.set_xlim(right=axes.get_xlim()[1] * 5)
    axes.margins(y=0.12)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    figure.savefig(ROOT / "docs/frontier.png", dpi=120)


if __name__ == "__main__":
    main()
