"""One edge: its strength in every individual, the scatter behind it, and its tie to a score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.names import counted
from . import palette
from .chart import Axis, Cells, Chart, Dots, Lines, Slot, evenly
from .curve_charts import curve_chart
from .labels import distinct, shorten, signed
from .strengths import Draws, Strengths
from .time_chart import last_change

_WIDTH = 232
_HEIGHT = 150
_NAMED_ROWS = 45
_SCATTER_POINTS = 700
_POOLED_INDIVIDUALS = 50


def intervals_chart(
    strengths: Strengths,
    cause: int,
    effect: int,
    draws: Draws | None = None,
    highlighted: int | None = None,
) -> Chart:
    """A forest plot. A crowd is sorted by strength and loses its names, but not its tooltips."""
    table = strengths.table([(cause, effect)], draws)
    named = len(table) <= _NAMED_ROWS
    if not named:
        table = table.sort_values("strength", ascending=False, kind="stable")
    order, rows, values = table.index.to_numpy(), np.arange(len(table)), table.strength.to_numpy()
    is_open = table.undecided.to_numpy()
    is_reversed = (strengths.opposite(cause, effect) != 0)[order] & (values == 0)
    short = distinct(strengths.fit.population.individuals, 7)

    slots = []
    for i, row, turned in zip(order.tolist(), table.itertuples(), is_reversed, strict=True):
        facts = ["reversed" if turned else "absent"]
        if row.strength:
            span = f" ({signed(row.low)} to {signed(row.high)})" * (not np.isnan(row.low))
            facts = [signed(row.strength) + span, *strengths.remarks(i, effect, cause)]
        facts += [f"in {row.draws:.0%} of draws"] if draws else []
        tip = f"{row.individual}: {', '.join(facts)}"
        slots.append(
            Slot(short[i] * named * (len(table) > 1), tip, {"individual": i}, i == highlighted)
        )

    radius = 3.2 if named else 1.3
    marks: list[Cells | Lines | Dots] = []
    signless = strengths.signless[order, effect, cause]
    for colour, mask in (
        (palette.POSITIVE, (values > 0) & ~signless),
        (palette.NEGATIVE, (values < 0) & ~signless),
        (palette.SIGNLESS, signless),
    ):
        ends = np.column_stack([table.low, rows, table.high, rows])[mask & table.low.notna()]
        marks.append(Lines(list(ends.reshape(-1, 2, 2)), colour, 1.5 if named else 0.4))
        for hollow in (False, True):
            these, label = mask & (is_open == hollow), "undecided" * hollow
            marks.append(Dots(values[these], rows[these], colour, radius, "o", hollow, label=label))
    for label, mask, marker, colour in (
        ("absent", (values == 0) & ~is_reversed, "x", palette.MUTED),
        ("reversed", is_reversed, "<", palette.REVERSED),
    ):
        marks.append(Dots(values[mask], rows[mask], colour, radius, marker, label=label))
    marks.append(Lines([np.array([[0, -0.5], [0, len(rows) - 0.5]])], palette.MUTED, 1))

    shares = [(f"{x:.0%}", k, 1) for k, x in enumerate(table.draws)] if draws and named else []
    extent = np.nan_to_num(np.r_[0, table.low, table.high, values])
    step = float(np.clip(300 / len(rows), 12, 17)) if named else 170 / len(rows)
    measure = "slope of the best line" if strengths.has_curve(cause, effect) else "strength"
    return Chart(
        "intervals",
        strengths.title(cause, effect),
        Axis.around(extent, _WIDTH - 30 * named - 30 * bool(shares), measure),
        Axis.of(slots, step, "" if named else f"{len(rows):,} individuals, sorted", shares),
        marks,
        Draws.caption(draws) + "; %: draws with it" * bool(shares),
    )


def residuals_chart(
    strengths: Strengths, cause: int, effect: int, position: int | None = None
) -> Chart:
    """The effect, less what its other causes and the environment explain, against the cause.

    One individual is drawn in its own units, or all who have the edge in standard deviations.
    """
    fit, lag = strengths.fit, strengths.lag
    position = 0 if fit.population.is_single else position
    if strengths.has_curve(cause, effect, position):
        return curve_chart(strengths, cause, effect, position)
    slopes = strengths.values[:, effect, cause]
    if position is None:
        holders = np.flatnonzero(slopes) if slopes.any() else np.arange(len(slopes))
        slope = float(np.median(strengths.standardised[holders, effect, cause]))
        caption = f"{counted(len(holders), 'individual')}, standardised"
        holders = holders[evenly(len(holders), _POOLED_INDIVIDUALS)]
    else:
        holders, slope = np.array([position]), float(slopes[position])
        whose = f"{distinct(fit.population.individuals, 10)[position]}, "
        caption = "centred" if fit.population.is_single else f"{whose}centred"
    caption += ", since the last change" * any(
        last_change(strengths, cause, effect, i) for i in holders
    )
    clouds = []
    for i in holders:
        x = strengths.cause_values(cause, i)
        x[: last_change(strengths, cause, effect, i)] = np.nan
        cloud = np.column_stack([x, strengths.private_residuals(effect, i) + slopes[i] * x])
        clouds.append(cloud / (strengths.spreads[i, [cause, effect]] if position is None else 1))
    points = np.concatenate(clouds)
    points = points[~np.isnan(points).any(axis=1)]
    caption += ", sampled" * (len(points) > _SCATTER_POINTS)
    x, y = points[evenly(len(points), _SCATTER_POINTS)].T
    ends = np.array([x.min(initial=0), x.max(initial=0)])
    return Chart(
        "scatter",
        caption,
        Axis.around(ends, _WIDTH, distinct(fit.names, 16)[cause] + f" (lag {lag})" * bool(lag)),
        Axis.around(
            np.r_[y, slope * ends], _HEIGHT, f"{distinct(fit.names, 9)[effect]}, adjusted", True
        ),
        [
            Dots(x, y, palette.MUTED, 1.8, opacity=0.4 if len(x) > 300 else 0.6),
            Lines([np.column_stack([ends, slope * ends])], palette.sign_colour(slope), 2),
        ],
    )


def titled_curve_chart(strengths: Strengths, cause: int, effect: int, scale: float) -> Chart:
    """The curve of those who have the edge, for a picture that stands alone."""
    chart = curve_chart(strengths, cause, effect, scale=scale)
    title = ", ".join(filter(None, [strengths.title(cause, effect), chart.title]))
    return replace(chart, title=title)


def score_chart(
    strengths: pd.Series, scores: pd.Series, test: Mapping[str, Any], highlighted: int | None = None
) -> Chart:
    """Everyone's strength against a number or a label. Both are indexed by individual.

    `test` is the edge's row of ``associate()``, if there is one. The lines have its slope, or its
    difference between one group and the rest, and pass through the mean of the points.
    """
    known = np.flatnonzero(strengths.notna().to_numpy() & scores.notna().to_numpy())
    values, given = strengths.to_numpy(float)[known], scores.iloc[known]
    name, slope = (
        shorten("score" if scores.name is None else scores.name, 20),
        test.get("slope", np.nan),
    )
    slots = [
        Slot("", f"{who}: {signed(value)}, {name} {score}", {"individual": i}, i == highlighted)
        for i, (who, score), value in zip(known.tolist(), given.items(), values, strict=True)
    ]
    if scores.dtype.kind in "iuf":
        x, y = given.to_numpy(float), values
        ends = np.array([x.min(), x.max()])
        fitted = values.mean() + slope * (ends - x.mean())
        lines = [np.column_stack([ends, fitted])]
        across = Axis.around(x, _WIDTH, name)
        up = Axis.around(np.r_[y, fitted[~np.isnan(fitted)]], _HEIGHT, "strength", upward=True)
    else:
        # A row for each group, which leaves room for its name.
        codes, labels = pd.factorize(given, sort=True)
        x, y = values, codes + np.linspace(-0.2, 0.2, len(codes))  # apart, so that ties show
        is_tested = np.asarray(labels == test.get("group", True), dtype=float)
        fitted = values.mean() + slope * (is_tested - is_tested[codes].mean())
        lines = [np.array([[at, k - 0.35], [at, k + 0.35]]) for k, at in enumerate(fitted)]
        rows = [Slot(*names) for names in zip(distinct(labels, 10), map(str, labels), strict=True)]
        across = Axis.around(np.r_[x, fitted[~np.isnan(fitted)]], _WIDTH - 60, "strength")
        up = Axis.of(rows, float(np.clip(_HEIGHT / len(rows), 14, 44)))
    points = Dots(x, y, palette.POSITIVE, opacity=0.7, slots=slots)
    marks = points, Lines([] if np.isnan(slope) else lines, palette.MUTED, 2)
    return Chart("score", f"Strength against {name}", across, up, marks)
