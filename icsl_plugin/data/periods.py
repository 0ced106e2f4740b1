"""Periods as the user gives and reads them, such as "7D", and as numbers of rows."""

from __future__ import annotations

import re
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .population import Population
from .row_times import RowDuration, row_duration

_DAY = pd.Timedelta(days=1)
_UNITS = {  # longest first
    "year": 365.25 * _DAY,
    "month": 365.25 / 12 * _DAY,
    "week": 7 * _DAY,
    "day": _DAY,
    "hour": pd.Timedelta(hours=1),
    "minute": pd.Timedelta(minutes=1),
    "second": pd.Timedelta(seconds=1),
}
_LETTERS = {"Y": "year", "M": "month", "W": "week", "w": "week", "d": "day", "H": "hour"}
_CALENDAR = ("day", "week", "year")
_SHORTEST = 2  # rows; anything faster cannot be seen
EXPECTED_SEASONS = (
    "'auto', False, or periods: numbers of rows from 2, or durations such as '7D' or '1 year'"
)


def listed_periods(seasons: Any) -> list[Any]:
    """The periods in a value of the setting `seasons`; none for "auto" and False."""
    if isinstance(seasons, bool | np.bool_) or (isinstance(seasons, str) and seasons == "auto"):
        return []
    return list(seasons) if isinstance(seasons, list | tuple) or np.ndim(seasons) else [seasons]


def are_periods(seasons: Any) -> bool:
    return all(
        _duration(each) is not None or (_is_number(each) and _SHORTEST <= each < np.inf)
        for each in listed_periods(seasons)
    )


def plain_seasons(seasons: Any) -> Any:
    """The setting as JSON and source text can hold it."""
    if isinstance(seasons, list | tuple) or np.ndim(seasons):
        return [plain_seasons(each) for each in seasons]
    if isinstance(seasons, timedelta | np.timedelta64):
        return str(pd.Timedelta(seasons))
    return seasons.item() if isinstance(seasons, np.generic) else seasons


def parse_seasons(words: list[str]) -> Any:
    """The setting from the words that were typed for it."""
    if words in ([], ["auto"]):
        return "auto"
    if len(words) == 1 and words[0].lower() in ("no", "none", "false"):
        return False
    periods = [
        (float(word) if "." in word else int(word)) if re.fullmatch(r"\d+\.?\d*", word) else word
        for word in words
    ]
    return periods[0] if len(periods) == 1 else periods


def seasons_in_rows(seasons: Any, population: Population) -> bool | tuple[float, ...]:
    """The setting as the core takes it."""
    if periods := listed_periods(seasons):
        return tuple(sorted({_in_rows(each, population) for each in periods}))
    return isinstance(seasons, str | bool | np.bool_) and bool(seasons)


def calendar_periods(population: Population) -> tuple[float, ...] | None:
    """A day, a week and a year in rows, where the stamps tell. None if nothing dates the rows."""
    duration = row_duration(population)
    if duration is None or duration.unit == "label":
        return () if isinstance(population.moments, pd.DatetimeIndex | pd.TimedeltaIndex) else None
    length = _row_length(duration)
    periods = [] if length is None else [_rows(_UNITS[name], length) for name in _CALENDAR]
    return tuple(period for period in periods if period >= _SHORTEST)


def describe_period(period: float, population: Population) -> str:
    """Such as "1 week (7 rows)", or "30.4 rows" without time stamps."""
    rows, duration = f"{period:.{5 if period > 100 else 3}g} rows", row_duration(population)
    if (length := _row_length(duration)) is None:
        if duration is None or duration.unit != "number" or duration.length == 1:
            return rows
        return f"{period * duration.length:.4g} units of time ({rows})"
    amounts = {name: period * (length / unit) for name, unit in _UNITS.items()}
    name = next((k for k, own in amounts.items() if abs(own - 1) < 1e-3 or own >= 2), "second")
    amount = f"{amounts[name]:.3g}"
    return f"{amount} {name}{'s' * (amount != '1')} ({rows})"


def _row_length(duration: RowDuration | None) -> pd.Timedelta | None:
    if duration is None:
        return None
    if isinstance(duration.length, pd.Timedelta):
        return duration.length
    # The first column of time=["day", "beep"] counts days.
    return _DAY * duration.length if duration.prompts > 1 else None


def _in_rows(period: Any, population: Population) -> float:
    if (duration := _duration(period)) is None:
        return float(period)
    if (length := _row_length(row_duration(population))) is None:
        raise DataError(
            f"The season {period!r} needs evenly spaced dates or times, and these rows have none. "
            "Name their column with time=, or give the period as a number of rows."
        )
    if (rows := _rows(duration, length)) < _SHORTEST:
        raise DataError(
            f"The season {period!r} lasts {rows:.3g} rows, and a cycle needs at least "
            f"{_SHORTEST} to be seen. Leave it out."
        )
    return rows


def _rows(duration: pd.Timedelta, length: pd.Timedelta) -> float:
    return round(duration / length, 6)


def _duration(period: Any) -> pd.Timedelta | None:
    """None unless `period` is a positive length of time."""
    if isinstance(period, str):
        # pandas has no years or months, and would read a bare number as nanoseconds.
        match = re.fullmatch(r"\s*(\d*\.?\d*)\s*([A-Za-z]*)\s*", period)
        if match and not match[2]:
            return None
        if match and match[1] != ".":
            name = _LETTERS.get(match[2], match[2].lower().removesuffix("s"))
            if name in _UNITS:
                period = float(match[1] or 1) * _UNITS[name]
    elif not isinstance(period, timedelta | np.timedelta64):
        return None
    try:
        duration = pd.Timedelta(period)
    except ValueError:
        return None
    return duration if duration > pd.Timedelta(0) else None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, np.timedelta64)
