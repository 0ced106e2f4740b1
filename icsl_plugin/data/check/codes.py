"""Notice values, such as -99, that stand for a missing one and would be fitted as measurements.

A code is one value, repeated, with nothing else near it. A floor, the zeros of a count and the
tail of a wide distribution all have neighbours, or look unlike the numbers that people choose.
"""

from __future__ import annotations

import json
import re

import numpy as np

from ..limits import LARGEST_VALUE
from ..names import listing
from ..notes import Report
from ..population import Population
from .checks import by_column

_REPEATS = 2
_MOST_CODES = 3  # at one end of a column, as in 97, 98 and 99
_LEAST_LEVELS = 3  # with fewer other values, there is no scale to lie outside
_TELLING = re.compile(r"-?(9+[6-9]|8{2,}|7{2,}|6{3,})(\.9+)?|-[1-9]")
# The gap to the nearest other value, as a multiple of the range of those others.
_FAR, _FAR_IF_TELLING = 3.0, 0.5
# Zero is a code if the nearest other value lies this many interquartile ranges from it. Rainfall
# and spending come close to zero; blood pressures do not.
_FAR_ZERO = 1.0
_FEW_ZEROS = 3  # times as many other values; with more zeros, they are the column's own "none"
_LEAST_MEASURED = 10  # different values, from which a column is measured and not designed
_HEAP = 2  # times as common as the value next to it
_RISE = 1.3  # by which the next values are commoner at a thinning end
_TO_SEE_A_SHAPE = 100  # values
_TWO_SIGNS = 3  # a scale from -3 to 3 may show nothing below -1


def mention_codes(population: Population, report: Report) -> None:
    tables = [_where_it_varies(table) for table in population.tables]
    ranked = np.sort(np.concatenate(tables), axis=0)  # NaN comes last
    counts = (~np.isnan(ranked)).sum(axis=0)
    ends = np.array([0 * counts, counts - 1]).clip(min=0)
    inner = (ends + np.array([[1], [-1]])).clip(0, len(ranked) - 1)
    tied = (np.take_along_axis(ranked, ends, 0) == np.take_along_axis(ranked, inner, 0)).any(axis=0)
    columns_with: dict[float, list[int]] = {}
    for j in np.flatnonzero(tied):
        for code in _codes_in(ranked[: counts[j], j]):
            columns_with.setdefault(code, []).append(j)
    if not columns_with:
        return
    places = []
    fix: dict[str, list[float]] = {}
    for code, columns in columns_with.items():
        found = np.array([(table == code).sum(axis=0) for table in tables])
        found *= np.isin(np.arange(found.shape[1]), columns)
        shown = int(code) if code.is_integer() and abs(code) < 1e15 else code
        places.append(
            f"{shown} stands {found.sum()} times in {by_column(found > 0, population, 5)}"
        )
        for j in columns:
            fix.setdefault(population.variables[j], []).append(shown)
    # A code in one column may be an ordinary value in another.
    everywhere = all(
        np.flatnonzero((ranked == code).any(axis=0)).tolist() == columns
        for code, columns in columns_with.items()
    )
    codes = list(dict.fromkeys(code for own in fix.values() for code in own))
    argument = json.dumps(codes if everywhere else fix, ensure_ascii=False)
    report.caution(
        f"Far outside the other values, {listing(places, 6, str)}. If that is a code for a missing "
        f"value, it will make false edges. Read the files with na_values={argument}, or replace it "
        'by NaN, and fit with missing="use".'
    )


def _where_it_varies(table: np.ndarray) -> np.ndarray:
    """Someone who always answers 0 gives no code. Constant columns have a message of their own."""
    return np.where(np.fmin.reduce(table) == np.fmax.reduce(table), np.nan, table)


def _codes_in(ranked: np.ndarray) -> list[float]:
    """Among one column's sorted values, over all individuals."""
    levels, counts = np.unique(ranked[np.abs(ranked) <= LARGEST_VALUE], return_counts=True)
    if len(levels) < _LEAST_LEVELS:
        return []
    # The most codes first, so that one at either end does not pass for the other's scale.
    ends = [(low, high) for low in range(_MOST_CODES + 1) for high in range(_MOST_CODES + 1)]
    for low, high in sorted(ends[1:], key=sum, reverse=True):
        ordinary = slice(low, max(len(levels) - high, 0))
        outside = np.r_[: min(low, len(levels)), ordinary.stop : len(levels)]
        if len(levels[ordinary]) < 2 or counts[outside].sum() > counts[ordinary].sum():
            continue
        if (counts[outside] >= _REPEATS).any() and all(
            (times >= _REPEATS or (_is_telling(value) and abs(value) > 9))
            and _is_code(value, times, levels[ordinary], counts[ordinary])
            for value, times in zip(levels[outside].tolist(), counts[outside], strict=True)
        ):
            return levels[outside].tolist()
    return []


def _is_telling(value: float) -> bool:
    return bool(_TELLING.fullmatch(f"{value:.7g}"))


def _is_code(value: float, times: int, levels: np.ndarray, counts: np.ndarray) -> bool:
    """For a value that occurs so many `times`, given the ordinary values and their counts."""
    lowest, highest, steps = float(levels[0]), float(levels[-1]), np.diff(levels)
    gap, span = max(lowest - value, value - highest), highest - lowest
    first, third = np.quantile(np.repeat(levels, counts), [0.25, 0.75])
    if _is_telling(value) and value < 0 <= lowest:
        # Next to 0, -1 may belong to the scale: one with two signs, or with a thinning end.
        thins_out = times < _HEAP * counts[0] and _RISE * counts[0] < counts[1:3].mean()
        is_clear = highest > _TWO_SIGNS and counts.sum() >= _TO_SEE_A_SHAPE and not thins_out
        return bool(gap > steps.min() or is_clear)
    if _is_telling(value):
        return bool(gap > _FAR_IF_TELLING * span and gap > _FAR * steps.max())
    if len(levels) < _LEAST_MEASURED:  # a few designed values, such as doses, may lie anywhere
        is_rating = len(levels) >= _LEAST_LEVELS and (steps == 1).all()
        return bool(is_rating and gap > _FAR * span)
    if value == 0 and gap > _FAR * np.median(steps) and gap > _FAR_ZERO * (third - first):
        return bool(gap > span / 10 and _FEW_ZEROS * times < counts.sum())
    return gap > _FAR * span
