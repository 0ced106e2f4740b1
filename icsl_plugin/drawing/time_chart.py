"""One edge's strength over time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.names import counted
from ..data.row_times import row_stamps
from . import palette
from .chart import Axis, Chart, Dots, Lines, Slot
from .labels import shorten, signed
from .strengths import Strengths

_WIDTH, _HEIGHT = 232, 130
_STRETCHES = 12  # in which one individual's strength is also measured afresh
_MOST_LINES = 60


def changes_of(strengths: Strengths, cause: int, effect: int) -> np.ndarray:
    """The positions of this edge's changes in the estimate's list."""
    places, _ = strengths.fit.estimate.listed_changes()
    return np.flatnonzero((places[:, 1:4] == [strengths.lag, effect, cause]).all(axis=1))


def last_change(strengths: Strengths, cause: int, effect: int, position: int) -> int:
    """The row from which this individual's edge has the strength in its matrix."""
    places = strengths.fit.estimate.listed_changes()[0][changes_of(strengths, cause, effect)]
    return int(places[places[:, 0] == position, 4].max(initial=0))


def time_chart(
    strengths: Strengths, cause: int, effect: int, highlighted: int | None = None, scale: float = 1
) -> Chart:
    """A line for everyone who has the edge, and a dot at each change."""
    fit, found = strengths.fit, changes_of(strengths, cause, effect)
    places, values = (each[found] for each in fit.estimate.listed_changes())
    labels, times = fit.population.individuals, row_stamps(fit.population)
    highlighted = 0 if fit.population.is_single else highlighted
    holders = np.flatnonzero(strengths.values[:, effect, cause])
    changing = np.isin(holders, places[:, 0])
    drawn = holders[np.lexsort((~changing, holders != highlighted))][:_MOST_LINES]

    paths = {}
    for i in drawn.tolist():
        own = places[:, 0] == i
        ends = np.array([0, *places[own, 4], len(fit.population.tables[i]) - 1]).repeat(2)[1:-1]
        levels = np.append(values[own, 0], strengths.values[i, effect, cause]).repeat(2)
        paths[i] = np.column_stack([ends, levels])
    shown = np.isin(places[:, 0], drawn)
    tips = [
        Slot(
            "",
            f"{labels[i]}: {signed(before)} to {signed(after)} at "
            + (f"row {row}" if times is None else _stamp(times[i][row], 30)),
            {"individual": i},
            i == highlighted,
        )
        for (i, *_, row), (before, after) in zip(places[shown].tolist(), values[shown], strict=True)
    ]
    last = max(path[-1, 0] for path in paths.values())
    local = np.zeros((0, 2))
    if highlighted is not None and highlighted in paths:
        local = _by_stretch(strengths, cause, effect, highlighted, paths[highlighted])
    marks: list[Lines | Dots] = [
        Lines([np.array([[0, 0], [last, 0]])], palette.MUTED, 0.5),
        Lines([paths[i] for i in paths if i not in places[:, 0]], palette.MUTED, 1),
        Lines([paths[i] for i in paths if i in places[:, 0]], palette.POSITIVE, 1),
        Lines([paths[i] for i in paths if i == highlighted], palette.POSITIVE, 2.5),
        Dots(local[:, 0], local[:, 1], palette.MUTED, 2.2, hollow=True),
        Dots(places[shown, 4], values[shown, 1], palette.POSITIVE, 2.6, slots=tips),
    ]
    across = Axis.around(np.array([0, last]), _WIDTH * scale, "row")
    if times is not None and all(times[i].equals(times[drawn[0]]) for i in drawn):
        rows = np.linspace(0.1 * last, 0.9 * last, round(3 * scale)).round().astype(int).tolist()
        across = replace(across, label="", ticks={k: _stamp(times[drawn[0]][k], 11) for k in rows})
    heights = np.concatenate([[0], local[:, 1], *(path[:, 1] for path in paths.values())])
    count = f"changes in {changing.sum()} of {counted(len(holders), 'individual')}"
    return Chart(
        "time",
        strengths.title(cause, effect),
        across,
        Axis.around(heights, _HEIGHT * scale, "strength", upward=True),
        marks,
        "rings: each stretch alone" if len(local) else count,
    )


def _by_stretch(
    strengths: Strengths, cause: int, effect: int, position: int, path: np.ndarray
) -> np.ndarray:
    """(k, 2) the middle of each stretch of rows, and the slope in those rows alone."""
    x, left = strengths.cause_values(cause, position), strengths.private_residuals(effect, position)
    fitted = path[::2, 1][np.searchsorted(path[::2, 0], np.arange(len(x)), side="right") - 1]
    stretches = np.array_split(np.flatnonzero(~np.isnan(x + left)), _STRETCHES)
    partial = left + fitted * x
    slopes = [
        (rows.mean(), partial[rows] @ x[rows] / (x[rows] @ x[rows]))
        for rows in stretches
        if x[rows].any()
    ]
    return np.reshape(slopes, (-1, 2))


def _stamp(time: object, room: int) -> str:
    if isinstance(time, pd.Timestamp):
        brief = room < 16 and time != time.normalize()
        return f"{time:%m-%d %H:%M}" if brief else str(time).removesuffix(" 00:00:00")
    return shorten(" ".join(map(str, time)) if isinstance(time, tuple) else time, room)
