"""What the user says about their files, and the pages that a reader makes of one."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import DataError, ICSLError
from ..names import as_list, listing, name_key, positions_of
from ..notes import Report
from .cells import Cells, is_number


@dataclass(frozen=True)
class Reading:
    """What the user said about the files, and what only all of them together can tell."""

    individual: Hashable | None = None
    time: Sequence[Hashable] = ()
    runs: bool | str | None = None
    exclude: Sequence[Hashable] = ()
    encoding: str = "utf-8"
    decimal: str | None = None
    columns: Sequence[Hashable] = ()
    transpose: bool = False
    axes: Sequence[int] = ()  # of a 3-D array: its individuals, rows and variables
    categorical: Sequence[Hashable] = ()
    na_values: Any = None
    first_row_is_header: bool = False
    margins: frozenset[int] = frozenset()  # columns that are empty in every table with no header
    excluded: set[Hashable] = field(default_factory=set)  # those of `exclude` found inside files
    report: Report = field(default_factory=Report)

    @property
    def run_column(self) -> str | None:
        return None if isinstance(self.runs, bool) else self.runs

    @property
    def time_columns(self) -> list[Hashable]:
        return [name for name in self.time if name_key(name) != name_key(self.run_column)]

    @property
    def keys(self) -> list[Hashable]:
        return [*as_list(self.individual), *as_list(self.run_column), *self.time_columns]

    @property
    def outsiders(self) -> list[Hashable]:
        """The files and individuals to leave out. A name that fits a column means the column."""
        return [name for name in self.exclude if name not in self.excluded]

    @cached_property
    def codes(self) -> Codes:
        return Codes(self.na_values, self.keys)


class Page(NamedTuple):
    """One table's worth of a file: text, or columns that know their types."""

    content: Cells | pd.DataFrame
    separator: str = ""
    remarks: Sequence[str] = ()


Pages = dict[Hashable, Page]  # by name within the file; '' for the only one


class Codes:
    """A number matches by value, however it is written. A word matches whatever its case.

    `keys` name the columns of individuals, runs and times: person 99 is not missing.
    """

    def __init__(self, na_values: Any, keys: Sequence[Hashable]) -> None:
        given = na_values if isinstance(na_values, Mapping) else {None: na_values}
        self.by_column = {name: codes for name, own in given.items() if (codes := as_list(own))}
        self.everything, self.keys = [c for own in self.by_column.values() for c in own], keys
        if not all(isinstance(code, str | Real) for code in self.everything):
            raise ICSLError(
                "na_values takes numbers and words, as in [-99, 'refused'], or a dict of them "
                f"by column; got {na_values!r}."
            )

    def require_columns(self, names: Sequence[Hashable]) -> None:
        if unknown := [k for k in self.by_column if k is not None and not positions_of(k, names)]:
            raise DataError(
                f"na_values names the column {listing(unknown)}, which the files do not have. "
                f"Use {listing(names, 30)}."
            )

    def of_columns(self, names: Sequence[Hashable]) -> list[list[Any]]:
        measured = set(range(len(names))).difference(*(positions_of(k, names) for k in self.keys))
        codes: list[list[Any]] = [[] for _ in names if self.by_column]
        for column, own in self.by_column.items():
            for j in measured if column is None else positions_of(column, names):
                codes[j] += own
        return codes

    def blank(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with NaN for its codes. Text that is then all numbers becomes numbers."""
        for j, codes in enumerate(self.of_columns(list(frame.columns))):
            if (column := frame.iloc[:, j]).dtype.kind not in "iufO":
                continue
            numbers = _as_numbers(column.astype(object)) if column.dtype.kind == "O" else column
            written = [str(code).replace(",", ".") for code in codes if is_number(code)]
            # In single precision, -99.9 is another number.
            precision = np.float32 if column.dtype.name.lower() == "float32" else float
            coded = numbers.isin(_as_numbers(pd.Series(written)).dropna().astype(precision))
            if (coded := coded | are_words(column.to_numpy(object), codes)).any():
                labels = column.dtype == "category" or numbers[~coded & column.notna()].hasnans
                frame.isetitem(j, (column if labels else numbers).mask(coded))
        return frame


def are_words(texts: np.ndarray, codes: Sequence[Any]) -> np.ndarray:
    """Which of the texts are among the codes that are words."""
    if not (words := {name_key(c) for c in codes if isinstance(c, str) and not is_number(c)}):
        return np.zeros(texts.shape, dtype=bool)
    positions, distinct = pd.factorize(texts.ravel(), use_na_sentinel=False)
    matches = np.array([isinstance(text, str) and name_key(text) in words for text in distinct])
    return matches.astype(bool)[positions].reshape(texts.shape)


def _as_numbers(values: pd.Series) -> pd.Series:
    return pd.to_numeric(values, errors="coerce")
