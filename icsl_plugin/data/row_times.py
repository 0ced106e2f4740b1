"""Say, in the user's own terms, when each row of a population is and how long one lasts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from .clock import Clock, find_clock
from .frames import is_row_numbering, joined_labels
from .pair.grid import Grid
from .population import Population

_LENGTHS = {
    "second": pd.Timedelta(seconds=1),
    "month": pd.Timedelta(days=365.25 / 12),
    "working day": pd.Timedelta(days=7) / 5,
}


class RowDuration(NamedTuple):
    """The time that a row takes on average, so that a cycle of k rows lasts k times `length`."""

    length: pd.Timedelta | float  # a number is in the units of the time column, or of its days
    unit: str  # what the stamps count: "number", "label", "second", "month" or "working day"
    prompts: int = 1  # rows in each day, with time=["day", "beep"]


def row_duration(population: Population) -> RowDuration | None:
    """None without time stamps, and where they are uneven or their step differs between people."""
    if (grid := Grid.of(population.source)) is None or not population.has_time_stamps:
        return None
    if isinstance(population.moments, pd.MultiIndex):
        return _nested_duration(population.moments, population.runs is not None)
    if grid.clock is None or any(own.clock is not grid.clock for own in grid.own_steps):
        return None
    return _duration(grid.clock)


def row_times(population: Population) -> list[pd.Index] | None:
    """For each individual, the time stamp of every row of its table, blank ones included."""
    if population.times is not None:
        return [population.times] * len(population.tables)
    if (grid := Grid.of(population.source)) is None:
        return None
    layouts = grid.own_layouts()
    # The source may hold more individuals, and a table may have been kept without blank rows.
    return [
        grid.moments[grid.places[i]] if len(table) == len(grid.places[i]) else layouts[i].times
        for i, table in zip(_in_source(population, grid), population.tables, strict=True)
    ]


def row_stamps(population: Population) -> list[pd.Index] | None:
    """`row_times` without the name of the run. None if the rows of a run are only numbered."""
    times, moments = row_times(population), population.moments
    if times is None or population.runs is None or moments is None or moments.nlevels != 2:
        return times
    stamps = moments.get_level_values(1)
    if is_row_numbering(stamps):
        return None
    if not isinstance(stamps, pd.DatetimeIndex):  # seconds into a run say little without the run
        return times
    return [stamps[joined_labels(moments).get_indexer(own)] for own in times]


def given_rows(population: Population) -> list[np.ndarray]:
    """For each individual, a mask without the rows that only fill a gap in time.

    Where rows are paired, a moment that anyone has counts for everyone.
    """
    times = row_times(population)
    if times is None or not (grid := Grid.of(population.source)):
        return [np.ones(len(table), dtype=bool) for table in population.tables]
    if population.times is not None:
        return [population.times.isin(grid.moments[grid.holders > 0])] * len(times)
    members = _in_source(population, grid)
    return [own.isin(grid.moments[grid.places[i]]) for i, own in zip(members, times, strict=True)]


def _in_source(population: Population, grid: Grid) -> list[int]:
    positions = {label: i for i, label in enumerate(grid.source.population.individuals)}
    return [positions[label] for label in population.individuals]


def _duration(clock: Clock, prompts: int = 1) -> RowDuration:
    return RowDuration(clock.step * _LENGTHS.get(clock.unit, 1.0) / prompts, clock.unit, prompts)


def _nested_duration(moments: pd.MultiIndex, has_runs: bool) -> RowDuration | None:
    if moments.nlevels > 2:
        return None
    blocks, days = pd.factorize(moments.get_level_values(0))
    stamps = moments.get_level_values(1)
    if has_runs:
        places, distinct = pd.factorize(stamps, sort=True)
        runs = np.split(places, np.flatnonzero(np.diff(blocks)) + 1)
        clock = None if is_row_numbering(stamps) else find_clock(distinct, runs)
        return _duration(clock) if clock else None
    prompts = stamps.nunique()
    every_day_alike = (stamps[prompts:] == stamps[:-prompts]).all() and len(stamps) > prompts
    clock = find_clock(days, [np.arange(len(days))]) if every_day_alike else None
    return _duration(clock, prompts) if clock else None
