"""Lay rows out in even steps of time, with a blank row for each moment that is absent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import limits
from ..clock import Clock, are_mostly_single, find_clock
from ..frames import is_row_numbering, joined_labels
from ..limits import MOST_ROWS_PER_GIVEN
from ..population import Source


class Layout(NamedTuple):
    times: pd.Index  # of every row, given or blank
    rows: np.ndarray  # where each given moment goes
    breaks: np.ndarray  # bool: the rows after a gap that got no blank rows


class Steps(NamedTuple):
    """How far apart some moments are."""

    counts: np.ndarray  # steps from each to the next; all 1 if the stamps are uneven
    clock: Clock | None  # None: uneven stamps, or days and runs
    places: np.ndarray  # among the clock's moments, or else the population's


@dataclass(frozen=True, eq=False)
class Grid:
    """A population's moments, and the steps between them. No setting affects it."""

    source: Source
    moments: pd.Index
    places: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, source: Source | None) -> Grid | None:
        if source is None or source.moments is None or source.places is None:
            return None
        return cls(source, joined_labels(source.moments), source.places)

    @property
    def has_days_or_runs(self) -> bool:
        return self.source.population.breaks is not None

    @cached_property
    def holders(self) -> np.ndarray:
        """How many individuals have each moment."""
        return np.bincount(np.concatenate(self.places), minlength=len(self.moments))

    @cached_property
    def clock(self) -> Clock | None:
        if self.has_days_or_runs or not self.source.ordered:
            return None
        return self._trusted(find_clock(self.moments, self.places), self.places)

    @cached_property
    def shared_steps(self) -> Steps:
        """Between everyone's moments together."""
        everything = np.arange(len(self.moments))
        return self._steps_by(self.clock, everything) or _uneven(everything)

    @cached_property
    def own_steps(self) -> list[Steps]:
        """By the population's step or, for someone who does not keep it, by their own."""
        if self.has_days_or_runs:
            return self._steps_in_schedule()
        return [
            self.shared_steps if len(own) == len(self.moments) else self._steps_of(own)
            for own in self.places
        ]

    @cached_property
    def given_overlap(self) -> float:
        """The chance that another individual has a given row's moment too."""
        return self._overlap(self.holders, 1)

    @cached_property
    def overlap(self) -> float:
        """The same, if absent rows were there and blank."""
        on_one_grid = self._follows_schedule if self.has_days_or_runs else self.shared_steps.clock
        if self.given_overlap in (0, 1) or not on_one_grid:
            return self.given_overlap
        ticks = np.r_[0, self.shared_steps.counts.cumsum()]
        runs, stretches = self.source.population.runs, list(self.places)
        if runs is not None:
            borders = (np.flatnonzero(np.diff(own)) + 1 for own in runs)
            stretches = [
                run for pair in zip(self.places, borders, strict=True) for run in np.split(*pair)
            ]
        starts = np.sort(ticks[[own[0] for own in stretches]])
        ends = np.sort(ticks[[own[-1] for own in stretches]]) + 1
        edges = np.union1d(starts, ends)
        holders = np.searchsorted(starts, edges, "right") - np.searchsorted(ends, edges, "right")
        return self._overlap(holders[:-1], np.diff(edges))

    def shared_layout(self) -> Layout:
        return self._lay_out(self.shared_steps, MOST_ROWS_PER_GIVEN)

    def own_layouts(self, blanks: bool = True) -> list[Layout]:
        """Each from the individual's first moment. Without `blanks`, every gap is a break."""
        return [self._lay_out(own, MOST_ROWS_PER_GIVEN if blanks else 1) for own in self.own_steps]

    def _overlap(self, holders: np.ndarray, lengths: np.ndarray | int) -> float:
        if len(self.places) == 1:
            return 1.0
        rows = 1.0 * holders * lengths
        return float(rows @ (holders - 1) / (rows.sum() * (len(self.places) - 1)))

    def _lay_out(self, steps: Steps, rows_per_given: int) -> Layout:
        given = len(steps.places)
        width = len(self.places) * len(self.source.population.variables)
        spare = min(rows_per_given * given, limits.MAX_CELLS // max(width, 1)) - given
        blanks = np.sort(steps.counts - 1)
        too_long = blanks[(blanks.cumsum() > spare) & (blanks > 0)]
        closed = steps.counts > too_long.min(initial=np.iinfo(np.int64).max)
        counts = np.where(closed, 1, steps.counts)
        rows = np.r_[0, counts.cumsum()]
        if steps.clock:
            times = steps.clock.filled(steps.places, counts)
        else:  # a schedule's moments are all named already
            latest = np.repeat(np.arange(given), np.r_[counts, 1])
            times = self.moments[steps.places[latest] + np.arange(len(latest)) - rows[latest]]
        breaks = np.zeros(len(times), dtype=bool)
        breaks[rows[1:][closed]] = True
        return Layout(times, rows, breaks)

    def _steps_of(self, own: np.ndarray) -> Steps:
        if found := self._steps_by(self.clock, own):
            return found
        alone = np.arange(len(own))
        clock = find_clock(self.moments[own], [alone]) if self.source.ordered else None
        return self._steps_by(self._trusted(clock, [alone]), alone) or _uneven(own)

    @staticmethod
    def _steps_by(clock: Clock | None, places: np.ndarray) -> Steps | None:
        counts = clock.steps(places) if clock else None
        return None if counts is None else Steps(counts, clock, places)

    def _trusted(self, clock: Clock | None, series: Sequence[np.ndarray]) -> Clock | None:
        """The row numbers of a long table with mingled individuals skip without any gap."""
        if clock is None or not self._mingled:
            return clock
        lengths = np.concatenate([np.diff(clock.positions[own]) for own in series])
        return clock if are_mostly_single(clock.count(lengths)) else None

    @cached_property
    def _mingled(self) -> bool:
        leftovers = is_row_numbering(self.moments) and self.holders.max() == 1
        return leftovers and any((np.diff(own) > 1).any() for own in self.places)

    @cached_property
    def _follows_schedule(self) -> bool:
        """Whether rows that follow each other in a day or run do so among the moments too."""
        pairs = zip(self.places, self.source.population.breaks or (), strict=True)
        return all(((np.diff(own) == 1) | breaks[1:]).all() for own, breaks in pairs)

    def _steps_in_schedule(self) -> list[Steps]:
        if not self._follows_schedule:
            return list(map(_uneven, self.places))
        runs = self.source.population.runs or [np.zeros(len(own)) for own in self.places]
        return [
            Steps(np.where(np.diff(run) == 0, np.diff(own), 1), None, own)
            for own, run in zip(self.places, runs, strict=True)
        ]


def _uneven(places: np.ndarray) -> Steps:
    return Steps(np.ones(len(places) - 1, dtype=np.int64), None, places)
