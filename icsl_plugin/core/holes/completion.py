"""Complete everyone's tables, so that their moments are those that EM expects.

No graph is assumed. A hole is predicted from its own row, from the rows around it and, where there
is a shared environment, from the other individuals at that moment.

The holes are then filled with draws from that model, adjusted so that the table has nearly the
expected covariances. The draws are seeded by the data, so a fit can be repeated. Each bootstrap
sample fills its own holes, so that their uncertainty counts.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..alignment import measure_alignment
from ..cleaning import all_breaks
from ..model.design import lagged_columns, make_design
from ..runtime import Runtime
from ..types import Options, Recording
from .indicators import Indicators
from .series import HoledSeries, Moments

# The population's moments count for up to this many of an individual's rows. More would steady
# short tables further, but lend an individual the edges that only the others have.
_BORROWED_ROWS = 8.0
_MOST_STEPS, _SETTLED = 100, 0.02  # a step that moves no moment by this many standard errors
_MEMORY = 0.15  # autocorrelation from which the neighbouring rows tell something of a hole
_ENVIRONMENT_ROUNDS = 2  # in the second, the others' own holes are filled from it too
_RIDGE = 0.05  # keeps whitening from blowing up what is only noise


class Completed(NamedTuple):
    tables: Sequence[np.ndarray]  # each (rows, p); NaN only in whole rows
    filled: Sequence[np.ndarray | None]  # each (rows, p) bool; all None if nothing was filled in

    @property
    def fills(self) -> np.ndarray | None:
        """What was filled in, individual after individual and row by row."""
        if self.filled[0] is None:
            return None
        return np.concatenate([own[at] for own, at in zip(self.tables, self.filled, strict=True)])


def complete(
    tables: Sequence[np.ndarray],
    recordings: Sequence[Recording],
    options: Options,
    rows: Sequence[np.ndarray] | None = None,
    fills: np.ndarray | None = None,
) -> Completed:
    """Fill the holes of the recordings' cleaned `tables`, by what a resample's `rows` show.

    The `fills` of an earlier call are only put back.
    """
    if not options.incomplete_rows:
        return Completed(tables, [None] * len(tables))
    breaks = [all_breaks(recording) for recording in recordings]
    filled = [
        _to_fill(*each, options.lags) for each in zip(tables, recordings, breaks, strict=True)
    ]
    if not any(own.any() for own in filled):
        return Completed(tables, [None] * len(tables))
    if fills is not None:
        stacked = np.concatenate(tables)
        stacked[np.concatenate(filled)] = fills
        return Completed(np.split(stacked, np.cumsum(list(map(len, tables)))[:-1]), filled)
    weights = [
        np.ones(len(table)) if rows is None else np.bincount(rows[i], minlength=len(table))
        for i, table in enumerate(tables)
    ]
    setting = _Setting(breaks, weights, options)
    if (levels := recordings[0].levels) is None or not levels.any():
        return Completed(_fill(tables, filled, setting), filled)
    # Categories predict through their indicators. Their levels are drawn first, and then known.
    indicators, holes = Indicators(levels), filled
    if any(own[:, levels > 0].any() for own in filled):
        chances = _fill(*indicators.spread(tables, holes), setting, draw=False)
        tables = list(map(indicators.with_drawn_levels, tables, holes, chances))
        holes = [own & (levels == 0) for own in filled]
    wide = _fill(*indicators.spread(tables, holes), setting)
    return Completed(list(map(indicators.with_numbers, tables, wide)), filled)


class _Setting(NamedTuple):
    breaks: Sequence[np.ndarray | None]
    weights: Sequence[np.ndarray]  # how often each row counts
    options: Options


def _fill(
    tables: Sequence[np.ndarray], holes: Sequence[np.ndarray], setting: _Setting, draw: bool = True
) -> list[np.ndarray]:
    """The tables with draws in their `holes`, or else with conditional means."""
    breaks, weights, options = setting
    means, spreads = zip(*map(_location_and_scale, tables), strict=True)
    scaled = [
        (table - mean) / np.where(spread > 0, spread, np.inf)
        for table, mean, spread in zip(tables, means, spreads, strict=True)
    ]
    lags = max(options.lags, int(_have_memory(scaled, breaks)))

    def with_values(values: Sequence[np.ndarray]) -> list[np.ndarray]:
        copies = [table.copy() for table in scaled]
        for table, places, own in zip(copies, holes, values, strict=True):
            table[places] = own
        return copies

    def fitted(known: Sequence[np.ndarray]) -> list[tuple[HoledSeries, Moments]]:
        series = list(map(partial(HoledSeries, lags=lags), known, holes, breaks, weights))
        return list(zip(series, _fit_models(series), strict=True))

    models = fitted(scaled)
    aligned = _are_aligned(with_values([np.zeros(own.sum()) for own in holes]), options)
    for _ in range(_ENVIRONMENT_ROUNDS * aligned):
        shared = _as_others_show_it(with_values([own.expected(model)[0] for own, model in models]))
        models = fitted([np.hstack(pair) for pair in zip(scaled, shared, strict=True)])
    found = with_values(
        [
            own.drawn(model, options.lags) if draw else own.expected(model)[0]
            for own, model in models
        ]
    )
    return [
        np.where(holes[i], means[i] + spreads[i] * found[i], table)
        for i, table in enumerate(tables)
    ]


def _to_fill(
    table: np.ndarray, recording: Recording, breaks: np.ndarray | None, lags: int
) -> np.ndarray:
    """The holes in the rows that cleaning kept, and the blank rows that those need as lags."""
    missing = np.isnan(table)
    kept = ~missing.all(axis=1)
    earlier = lagged_columns(np.arange(len(table))[:, None], lags, breaks)[kept]
    needed = np.isin(np.arange(len(table)), earlier) & np.logical_or.accumulate(kept)
    return missing & (kept | (needed & np.isnan(recording.values[:, 0])))[:, None]


def _location_and_scale(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the values that were seen. A constant column has exactly its value, and zero."""
    values = np.ma.masked_invalid(table)
    lowest = values.min(axis=0).filled(0.0)
    above = values - lowest
    return lowest + above.mean(axis=0).filled(0.0), above.std(axis=0).filled(0.0)


