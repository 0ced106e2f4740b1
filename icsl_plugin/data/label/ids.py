"""In a table that comes alone, tell an id from a variable that the rows are merely sorted by.

If such a column is no id, the user can leave it out, name it in ``runs``, or pass ``[table]``.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import limits
from ..categories import holds_labels
from ..frames import holds_dates
from ..names import listing, name_key, names_a_clock, names_an_id, quoted
from ..notes import caution

_EQUALLY_LONG = 0.8  # the share of the labels that must have one and the same number of rows
_CHANCE_Z = 4.0  # standard errors that a correlation must exceed, as many columns are tried
_TREND_OVER_SCATTER = 3.0  # the offsets of 3 individuals give 1 on average, and of more, less


class _Look(IntEnum):
    """How much a column looks like an id."""

    UNLIKELY = 0
    POSSIBLE = 1
    CLEAR = 2


class _Column(NamedTuple):
    """A column, or a level of the index."""

    name: Hashable
    values: pd.Series
    in_index: bool

    def holds_repeated_labels(self) -> bool:
        cells, kind = self.values.dropna(), self.values.dtype.kind
        if kind not in "iufO" or names_a_clock(self.name) or (kind == "f" and (cells % 1).any()):
            return False
        if kind == "O" and not all(isinstance(k, str | int) and type(k) is not bool for k in cells):
            return False
        fewest, sizes = 2 if names_an_id(self.name) else limits.MIN_ROWS, np.bincount(_codes(self))
        return bool(cells.nunique() > 1 and np.median(sizes) >= fewest) and not holds_dates(cells)


class _Candidate:
    """A column whose values might say whose row it is."""

    def __init__(self, column: _Column) -> None:
        self.column, (self.name, values, self.in_index) = column, column
        self.codes, self.labels = _codes(column), values.unique()
        self.sizes = np.bincount(self.codes)
        plain = values if values.dtype.kind in "iuf" else values.astype(str)
        self.numbers = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)
        self.is_text = bool(np.isnan(self.numbers).all())
        self.is_category = not self.in_index and holds_labels(values)  # so meant as a variable
        self.is_named = names_an_id(self.name)
        self.is_contiguous = bool((np.diff(self.codes) >= 0).all())
        self.is_balanced = np.bincount(self.sizes).max() >= _EQUALLY_LONG * len(self.sizes)


def _codes(column: _Column) -> np.ndarray:
    """The labels, numbered in order of appearance."""
    return pd.factorize(column.values, use_na_sentinel=False)[0]


def notice_long_table(
    table: pd.DataFrame, keys: Sequence[Hashable], others: Sequence[Hashable], source: str
) -> None:
    """Refuse a table that clearly holds several individuals, and warn of one that may.

    `keys` name its runs and times, and `others` further columns that are no variables. `source`
    is "table", "file", or "list" for the only table in a list or dict. A list says that the table
    is one individual, so it is never refused, and only a clear id is mentioned.
    """
    look, found = _likeliest_id(table, keys, others)
    if found is None or look < (_Look.CLEAR if source == "list" else _Look.POSSIBLE):
        return
    if look == _Look.CLEAR and source != "list":
        raise DataError(_describe(found, "looks like an id", source))
    if not found.is_text or found.in_index or found.is_category:  # other text is refused later
        caution(
            f"The table was taken as one individual. {_describe(found, 'may be an id', source)}"
        )


def _describe(found: _Candidate, verdict: str, source: str) -> str:
    name = "subject" if found.name is None else found.name
    shown = f'"{name}"' if isinstance(name, str) else name
    what = f"{'Index level' if found.in_index else 'Column'} {quoted(name)}"
    several = f"pass individual={shown}"
    if found.name is None:
        what = "The first level of the index"
        several = f"name that level {shown}, with rename_axis, and {several}"
    if found.in_index:
        one = "leave it out, or make it the runs"
    else:
        one = f"pass categorical=[{shown}] if it is a category, or " * found.is_text
        one += "leave the column out"
        one += f", or pass runs={shown} if it marks runs"
    if source == "table" and (found.in_index or not found.is_text):
        one += "; to fit the table as it is, pass [table]"
    elif not found.is_text and not found.in_index:
        one += "; to keep it as a variable, rename it" if found.is_named else "; or ignore this"
    return (
        f"{what} {verdict}: its {len(found.sizes)} values ({listing(found.labels, 3)}) "
        f"each have several rows. If it says whose row it is, {several}. If the table is one "
        f"individual's, {one}."
    )


def _likeliest_id(
    table: pd.DataFrame, keys: Sequence[Hashable], others: Sequence[Hashable]
) -> tuple[_Look, _Candidate | None]:
    index = enumerate(table.index.names)
    levels = [_Column(name, pd.Series(table.index.get_level_values(k)), True) for k, name in index]
    columns = levels + [_Column(k, own.reset_index(drop=True), False) for k, own in table.items()]
    clock = [each for each in columns if name_key(each.name) in map(name_key, keys)] or levels
    free = (each for each in columns if name_key(each.name) not in map(name_key, [*keys, *others]))
    found = [_Candidate(each) for each in free if each.holds_repeated_labels()]
    # The times of a long table repeat as its ids do, but they are seldom as few.
    found.sort(key=lambda own: len(own.sizes))
    found.sort(
        key=lambda own: (own.is_named, _tells_rows_apart(own, clock), own.is_contiguous),
        reverse=True,
    )
    judged = ((_judge(own, columns, clock), own) for own in found)
    return max(judged, key=lambda pair: pair[0], default=(_Look.UNLIKELY, None))


def _judge(found: _Candidate, columns: list[_Column], clock: list[_Column]) -> _Look:
    if found.in_index and found.name is None:
        # pandas.concat gives its keys no name. Row numbers that start again are not contiguous.
        is_key = found.column is columns[0] and (found.is_contiguous or found.is_text)
        return _Look.CLEAR if is_key else _Look.UNLIKELY
    is_stray_text = found.is_text and not found.is_category
    if is_stray_text or (not found.in_index and _tells_rows_apart(found, clock)):
        return _Look.CLEAR
    is_binary = len(found.sizes) == 2
    if found.is_named:  # "patient" may also be a yes or a no
        is_flag = is_binary and set(found.numbers) == {0, 1} and not found.is_balanced
        return _Look.POSSIBLE if is_flag else _Look.CLEAR
    times = [each for each in columns if names_a_clock(each.name)]
    if _tells_rows_apart(found, times):
        return _Look.POSSIBLE
    if found.is_category:  # a variable's levels take turns, and people's rows lie together
        return _Look.POSSIBLE if found.is_contiguous and not is_binary else _Look.UNLIKELY
    laid_out = found.is_balanced or (found.is_contiguous and found.sizes.min() >= limits.MIN_ROWS)
    if laid_out and not is_binary and not _acts_as_a_quantity(found, columns):
        return _Look.POSSIBLE
    return _Look.UNLIKELY


def _tells_rows_apart(found: _Candidate, clock: list[_Column]) -> bool:
    """Whether many of the clock's stamps repeat, but none under one label."""
    if not (stamps := [_codes(each) for each in clock if each is not found.column]):
        return False
    repeated = pd.MultiIndex.from_arrays(stamps).duplicated().mean()
    return repeated > 1 / 4 and pd.MultiIndex.from_arrays([found.codes, *stamps]).is_unique


def _acts_as_a_quantity(found: _Candidate, columns: list[_Column]) -> bool:
    """Whether other columns rise or fall with its value, as with a rating or a dose.

    Individuals differ too, but not along a line through their ids.
    """
    others = [each.values for each in columns if each is not found.column and not each.in_index]
    measured = [
        own for own in others if own.dtype.kind in "iuf" and not own.is_monotonic_increasing
    ]
    if not measured:
        return False
    # Ranks straighten a curved effect.
    ranks = pd.concat(measured, axis=1, ignore_index=True).rank()
    rows, labels = len(ranks), len(found.sizes)
    with np.errstate(all="ignore"):  # a constant column explains nothing
        on_line = ranks.corrwith(pd.Series(found.numbers).rank()) ** 2
        between = ranks.groupby(found.codes).transform("mean").var() / ranks.var()
    off_line = (between - on_line - (labels - 2) / rows).sum()  # beyond chance
    return on_line.max() * rows > _CHANCE_Z**2 and on_line.sum() > _TREND_OVER_SCATTER * off_line
