"""What is taken out of the recordings before any graph is fitted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..methods import METHODS
from ..runtime import Runtime
from ..types import Estimate, Options, Recording
from .adjustment import Adjuster, adjusted_where_seen, adjusters_for
from .artefacts import find_artefacts
from .coarseness import coarse_columns
from .drift import trend_degrees
from .extremes import screen
from .seasons import find_seasons, shape_seasons
from .sorting import sorting_columns
from .steps import find_steps, with_steps
from .waves import Season, as_seasons


@dataclass(frozen=True, eq=False)
class Cleaned:
    """The tables to fit, and what was done to them. The fields after `spent` are `Estimate`'s."""

    tables: list[np.ndarray]  # each (rows, p) in the user's units; NaN in gaps, holes, artefacts
    breaks: list[np.ndarray | None]  # each (rows,) bool, with the borders of runs
    monotone: np.ndarray  # (p,) bool: never turns in anyone, as a clock or a running total
    spent: np.ndarray  # (m,) regressors used up, not counting the mean
    artefacts: np.ndarray
    artefact_sizes: np.ndarray
    trend_degrees: np.ndarray
    coarse_columns: np.ndarray
    seasons: np.ndarray
    sorted_by: np.ndarray
    steps: np.ndarray | None = None

    @property
    def in_time_order(self) -> bool:
        return not self.sorted_by.any()


def clean(
    recordings: Sequence[Recording],
    options: Options,
    runtime: Runtime | None = None,
    seasons: tuple[Season, ...] | None = None,
) -> Cleaned:
    """Leave out artefacts, and regress out run offsets, confounds, seasons and drift.

    `seasons` are those of an earlier fit, to be used in place of what `options` asks for.
    """
    automatic, runtime = METHODS[options.method].cleans, runtime or Runtime()
    adjusters = adjusters_for(recordings)
    coarse = coarse_columns(adjusters, runtime)
    degrees: np.ndarray = np.zeros(len(adjusters), dtype=int)
    artefacts, sizes = np.zeros((0, 4), dtype=int), np.zeros(0)
    sorted_by = np.zeros_like(coarse)
    if automatic and options.calendar is None and not options.aligned:
        sorted_by = sorting_columns(adjusters, runtime)
    follows_time = automatic and not sorted_by.any()
    detrends = follows_time if options.detrend is None else options.detrend
    drops = automatic if options.artefacts == "auto" else options.artefacts == "drop"
    if seasons is None and not (follows_time if options.seasons is True else options.seasons):
        seasons = ()
    if detrends or drops or seasons is None:
        screened = runtime.map(lambda adjuster: screen(adjuster, 0, coarse), adjusters)
    if seasons is None and isinstance(options.seasons, tuple):
        seasons = shape_seasons(adjusters, screened, options.seasons)
    elif seasons is None:
        seasons = find_seasons(adjusters, screened, options.calendar or ())
    cycles = np.array(seasons, dtype=float).reshape(-1, 2)
    if removed := as_seasons(cycles):
        adjusters = [replace(adjuster, seasons=removed) for adjuster in adjusters]
        screened = runtime.map(lambda adjuster: screen(adjuster, 0, coarse), adjusters)
    if detrends:
        degrees = trend_degrees(adjusters, screened, runtime).clip(min=int(bool(options.detrend)))
    if drops:
        for i in np.flatnonzero(degrees):
            screened[i] = screen(adjusters[i], degrees[i], coarse)
        artefacts, sizes = find_artefacts(screened, options.artefacts == "drop", options.lags)
    tables, spent = _adjust(adjusters, artefacts, degrees)
    breaks = [all_breaks(recording) for recording in recordings]
    monotone = np.all([adjuster.monotone | ~adjuster.varying for adjuster in adjusters], axis=0)
    return Cleaned(
        tables, breaks, monotone, spent, artefacts, sizes, degrees, coarse, cycles, sorted_by
    )


def clean_with_steps(
    recordings: Sequence[Recording], options: Options, runtime: Runtime | None = None
) -> Cleaned:
    """`clean`, and take out the steps in means too."""
    cleaned = clean(recordings, options, runtime)
    is_series = cleaned.in_time_order and recordings[0].targets is None
    # Drift that was left in on purpose would pass for a flight of steps.
    wanted = options.regimes and options.detrend is not False
    if not (wanted and METHODS[options.method].cleans and is_series):
        return cleaned
    steps = find_steps(recordings, cleaned.tables, cleaned.trend_degrees)
    if not len(steps):
        return cleaned
    return replace(clean(with_steps(recordings, steps), options, runtime), steps=steps)


def adjusted_tables(recordings: Sequence[Recording], estimate: Estimate) -> list[np.ndarray]:
    """The tables that `clean` gave when `estimate` was fitted."""
    recordings = with_steps(recordings, estimate.steps)
    artefacts, degrees = estimate.artefacts, estimate.trend_degrees
    return _adjust(
        adjusters_for(recordings, as_seasons(estimate.seasons)),
        np.zeros((0, 4), dtype=int) if artefacts is None else artefacts,
        np.zeros(len(recordings), dtype=int) if degrees is None else degrees,
    )[0]


def all_breaks(recording: Recording) -> np.ndarray | None:
    """The rows that take no lag from earlier ones: declared breaks, and each new run's first."""
    if recording.runs is None:
        return recording.breaks
    borders = np.diff(recording.runs, prepend=recording.runs[:1]) != 0
    return borders if recording.breaks is None else borders | recording.breaks


def _adjust(
    adjusters: Sequence[Adjuster], artefacts: np.ndarray, degrees: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    tables, spent = [], []
    for i, adjuster in enumerate(adjusters):
        kept = adjuster.present.copy()
        kept[artefacts[artefacts[:, 0] == i, 1]] = False
        table, regressors = adjusted_where_seen(adjuster, kept, degrees[i])
        tables.append(table)
        spent.append(regressors)
    return tables, np.array(spent)