def _have_memory(scaled: Sequence[np.ndarray], breaks: Sequence[np.ndarray | None]) -> bool:
    """Whether some variable follows its previous row, in the population as a whole."""
    pairs = zip(scaled, breaks, strict=True)
    now, before = np.hsplit(np.vstack([lagged_columns(own, 1, cuts) for own, cuts in pairs]), 2)
    counts = np.maximum((~np.isnan(now * before)).sum(axis=0), 1)
    memory = np.abs(np.nansum(now * before, axis=0)) / counts
    return bool((memory > np.maximum(_MEMORY, 3 / np.sqrt(counts))).any())


def _are_aligned(tables: list[np.ndarray], options: Options) -> bool:
    if len(tables) == 1 or len({len(table) for table in tables}) > 1:
        return False
    if options.aligned is not None:
        return options.aligned
    designs = [make_design(table, 0) for table in tables]
    return measure_alignment(designs, np.arange(tables[0].shape[1]), Runtime()).found


def _as_others_show_it(tables: list[np.ndarray]) -> np.ndarray:
    """(m, rows, p) series that span the environment, each from everybody but one individual.

    They are the leading components of everyone's whitened series, so they need no graph.
    """
    values = np.nan_to_num(np.array(tables))
    count, rows, size = values.shape
    left, sizes, _ = np.linalg.svd(values, full_matrices=False)
    white = left * (sizes / np.sqrt(sizes**2 + _RIDGE * rows))[:, None]
    axes = np.linalg.svd(np.hstack(list(white)), full_matrices=False)[2][:size]
    parts = white @ axes.T.reshape(count, -1, len(axes))
    present: np.ndarray = np.any(values, axis=2, keepdims=True)
    others = (parts.sum(axis=0) - parts) / np.maximum(present.sum(axis=0) - present, 1)
    return others / np.maximum(others.std(axis=1, keepdims=True), 1e-9)


def _fit_models(series: list[HoledSeries]) -> list[Moments]:
    """EM for everyone at once, as each borrows from the population's moments."""
    moments = [own.first_moments() for own in series]
    moving = set(range(len(series)))
    for _ in range(_MOST_STEPS):
        models = _shrunk(series, moments)
        for i in sorted(moving):
            before, moments[i] = moments[i][-1], series[i].expected(models[i])[1]
            step = np.abs(moments[i][-1] - before).max()
            if step * np.sqrt(series[i].weights[-1].sum()) < _SETTLED:
                moving.remove(i)
        if not moving:
            break
    return _shrunk(series, moments)


def _shrunk(series: list[HoledSeries], moments: list[Moments]) -> list[Moments]:
    """Each individual's moments, with a few rows' worth of the population's."""
    by_depth = []
    for depth, own in enumerate(map(np.array, zip(*moments, strict=True))):
        rows = np.array([each.weights[depth].sum() for each in series])[:, None, None]
        varying = np.array([each.varying[: own.shape[1]] for each in series])
        unrelated = np.eye(own.shape[1])
        own = own + unrelated * ~varying[:, None]
        # The population in turn borrows as much from columns that are unrelated.
        pooled = ((rows * own).sum(axis=0) + _BORROWED_ROWS * unrelated) / (
            rows.sum() + _BORROWED_ROWS
        )
        borrowed = np.where(varying[:, None] & varying[:, :, None], pooled, unrelated)
        fully = (rows * own + _BORROWED_ROWS * borrowed) / (rows + _BORROWED_ROWS)
        # Whoever is unlike the others borrows less, or their close relations would be blurred.
        unlike = np.linalg.solve(fully, borrowed).diagonal(0, 1, 2).mean(axis=1)
        lent = _BORROWED_ROWS / np.maximum(unlike, 1)[:, None, None] ** 2
        by_depth.append((rows * own + lent * borrowed) / (rows + lent))
    return [list(each) for each in zip(*by_depth, strict=True)]
