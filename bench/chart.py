"""Draws the ratios as bars."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#2b6cb0", "#90b8e0")


def draw_bars(axes: Axes, title: str, ratios: dict[str, list[float]]) -> None:
    series = list(zip(*ratios.values(), strict=True))
    height = 0.8 / len(series)
    for i, values in enumerate(series):
        places = [row - 0.4 + (i + 0.5) * height for row in range(len(values))]
        bars = axes.barh(places, values, height, color=COLOURS[i], label=("1 thread", "2 threads")[i])
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    axes.axvline(1, color="#444444", linewidth=0.8, zorder=0)
    axes.margins(x=0.12)
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_xlabel("the peer's time over dimc's")
    axes.spines[["top", "right"]].set_visible(False)
    if len(series) > 1:
        axes.legend(frameon=False, loc="upper right")


def draw(path: Path, panels: dict[str, dict[str, list[float]]]) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dimc", "font.size": 9})
    chart = Figure(figsize=(5.5 * len(panels), 4), layout="constrained")
    for axes, (title, ratios) in zip(chart.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        draw_bars(axes, title, ratios)
    chart.savefig(path, metadata={"Date": None})
