"""Any chart in matplotlib."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, to_rgba

from . import palette
from .chart import Axis, Band, Cells, Chart, Dots, Lines
from .figures import PIXELS_PER_INCH, new_axes, plain_text
from .labels import text_width

_LINES_PER_INCH = 9  # of the smallest text that is used
_LOWER_HALF = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5]])


def draw_chart(chart: Chart, ax: Axes | None) -> Axes:
    x, y = chart.x, chart.y
    if ax is None:
        inches = np.array([x.pixels, y.pixels]) / PIXELS_PER_INCH
        width, height = inches + np.array([2.2 + _margin(y), 1.2 + _margin(x)])
        ax = new_axes(max(width, 5), height)
    else:
        inches = 0.85 * np.array(ax.bbox.size) / ax.figure.dpi
    for mark in chart.marks:
        if isinstance(mark, Cells):
            _draw_cells(ax, mark)
        elif isinstance(mark, Lines):
            for path in mark.paths:
                ax.plot(
                    *path.T,
                    color=mark.colour,
                    linewidth=0.8 * mark.width,
                    alpha=mark.opacity,
                    solid_capstyle="butt",
                )
        elif isinstance(mark, Band):
            ax.fill(*mark.outline.T, color=mark.colour, alpha=mark.opacity, linewidth=0, zorder=2)
        elif len(mark.x):
            _draw_dots(ax, mark)
    ax.set(xlim=(x.start, x.end), ylim=(y.end, y.start))
    _mark_axis(ax.xaxis, x, inches[0], 90 if x.slots else 0)
    _mark_axis(ax.yaxis, y, inches[1], 0)
    if x.groups:
        _name_groups(ax, x, inches[0], across=True)
    if y.groups:
        _name_groups(ax, y, inches[1], across=False)
    ax.set_xlabel("; ".join(filter(None, [x.label, chart.note])), **plain_text())
    ax.set_ylabel(y.label, **plain_text())
    ax.set_title(chart.title, fontsize="medium", **plain_text())
    ax.spines[["top", "right"]].set_visible(bool(x.slots))
    if ax.get_legend_handles_labels()[0]:
        beside = 0.11 * max((text_width(text) for text, _, _ in y.groups), default=0) / inches[0]
        corner = 1 + 1.3 * beside, 1.08 if x.slots else 1  # above a colour bar
        legend = ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=corner)
        for text in legend.get_texts():
            text.set(**plain_text())
    return ax


def _margin(axis: Axis) -> float:
    names = axis.named_slots(_LINES_PER_INCH * axis.pixels / PIXELS_PER_INCH).values()
    texts = names, [text for text, _, _ in axis.groups]
    return 0.11 * sum(max(map(text_width, each), default=0) for each in texts)


def _draw_cells(ax: Axes, cells: Cells) -> None:
    shades = cells.shades
    image = ax.imshow(
        np.ma.masked_equal(cells.values, 0),
        cmap=ListedColormap([to_rgba(*step) for step in shades.steps]),
        vmin=shades.low,
        vmax=shades.high,
        aspect="auto",
        interpolation="nearest",
    )
    if cells.halved is not None:
        halves = np.argwhere(cells.halved)[:, None, ::-1] + _LOWER_HALF
        ax.add_collection(PolyCollection(list(halves), color=ax.get_facecolor(), linewidth=0))
    if len(shades.names) == 1:
        ax.scatter([], [], marker="s", color=shades.steps[0][0], label=shades.names[0])
        return
    extend = "neither" if shades.names else "both"
    key = ax.figure.colorbar(image, ax=ax, label=shades.label, extend=extend, pad=0.02, shrink=0.7)
    if shades.names:
        key.set_ticks(range(1, len(shades.names) + 1), labels=shades.names, size="small")


def _draw_dots(ax: Axes, dots: Dots) -> None:
    look: dict[str, Any] = {"marker": dots.marker, "alpha": dots.opacity, "color": dots.colour}
    look |= {"facecolors": "none"} if dots.hollow else {}
    look |= {"linewidths": 0} if dots.opacity < 1 else {}
    ax.scatter(dots.x, dots.y, (1.7 * dots.radius) ** 2, label=dots.label or None, zorder=2, **look)


def _mark_axis(side: Any, axis: Axis, inches: float, rotation: int) -> None:
    if axis.ticks is not None:
        ticks = {**axis.ticks, **axis.named_slots(_LINES_PER_INCH * inches)}
        size = np.clip(62 * inches / max(len(ticks), 1), 6.5, 8.5)
        side.set_ticks(list(ticks), list(ticks.values()), size=size, **plain_text())
        side.set_tick_params(labelrotation=rotation)


def _name_groups(ax: Axes, axis: Axis, inches: float, across: bool) -> None:
    for border in axis.borders:
        (ax.axvline if across else ax.axhline)(border, color=palette.MUTED, linewidth=0.6)
    names = axis.named_groups(_LINES_PER_INCH * inches)
    side = ax.secondary_xaxis("top") if across else ax.secondary_yaxis("right")
    side.set_ticks(list(names), list(names.values()), size="small", **plain_text())
    side.tick_params(length=0, labelrotation=90 * across)
