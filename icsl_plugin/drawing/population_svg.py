"""The whole population as SVG: who has which edge, and the environment they share."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from . import palette
from .axes_svg import Scale, rule, words
from .charts import HeatMap, time_ticks
from .labels import shorten, signed, text_width
from .markup import svg, tag

_WIDTH = 1000
_NAMED_ROWS = 45
_GROUP_GAP = 6
_TRACE_POINTS = 800


def heat_map_svg(heat: HeatMap) -> Element:
    n_rows, n_columns = heat.values.shape
    named = n_rows <= _NAMED_ROWS
    row_labels = [shorten(individual, 14) for individual in heat.individuals] if named else []
    group_labels = [shorten(group, 10) for group, _, _ in heat.groups]
    names_width = 11 * max(map(text_width, row_labels), default=0) + 10
    groups_width = 11 * max(map(text_width, group_labels)) + 16 if len(heat.groups) > 1 else 0
    longest = 11 * max(map(text_width, heat.edge_labels))
    left, top = groups_width + names_width, 0.87 * longest + 12
    across = float(np.clip((_WIDTH - left - longest / 2) / n_columns, 13.5, 40))
    down = min(26.0, 620 / n_rows) if named else 480 / n_rows
    gap = min(_GROUP_GAP, 100 / len(heat.groups))
    group_of_row = np.repeat(np.arange(len(heat.groups)), [size for _, _, size in heat.groups])
    y = top + down * np.arange(n_rows) + gap * group_of_row
    x = left + across * np.arange(n_columns)

    parts = []
    for label, (_, first, size) in zip(group_labels, heat.groups, strict=True):
        block = {"y": y[first], "height": down * size - named, "fill": palette.MUTED}
        parts.append(tag("rect", x=left, width=across * n_columns - 1, fill_opacity=0.09, **block))
        if groups_width:
            parts.append(tag("rect", x=groups_width - 7, width=2, fill_opacity=0.6, **block))
        if groups_width and down * size + gap >= 11:
            parts.append(words(label, groups_width - 13, y[first] + down * size / 2 + 3, "end"))
    parts += [
        words(text, left - 7, y[k] + down / 2 + 3, "end") for k, text in enumerate(row_labels)
    ]
    for column, (cause, effect) in enumerate(heat.edges):
        name = words(heat.edge_labels[column], x[column] + across / 2 + 1, top - 5, rotate=-60)
        title = tag("title", f"{heat.names[cause]} → {heat.names[effect]}")
        cells = _cells(heat, column, x[column], y, across - 1, down - named)
        parts.append(tag("g", title, name, cells, data_edge=f"{cause},{effect}"))
    bottom = y[-1] + down
    return svg(
        max(x[-1] + across + longest / 2, left + 330),
        bottom + 34,
        "Each individual's edges",
        parts,
        _colour_key(heat.limit, left, bottom + 14),
        cls="icsl-heat-map",
    )


def environment_svg(environment: pd.DataFrame) -> Element:
    """One trace per variable, stacked on a common scale."""
    n_rows, n_variables = environment.shape
    labels = [shorten(name, 16) for name in environment.columns]
    left = 11 * max(map(text_width, labels)) + 14
    step = float(np.clip(480 / n_variables, 24, 70))
    bottom = step * n_variables + 6
    across = Scale(0, n_rows - 1, left, _WIDTH - 36)
    gain = 0.55 * step / (np.abs(environment.to_numpy()).max() or 1)
    parts = []
    for row, text in time_ticks(environment.index).items():
        x = across(row)
        parts += [rule(x, 0, x, bottom), words(text, x, bottom + 14, "middle")]
    for k, (name, series) in enumerate(environment.items()):
        middle = step * (k + 0.5) + 3
        rows = _outline(series.to_numpy())
        points = zip(across(rows), middle - gain * series.to_numpy()[rows], strict=True)
        trace = tag(
            "polyline",
            points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points),
            fill="none",
            stroke=palette.POSITIVE,
            stroke_width=1.2,
            stroke_linejoin="round",
        )
        axis = rule(left, middle, across.end, middle)
        label = words(labels[k], left - 10, middle + 4, "end")
        parts.append(tag("g", tag("title", str(name)), axis, label, trace))
    caption = words(str(environment.index.name or "row"), across(n_rows / 2), bottom + 30, "middle")
    return svg(_WIDTH, bottom + 36, "Shared environment", parts, caption, cls="icsl-environment")


def _cells(
    heat: HeatMap, column: int, x: float, y: np.ndarray, width: float, height: float
) -> list[Element]:
    values, limit = heat.values[:, column], heat.limit
    return [
        tag(
            "rect",
            tag("title", f"{heat.individuals[row]}: {signed(values[row])}"),
            x=x,
            y=y[row],
            width=width,
            height=height,
            data_individual=heat.positions[row],
            **_shade(values[row] / limit),
        )
        for row in np.flatnonzero(values)
    ]


def _shade(share: float) -> dict[str, object]:
    """Opacity instead of a lighter colour, so that weak edges fade into either theme."""
    return {"fill": palette.sign_colour(share), "fill_opacity": palette.opacity(share)}


def _colour_key(limit: float, left: float, top: float) -> list[Element]:
    swatches = [
        tag("rect", x=left + 30 + 11 * k, y=top, width=11, height=11, **_shade(share))
        for k, share in enumerate(np.linspace(-1, 1, 10))
    ]
    low = words(f"-{limit:g}", left + 25, top + 10, "end")
    return [low, *swatches, words(f"+{limit:g}\u2003standardised strength", left + 145, top + 10)]


def _outline(values: np.ndarray) -> np.ndarray:
    """The rows to draw: of a long series, each pixel's lowest and highest."""
    rows = np.arange(len(values))
    if len(values) <= _TRACE_POINTS:
        return rows
    stretches = np.array_split(rows, _TRACE_POINTS // 2)
    return np.unique([part[[values[part].argmin(), values[part].argmax()]] for part in stretches])
