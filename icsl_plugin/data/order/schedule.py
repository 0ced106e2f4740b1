"""Find the schedule within days or runs: its borders, and the prompts or scans that were missed.

A prompt that has no row is no error.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..clock import Clock, even_steps, find_clock
from ..limits import MOST_ROWS_PER_GIVEN
from ..notes import Report
from .stamps import Timeline

_FEWEST_NEIGHBOURS = 0.15  # share of a day's steps that go to the next slot of a shared schedule


class _Axis(NamedTuple):
    """The days, or the slots within a day, with those that nobody has."""

    labels: pd.Index
    places: np.ndarray  # of each moment among them


def find_schedule(
    moments: pd.MultiIndex,
    places: list[np.ndarray],
    levels: list[Timeline],
    has_runs: bool,
    report: Report,
) -> tuple[pd.MultiIndex, list[np.ndarray], tuple[np.ndarray, ...] | None]:
    """The moments with those that everyone missed, each individual's places, and its breaks.

    The places of the `levels` are those of the moments. All but the last name a day or run.
    """
    *outer, inner = levels
    blocks = np.r_[0, np.any([np.diff(level.places) for level in outer], axis=0).cumsum()]
    within = [np.diff(blocks[own]) == 0 for own in places]
    if not any(own.any() for own in within):  # as with a date and its weekday
        return moments, places, None
    stretches = [
        stretch
        for own, steps in zip(places, within, strict=True)
        for stretch in np.split(own, np.flatnonzero(~steps) + 1)
    ]
    series = [inner.places[stretch] for stretch in stretches]
    clock = find_clock(inner.moments, series)
    prompted = not has_runs and _are_prompts(inner, series)
    slots = _slots(inner, clock, series, prompted)
    if slots is None:
        return moments, places, _own_breaks(inner, clock, places, within, report)
    breaks = tuple(
        np.r_[False, ~steps | (np.diff(slots.places[own]) > 1)]
        for own, steps in zip(places, within, strict=True)
    )
    days = _days(outer[0], places) if prompted and len(outer) == 1 else None
    # Number every slot of every day or run. Days are filled throughout, and runs only within.
    width = len(slots.labels)
    cells = (blocks if days is None else days.places) * width + slots.places
    spans = [(cells[own[0]], cells[own[-1]]) for own in (stretches if days is None else places)]
    if sum(last - first for first, last in spans) > MOST_ROWS_PER_GIVEN * sum(map(len, places)):
        return moments, places, breaks
    filled = np.unique(np.concatenate([np.arange(first, last + 1) for first, last in set(spans)]))
    block, slot = np.divmod(filled, width)
    if days is None:
        firsts = np.searchsorted(blocks, block)
        names = [level.moments[level.places[firsts]] for level in outer]
    else:
        names = [days.labels[block]]
    moments = pd.MultiIndex.from_arrays([*names, slots.labels[slot]], names=moments.names)
    return moments, [np.searchsorted(filled, cells[own]) for own in places], breaks


def _are_prompts(inner: Timeline, series: list[np.ndarray]) -> bool:
    """Whether the same few times come back day after day, for everyone."""
    slots, steps = len(inner.moments), np.concatenate(list(map(np.diff, series)))
    recur = len(inner.places) >= 2 * slots and (steps == 1).mean() >= _FEWEST_NEIGHBOURS
    return bool(recur) or _one_holds_most(inner, series)


def _one_holds_most(inner: Timeline, series: list[np.ndarray]) -> bool:
    return len(inner.moments) <= 1.5 * max(map(len, series))


def _slots(
    inner: Timeline, clock: Clock | None, series: list[np.ndarray], prompted: bool
) -> _Axis | None:
    """None unless everyone's times lie on one grid or one timetable."""
    # A timetable need not be even, so an hour that is never asked for is no missed prompt.
    if prompted and even_steps(inner.moments) is None:
        return _Axis(inner.moments, inner.places)
    if axis := _filled(inner, clock):
        return axis
    shared = prompted or _one_holds_most(inner, series)
    return _Axis(inner.moments, inner.places) if shared else None


def _days(days: Timeline, places: list[np.ndarray]) -> _Axis | None:
    return _filled(days, find_clock(days.moments, [np.unique(days.places[own]) for own in places]))


def _filled(level: Timeline, clock: Clock | None) -> _Axis | None:
    everything = np.arange(len(level.moments))
    steps = clock.steps(everything) if clock else None
    if clock is None or steps is None or steps.sum() > MOST_ROWS_PER_GIVEN * len(level.places):
        return None
    return _Axis(clock.filled(everything, steps), np.r_[0, steps.cumsum()][level.places])


def _own_breaks(
    inner: Timeline,
    clock: Clock | None,
    places: list[np.ndarray],
    within: list[np.ndarray],
    report: Report,
) -> tuple[np.ndarray, ...]:
    """For individuals whose days or runs start at their own times, or keep their own step."""
    breaks, uneven = [], False
    for own, steps in zip(places, within, strict=True):
        used, times = np.unique(inner.places[own], return_inverse=True)
        found = clock
        if clock:
            lengths = np.diff(clock.positions[inner.places[own]])
        elif found := find_clock(inner.moments[used], np.split(times, np.flatnonzero(~steps) + 1)):
            lengths = np.diff(found.positions[times])
        uneven |= found is None and bool(steps.any())
        breaks.append(np.r_[False, ~steps | (found.count(lengths) > 1 if found else False)])
    if uneven:
        report.notes.append(
            "Within a day or run the times are uneven, so a lag is the previous row."
        )
    return tuple(breaks)
