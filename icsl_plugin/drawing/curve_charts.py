"""An edge that is no straight line: its curve or its levels, with a band, over the data."""

from __future__ import annotations

from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from ..data.names import counted
from . import palette
from .chart import Axis, Band, Chart, Dots, Lines, Mark, evenly
from .labels import distinct
from .sources import CurveView
from .strengths import Strengths

_WIDTH, _HEIGHT = 232, 150
_SCATTER_POINTS = 700
_BINS = 8  # of the cause, in which the levels of an effect are counted
_LEVEL_PIXELS = 16  # the least room for a level's name
_COLOURS = (
    palette.POSITIVE,
    palette.NEGATIVE,
    palette.MATCHING,
    palette.REVERSED,
    palette.HIGHLIGHT,
)


def curve_chart(
    strengths: Strengths, cause: int, effect: int, position: int | None = None, scale: float = 1
) -> Chart:
    """Of one individual who has the edge, or of a typical one among all who do."""
    fit, lag = strengths.fit, strengths.lag
    holders = np.flatnonzero(strengths.values[:, effect, cause]).tolist()
    holders = holders if position is None else [position]
    view = fit.curve_view(holders, lag, effect, cause)
    names = distinct(fit.names, 12 * scale)
    across = _cause_axis(view, names[cause] + f" (lag {lag})" * bool(lag), _WIDTH * scale)
    if "level" in view.table:
        marks, note = _chances(view), "95% bands; dots: shares in the data"
        up = Axis.around(np.arange(2), _HEIGHT * scale, f"chance of {names[effect]}", upward=True)
    else:
        is_signless = 2 * strengths.signless[holders, effect, cause].sum() >= len(holders)
        slope = np.median(strengths.values[holders, effect, cause])
        colour = palette.SIGNLESS if is_signless else palette.sign_colour(slope)
        shown = evenly(len(view.causes), _SCATTER_POINTS)
        x, y = view.causes[shown], view.effects[shown]
        if _has_levels(view):
            x = x + np.random.default_rng(0).uniform(-0.25, 0.25, len(x))  # so that ties show
        marks = [Dots(x, y, palette.MUTED, 1.8, opacity=0.35), *_with_band(view.table, colour, 0.3)]
        note = "95% band" + "; a sample of the rows" * (len(shown) < len(view.causes))
        extent = np.r_[y, view.table.low, view.table.high]
        up = Axis.around(extent, _HEIGHT * scale, f"{names[effect]}, adjusted", upward=True)
        if not _has_levels(view):
            across = Axis.around(np.r_[x, view.table.cause], across.pixels, across.label)
    whose = f"typical of {counted(len(holders), 'individual')}"
    if len(holders) == 1:
        whose = distinct(fit.population.individuals, 10)[holders[0]]
    title = "" if fit.population.is_single else whose
    return Chart("curve", title, across, up, marks, note)


def _has_levels(view: CurveView) -> bool:
    return isinstance(view.table.cause.dtype, pd.CategoricalDtype)


def _cause_axis(view: CurveView, label: str, pixels: float) -> Axis:
    if not _has_levels(view):
        return Axis.around(view.table.cause.to_numpy(), pixels, label)
    levels = view.table.cause.cat.categories
    pixels = max(pixels, 2 * _LEVEL_PIXELS * len(levels))
    names: dict[float, str] = dict(enumerate(distinct(levels, pixels / 13 / len(levels))))
    return replace(Axis(-0.5, len(levels) - 0.5, pixels, label), ticks=names)


def _with_band(table: pd.DataFrame, colour: str, reach: float, shift: float = 0) -> list[Mark]:
    """One stroke through the range, or one for each level that extends `reach` to either side."""
    value, low, high = table[["effect", "low", "high"]].to_numpy().T
    if isinstance(table.cause.dtype, pd.CategoricalDtype):
        x = table.cause.cat.codes.to_numpy()[:, None] + shift + np.array([-reach, reach])
        value, low, high = (each[:, None].repeat(2, axis=1) for each in (value, low, high))
    else:
        x, value, low, high = (each[None] for each in (table.cause.to_numpy(), value, low, high))
    bands = [Band(*stroke, colour) for stroke in zip(x, low, high, strict=True)]
    return [*bands, Lines(list(np.stack([x, value], axis=2)), colour, 2)]


def _chances(view: CurveView) -> list[Mark]:
    """A line for each level of the effect, over its share of the rows in bins of the cause."""
    levels = view.table.level.cat.categories
    rows = pd.DataFrame({"cause": view.causes, "effect": view.effects})
    few = _has_levels(view) or rows.cause.nunique() <= _BINS
    bins = rows.cause if few else pd.qcut(rows.cause, _BINS, labels=False, duplicates="drop")
    middles = rows.cause.groupby(bins).median().to_numpy()
    step = 0.8 / len(levels) * _has_levels(view)
    looks = zip(distinct(levels, 10), cycle(_COLOURS), cycle("os^<"))
    marks: list[Mark] = []
    for code, (name, colour, marker) in enumerate(looks):
        shift = step * (code - (len(levels) - 1) / 2)
        shares = (rows.effect == code).groupby(bins).mean().to_numpy()
        own = view.table[view.table.level.cat.codes == code]
        marks += _with_band(own, colour, 0.45 * step, shift)
        # matplotlib leaves a label out of the legend if it starts with an underscore.
        label = " " * name.startswith("_") + name
        marks.append(Dots(middles + shift, shares, colour, 2.6, marker, label=label))
    return marks
