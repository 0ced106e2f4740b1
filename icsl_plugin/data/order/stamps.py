"""Understand time stamps: parse them, and put them in order.

An ambiguous date such as 01/02/2024 is an error unless the other dates settle it.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from ...errors import DataError
from ..frames import DURATION, TIME_OF_DAY, is_date_text
from ..names import quoted
from .wrapping import Series, after_widest_gap, is_in_order, unwrap

_YEAR_LAST = r"^(\d\d?)([/.-])(\d\d?)[/.-]\d"
_MONTH_AND_NUMBER = r"^([A-Za-z]{3,9})\W+(\d\d?)$"
_WITHOUT_YEAR = r"(?i)^((?:\w+,? )?(?:\d\d?\W*[a-z]{3,9}|[a-z]{3,9}\W+\d\d?))(,? \d\d?:.*)?$"
_FULL_YEAR = r"(?<![\d:+])(?<!:\d\d[.-])\d{4}(?!\d)"
_LAST_SHORT_YEAR = 2068  # as strptime reads two digits; pandas' own border moves with the calendar
_MOST_NUMBERS = 4  # in a label, for all their orders to be tried
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_ISO_ADVICE = "Write dates as year-month-day, such as 2024-01-31."


class Timeline(NamedTuple):
    moments: pd.Index  # the distinct stamps, earliest first
    places: np.ndarray  # of each given stamp among the moments
    ordered: bool  # False: labels with no order of their own, left as they came
    doubt: str = ""  # another way to read them, to be named if the rows are not in this order


class _Texts(NamedTuple):
    """Stamps as text. Each distinct one is parsed once."""

    distinct: pd.Index
    codes: np.ndarray  # of each row's stamp among them
    series: Series
    owner_of: Callable[[int], str]

    def require(self, fits: Any, fault: str) -> None:
        for odd in np.flatnonzero(np.logical_not(fits))[:1]:
            owner = self.owner_of(int((self.codes == odd).argmax()))
            raise DataError(f"{owner} has the time stamp {quoted(self.distinct[odd])}, {fault}")


def build_timeline(stamps: pd.Index, owner_of: Callable[[int], str], series: Series) -> Timeline:
    """Order everyone's stamps at once, so that all dates are read the same way.

    `owner_of` says, for a message, whose stamp is at a position. Where stamps leave their order
    open, the order of the rows in each of the `series` decides.
    """
    blank = stamps.isna() | (stamps.isin([np.inf, -np.inf]) if stamps.dtype.kind == "f" else False)
    if blank.any():
        raise DataError(
            f"{owner_of(int(blank.argmax()))} has no time stamp. Fill it in, or remove the row."
        )
    if isinstance(stamps, pd.CategoricalIndex):
        if stamps.dtype.ordered and not is_numeric_dtype(stamps.dtype.categories):
            places, used = pd.factorize(stamps, sort=True)
            return Timeline(pd.Index(used.astype(str)), places, True)
        stamps = pd.Index(np.asarray(stamps))
    if isinstance(stamps, pd.PeriodIndex):
        stamps = stamps.to_timestamp()
    if stamps.dtype.kind in "iufmM":
        return _sorted(_as_compact_dates(stamps))
    codes, texts = pd.factorize(pd.Index([str(stamp).strip() for stamp in stamps], dtype=object))
    return _from_text(_Texts(texts, codes, series, owner_of))


def _sorted(stamps: pd.Index) -> Timeline:
    places, moments = pd.factorize(stamps, sort=True)
    if is_float_dtype(moments.dtype) and len(moments) > 1:
        # 3 * 0.1 and 0.3 are one moment.
        steps = np.diff(moments.to_numpy(dtype=float))
        own_steps = np.abs(np.diff(stamps.to_numpy(dtype=float)))
        typical = min(np.median(own_steps), np.quantile(steps, 0.9))
        distinct = np.r_[True, steps > 1e-7 * typical]
        places, moments = (np.cumsum(distinct) - 1)[places], moments[distinct]
    return Timeline(moments, places, True)


def _as_compact_dates(stamps: pd.Index) -> pd.Index:
    """Read 20240131 as a date and 202401 as a month, so that the end of either is no gap."""
    if stamps.dtype.kind not in "iuf" or not len(stamps):
        return stamps
    low, high = stamps.min(), stamps.max()
    days = 19e6 < low <= high < 21e6
    if days or (19e4 < low <= high < 21e4 and low // 100 < high // 100):
        texts = stamps.astype(str).str.removesuffix(".0")
        dates = pd.to_datetime(texts, format="%Y%m%d" if days else "%Y%m", errors="coerce")
        if not dates.hasnans:
            return dates
    return stamps


def _from_text(stamps: _Texts) -> Timeline:
    texts, codes = stamps.distinct, stamps.codes
    numbers = pd.to_numeric(texts, errors="coerce")
    is_date = [is_date_text(text) for text in texts]
    if not numbers.hasnans:
        return _sorted(_as_compact_dates(numbers)[codes])
    if all(map(DURATION.match, texts)):
        return _sorted(pd.to_timedelta(texts)[codes])
    if all(is_date):
        return _from_dates(stamps)
    if len({_NUMBER.sub("0", text) for text in texts}) == 1:
        return _from_numbered_labels(stamps)
    for kind, fits in (("dates", is_date), ("numbers", numbers.notna())):
        if np.mean(fits) >= 0.5:
            stamps.require(fits, f"but others are {kind}. Correct it, or remove the row.")
    return Timeline(texts, codes, False)


def _from_numbered_labels(stamps: _Texts) -> Timeline:
    """Such as t1, t2, ..., t10. In 'Q4 2023' the file shows which number counts first."""
    texts = stamps.distinct
    numbers = np.array([_NUMBER.findall(text) for text in texts], dtype=float).T
    keys = [key for key in numbers if np.ptp(key)] or [np.zeros(len(texts))]
    keys.sort(key=lambda key: not 1900 <= key.min() <= key.max() <= 2100)  # years first
    readings = permutations(keys) if len(keys) <= _MOST_NUMBERS else [tuple(keys)]
    orders = [np.lexsort(reading[::-1]) for reading in readings]
    timelines = [Timeline(texts[order], np.argsort(order)[stamps.codes], True) for order in orders]
    doubt = "their numbers count in another order" if len(keys) > 1 else ""
    followed = (each for each in timelines if is_in_order(each.places, stamps.series))
    return next(followed, timelines[0]._replace(doubt=doubt))


def _from_dates(stamps: _Texts) -> Timeline:
    texts, codes = stamps.distinct, stamps.codes
    dated = [not TIME_OF_DAY.match(text) for text in texts]
    zoned = [bool(_ZONE.search(text)) for text in texts]
    for part, has_it in (("a date", dated), ("a time zone", zoned)):
        if any(has_it):
            stamps.require(has_it, f"but others come with {part}. Write them all alike.")
    texts = _months_with_years(stamps)
    if yearless := texts.str.match(_WITHOUT_YEAR).all():
        texts = texts.str.replace(_WITHOUT_YEAR, r"\1 2000\2", regex=True)  # a leap year
    best, other = sorted(_both_readings(texts, any(zoned)), key=lambda dates: dates.isna().sum())
    stamps.require(best.notna(), f"which cannot be read like the others. {_ISO_ADVICE}")
    if not any(dated):
        return _from_times_of_day((best - best.normalize())[codes], stamps)
    if yearless:
        return _from_days_of_the_year(best[codes], stamps)
    settled, alike = other.hasnans or other.equals(best), best == other
    readings = [dates[codes] for dates in ([best] if settled else [best, other])]
    if not texts.str.contains(_FULL_YEAR).any():
        readings = [_in_their_centuries(dates, stamps.series) for dates in readings]
    timeline = _sorted(readings[0])
    if settled:
        return timeline
    if not np.array_equal(timeline.places, _sorted(readings[1]).places):
        doubt = "which could be day first or month first, and the order of the rows depends on it."
        stamps.require(alike, f"{doubt} {_ISO_ADVICE}")
    # Either reading gives this order, so there is no need to guess the dates.
    firsts = np.unique(timeline.places, return_index=True)[1]
    return timeline._replace(moments=stamps.distinct[codes[firsts]])


def _months_with_years(stamps: _Texts) -> pd.Index:
    """'Jan-21' is a month of 2021 if the months change faster than the numbers do."""
    parts = stamps.distinct.str.extract(_MONTH_AND_NUMBER)
    if parts[0].hasnans:
        return stamps.distinct
    months, numbers = pd.factorize(parts[0])[0], parts[1].to_numpy(dtype=int)
    new_months, new_numbers = (
        sum(np.count_nonzero(np.diff(part[stamps.codes[rows]])) for rows in stamps.series)
        for part in (months, numbers)
    )
    if new_months > new_numbers or numbers.min() < 1 or numbers.max() > 31:
        return pd.Index("01-" + parts[0] + "-" + parts[1].str.zfill(2))
    return stamps.distinct


def _from_times_of_day(times: pd.TimedeltaIndex, stamps: _Texts) -> Timeline:
    hours = np.asarray(times / pd.Timedelta(hours=1))
    on_a_dial = 1 <= hours.min() < 2 and 12 <= hours.max() < 13  # 12:30 is followed by 1:00
    period = 12 if on_a_dial and not stamps.distinct.str.contains("(?i)m").any() else 24
    if (laps := unwrap(hours, period, stamps.series)) is not None:
        return _sorted(times + pd.to_timedelta(laps * period, unit="h"))
    crosses = after_widest_gap(hours, 24) > hours.min()
    return _sorted(times)._replace(doubt="they pass midnight" if crosses else "")


def _from_days_of_the_year(dates: pd.DatetimeIndex, stamps: _Texts) -> Timeline:
    """No year is given, so the first is called 2001, unless there is a 29 February."""
    days = np.asarray((dates - dates.min()) / pd.Timedelta(days=1))
    laps = unwrap(days, 366, stamps.series)
    years = np.zeros(len(days), dtype=int) if laps is None else laps
    leap_days = (dates.month == 2) & (dates.day == 29)
    first = 2000 - years[leap_days][0] if leap_days.any() else 2001
    timeline = _sorted(_with_years(dates, first + years))
    return timeline._replace(doubt="they lie in several years")


def _in_their_centuries(dates: pd.DatetimeIndex, series: Series) -> pd.DatetimeIndex:
    """Years of two digits follow the file's order or, if it has none, lie as close as they can."""
    years = dates.year.to_numpy() % 100
    laps = unwrap(years, 100, series)
    if laps is None or not laps.any():
        closest = years < after_widest_gap(years, 100)
        laps = closest if is_in_order(years + 100 * closest, series) or laps is None else laps
    years = years + 100 * laps
    return _with_years(dates, years + (_LAST_SHORT_YEAR - years.max()) // 100 * 100)


def _with_years(dates: pd.DatetimeIndex, years: np.ndarray) -> pd.DatetimeIndex:
    shifts, moved = years - dates.year.to_numpy(), pd.Series(dates)
    for shift in np.unique(shifts[shifts != 0]):
        moved[shifts == shift] += pd.DateOffset(years=int(shift))
    return pd.DatetimeIndex(moved)


def _both_readings(texts: pd.Index, utc: bool) -> tuple[Any, Any]:
    """Day first and month first, with NaT where pandas would have to swap the two."""
    parts = texts.str.extract(_YEAR_LAST)
    first, second = parts[0].to_numpy(float), parts[2].to_numpy(float)
    by_day, by_month = (
        pd.to_datetime(texts, format="mixed", dayfirst=dayfirst, errors="coerce", utc=utc)
        for dayfirst in (True, False)
    )
    by_day = by_day.where((first <= 31) & (second <= 12), by_month.where(np.isnan(second)))
    two_way = parts[1].isin(["/", "-"]).to_numpy()  # nobody writes month.day.year
    return by_day, by_month.where((first <= 12) & (second <= 31)).where(two_way, by_day)
