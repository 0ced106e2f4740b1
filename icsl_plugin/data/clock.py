"""Find the step that time stamps keep, and count and name the moments between them.

Stamps may stray by 30% of a step. Months count by the calendar, and daily data without weekends
count in working days.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

Unit = Literal["number", "label", "second", "month", "working day"]

DAY = 86_400.0  # seconds
_COMMON = 0.05  # share of the steps that a length must make up, to be more than a stray entry
# With a smaller share of single steps, whole days are more likely the rounding of uneven visits
# than a diary that is mostly skipped, unless they are exact and leave enough pairs for a lag.
_FEWEST_SINGLE, _ENOUGH_PAIRS = 0.2, 20
_MOSTLY = 0.6  # with this share of single steps, any long step is a gap, whole or not
_ON_THE_GRID = 0.9  # share of the steps that must be whole; the rest are stray entries
_LEAST_SLACK, _MOST_SLACK = 0.05, 0.3  # of a step; the least covers a change of the clocks
_LONGEST_HOLIDAY = 5  # working days
_HOLIDAY_SHARE = 0.08  # of the working days; the exchanges that close most often come near it
_BY_CHANCE = 0.05  # days that everyone is expected to miss by chance, at most, for a holiday


@dataclass(frozen=True, eq=False)
class Clock:
    """An even step through `moments`. Its methods take places among them, in rising order."""

    moments: pd.Index
    unit: Unit
    positions: np.ndarray  # of the moments, in that unit
    step: float
    jitter: float  # how far a single step strays, as a share of it
    calendar: np.busdaycalendar | None = None  # of working days

    def fits(self, lengths: np.ndarray) -> bool:
        steps = lengths / self.step
        slack = min(_LEAST_SLACK + 2 * self.jitter, _MOST_SLACK)
        whole = np.abs(steps - np.round(steps).clip(min=1)) <= slack
        if are_mostly_single(np.round(steps)):
            whole |= steps > 3
        return bool(whole.sum() >= _ON_THE_GRID * len(steps))

    def steps(self, places: np.ndarray) -> np.ndarray | None:
        """How many steps lie between each moment and the next; None if they are off the grid."""
        lengths = np.diff(self.positions[places])
        return self.count(lengths) if self.fits(lengths) else None

    def count(self, lengths: np.ndarray) -> np.ndarray:
        return np.round(lengths / self.step).clip(1, 2**40).astype(np.int64)

    def filled(self, places: np.ndarray, steps: np.ndarray) -> pd.Index:
        """These moments, and those between them that are `steps` apart."""
        given = self.moments[places]
        if (steps == 1).all():
            return given
        before = np.repeat(np.arange(len(steps)), steps - 1)
        rows = np.r_[0, steps.cumsum()]
        absent = np.setdiff1d(np.arange(rows[-1]), rows)
        ahead = absent - rows[before]
        added = self._between(given[before], given[before + 1], ahead, steps[before])
        return given.append(added)[np.argsort(np.r_[rows, absent])].rename(given.name)

    def _between(self, starts: Any, ends: Any, ahead: np.ndarray, steps: np.ndarray) -> pd.Index:
        if self.unit == "label":
            head, digits, tail = _numbered(self.moments)
            numbers = digits[self.moments.get_indexer(starts)].astype(int) + ahead * int(self.step)
            width = min(map(len, digits))
            return pd.Index([f"{head}{number:0{width}}{tail}" for number in numbers])
        zone = getattr(starts, "tz", None)
        by_the_wall_clock = zone is not None and (self.unit != "second" or self.step >= DAY)
        if by_the_wall_clock:
            starts, ends = starts.tz_localize(None), ends.tz_localize(None)
        if self.calendar is not None:
            days = _days(starts)
            added = starts + (np.busday_offset(days, ahead, busdaycal=self.calendar) - days)
        elif self.unit == "month":
            month = (
                pd.offsets.MonthEnd()
                if self.moments.is_month_end.all()
                else pd.DateOffset(months=1)
            )
            months = (ahead * round(self.step)).tolist()
            later = [start + month * k for start, k in zip(starts, months, strict=True)]
            added = pd.DatetimeIndex(later).as_unit(starts.unit)
        else:
            span = ends - starts
            added = starts + (span // steps if starts.dtype.kind in "iu" else span / steps) * ahead
        if by_the_wall_clock:
            summer = np.ones(len(added), dtype=bool)
            added = added.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")
        return added


def find_clock(moments: pd.Index, series: Sequence[np.ndarray]) -> Clock | None:
    """The step that all these series of places keep, however many of their moments they lack."""
    if moments.dtype.kind in "iuf":
        return _clock_in(moments, "number", np.asarray(moments - moments[0], dtype=float), series)
    if moments.dtype.kind not in "mM":
        digits = _numbered(moments)[1].astype(float)
        counts = len(digits) and (np.diff(digits) > 0).all()
        return _clock_in(moments, "label", digits, series) if counts else None
    seconds = np.asarray((moments - moments[0]) / pd.Timedelta(seconds=1), dtype=float)
    clock = _clock_in(moments, "second", seconds, series)
    if not isinstance(moments, pd.DatetimeIndex):
        return clock
    if clock and clock.step < 27 * DAY:
        return (clock.step == DAY and _working_days(moments, series)) or clock
    day = np.where(moments.is_month_end.all(), 0, moments.day.to_numpy() / 31)
    months = 12 * moments.year.to_numpy() + moments.month.to_numpy() + day
    monthly = _clock_in(moments, "month", months, series)
    if monthly is None or monthly.step != round(monthly.step):
        return clock
    return monthly if clock is None or monthly.jitter <= clock.jitter + 1e-9 else clock


def are_mostly_single(steps: np.ndarray) -> bool:
    return bool((steps == 1).sum() >= _MOSTLY * len(steps))


def even_steps(stamps: pd.Index) -> np.ndarray | None:
    """The steps between sorted stamps, if those are even and skip few."""
    places = np.arange(len(stamps))
    clock = find_clock(stamps, [places])
    steps = clock.steps(places) if clock else None
    return steps if steps is not None and are_mostly_single(steps) else None


def _clock_in(
    moments: pd.Index, unit: Unit, positions: np.ndarray, series: Sequence[np.ndarray]
) -> Clock | None:
    lengths = np.sort(np.concatenate([np.diff(positions[own]) for own in series]))
    if not len(lengths) or lengths[0] <= 0:
        return None
    alike = np.searchsorted(lengths, 1.5 * lengths) - np.arange(len(lengths))
    # The shortest length that is common or, if stray entries are that common, the usual one.
    for first in (np.argmax(alike >= _COMMON * len(lengths)), len(lengths) // 2):
        guess = np.median(lengths[first : first + alike[first]])
        single = lengths[np.abs(lengths / guess - 1) < 0.49]
        step = float(f"{np.median(single):.10g}")
        jitter = float(np.quantile(np.abs(single / step - 1), _ON_THE_GRID))
        # A diary that is filled in at some time of the evening is daily.
        natural = {"second": DAY, "month": 1.0}.get(unit)
        if natural and abs(round(step / natural) * natural / step - 1) <= jitter:
            step = round(step / natural) * natural
        frequent = len(single) >= _FEWEST_SINGLE * len(lengths)
        enough = jitter <= _LEAST_SLACK and len(single) >= _ENOUGH_PAIRS * len(series)
        clock = Clock(moments, unit, positions, step, jitter)
        if (frequent or enough) and clock.fits(lengths):
            return clock
    return None


def _working_days(moments: pd.DatetimeIndex, series: Sequence[np.ndarray]) -> Clock | None:
    """For daily stamps without weekends. In UTC, an exchange's five days may start on Sunday."""
    days, used = _days(moments), set(moments.day_of_week)
    weekend = {4, 5} if 6 in used else {5, 6}
    weekmask = [day not in weekend for day in range(7)]
    if used & weekend or days[-1] - days[0] < np.timedelta64(7, "D"):
        return None
    weekdays = np.busday_count(days[0], days, weekmask)
    closed = np.busday_offset(
        days[0], _holidays([weekdays[own] for own in series]), "raise", weekmask
    )
    calendar = np.busdaycalendar(weekmask, closed)
    positions = np.busday_count(days[0], days, busdaycal=calendar).astype(float)
    return Clock(moments, "working day", positions, 1.0, 0.0, calendar)


