"""The population's charts in matplotlib."""

from __future__ import annotations

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba

from . import palette
from .charts import EdgeIntervals, HeatMap, Scatter, time_ticks
from .figures import new_axes, plain_text
from .labels import shorten, text_width

_NAMED_ROWS = 45


def draw_heat_map(heat: HeatMap, ax: Axes | None) -> Axes:
    n_rows, n_columns = heat.values.shape
    label_inches = 0.125 * max(map(text_width, heat.edge_labels), default=0)
    ax = ax or new_axes(
        max(5, 2.8 + 0.16 * n_columns), np.clip(0.22 * n_rows, 2.2, 7) + label_inches
    )
    if not n_columns:
        ax.text(0.5, 0.5, "No individual has an edge.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    shades = [
        to_rgba(palette.sign_colour(share), palette.opacity(share))
        for share in np.linspace(-1, 1, 100)
    ]
    image = ax.imshow(
        np.ma.masked_equal(heat.values, 0),
        cmap=ListedColormap(shades),
        vmin=-heat.limit,
        vmax=heat.limit,
        aspect="auto",
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, label="standardised strength", extend="both", pad=0.02)
    ax.set_xticks(range(n_columns), heat.edge_labels, rotation=90, size="small", **plain_text())
    if heat.n_edges > n_columns:
        ax.set_xlabel(f"{n_columns} of {heat.n_edges} edges, each group's most frequent")
    _name_rows(ax, heat.individuals)
    if len(heat.groups) > 1:
        for _, first, _ in heat.groups[1:]:
            ax.axhline(first - 0.5, color=matplotlib.rcParams["axes.edgecolor"], linewidth=0.8)
        middles = [first + (size - 1) / 2 for _, first, size in heat.groups]
        labels = [shorten(group, 10) for group, _, _ in heat.groups]
        side = ax.secondary_yaxis("right")
        side.set_yticks(middles, labels, size="small", **plain_text())
        side.tick_params(length=0)
    return ax


def draw_environment(environment: pd.DataFrame, ax: Axes | None) -> Axes:
    n_variables = environment.shape[1]
    ax = ax or new_axes(9, float(np.clip(1 + 0.45 * n_variables, 3, 9)))
    gain = 0.55 / (np.abs(environment.to_numpy()).max() or 1)
    places = -np.arange(n_variables)
    ax.plot(places + gain * environment.to_numpy(), color=palette.POSITIVE, linewidth=0.9)
    ax.set_yticks(places, [shorten(name, 16) for name in environment.columns], **plain_text())
    ticks = time_ticks(environment.index)
    ax.set_xticks(list(ticks), list(ticks.values()), **plain_text())
    ax.set_xlabel(str(environment.index.name or "row"), **plain_text())
    ax.set_title("Shared environment", fontsize="medium")
    ax.margins(x=0, y=0.02)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_intervals(edge: EdgeIntervals, title: str, ax: Axes | None) -> Axes:
    size = len(edge.individuals)
    ax = ax or new_axes(5, min(6, 1.4 + 0.22 * size))
    named = size <= _NAMED_ROWS
    order = np.arange(size) if named else np.argsort(-edge.strength, kind="stable")
    rows, present = np.argsort(order), edge.strength != 0
    colours = np.array([palette.sign_colour(value) for value in edge.strength])
    fills = np.where(edge.undecided, "none", colours)
    area = 26 if named else 5
    ax.axvline(0, color=palette.MUTED, linewidth=0.8)
    if present.any():
        span = rows[present], edge.low[present], edge.high[present]
        ax.hlines(*span, colors=colours[present], linewidth=1.5 if named else 0.4)
        look = {"facecolors": fills[present], "edgecolors": colours[present]}
        ax.scatter(edge.strength[present], rows[present], area, **look)
    for label, mask, marker, colour in (
        ("absent", ~present & ~edge.reversed, "x", palette.MUTED),
        ("reversed", edge.reversed, "<", palette.REVERSED),
    ):
        if mask.any():
            ax.scatter(np.zeros(mask.sum()), rows[mask], area, colour, marker=marker, label=label)
    if not present.all():
        ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    _name_rows(ax, [edge.individuals[i] for i in order])
    ax.set(ylim=(size - 0.5, -0.5), xlabel=f"strength; {edge.caption}")
    ax.set_title(title, fontsize="medium", **plain_text())
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_scatter(scatter: Scatter, ax: Axes | None) -> Axes:
    ax = ax or new_axes(5, 3.6)
    ax.scatter(scatter.x, scatter.y, 9, palette.MUTED, alpha=0.5, linewidths=0)
    ends = np.array([scatter.x.min(), scatter.x.max()])
    colour = palette.sign_colour(scatter.slope) if scatter.slope else palette.MUTED
    ax.plot(ends, scatter.slope * ends, color=colour)
    ax.set_xlabel(shorten(scatter.x_label, 30), **plain_text())
    ax.set_ylabel(f"{shorten(scatter.effect, 12)}, adjusted", **plain_text())
    ax.set_title(shorten(scatter.caption, 40), fontsize="medium", **plain_text())
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _name_rows(ax: Axes, individuals: list) -> None:
    if len(individuals) <= _NAMED_ROWS:
        labels = [shorten(individual, 14) for individual in individuals]
        ax.set_yticks(range(len(labels)), labels, size="small", **plain_text())
    else:
        ax.set(yticks=[], ylabel=f"{len(individuals)} individuals")