def _holidays(series: list[np.ndarray]) -> np.ndarray:
    """The weekdays that nobody has, if they are few, in short spells, and not missed by chance."""
    size = max(own[-1] for own in series) + 1
    present, enrolled = np.zeros((2, size), dtype=int)
    for own in series:
        present[own] += 1
        enrolled[own[0] : own[-1] + 1] += 1
    open_days = np.flatnonzero(present)
    spells = np.diff(open_days) - 1
    empty = np.flatnonzero(present == 0)[-spells.sum() :] if spells.any() else open_days[:0]
    short = empty[(np.repeat(spells, spells) <= _LONGEST_HOLIDAY) & (enrolled[empty] > 0)]
    if enrolled[short].sum() > _HOLIDAY_SHARE * enrolled.sum():
        return short[:0]
    # How often one individual lacks a day that another has.
    missed = (present * (enrolled - present)).sum() / max((present * (enrolled - 1)).sum(), 1)
    return short[size * missed ** enrolled[short] < _BY_CHANCE]


def _days(moments: pd.DatetimeIndex) -> np.ndarray:
    return moments.tz_localize(None).to_numpy().astype("datetime64[D]")


def _numbered(labels: pd.Index) -> tuple[str, np.ndarray, str]:
    """What comes before the one number in which labels differ, its digits, and what follows."""
    parts = labels.astype(str).str.split(r"(\d+)", regex=True, expand=True)
    table = parts.to_frame().to_numpy(dtype=str)
    varying = np.flatnonzero((table != table[0]).any(axis=0))
    if len(varying) != 1 or not np.char.isdecimal(table[:, varying[0]]).all():
        return "", np.zeros(0, dtype=str), ""
    (j,) = varying
    return "".join(table[0, :j]), table[:, j], "".join(table[0, j + 1 :])
