"""The types that the readers share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ..names import as_list, name_key
from ..notes import Report
from .cells import Cells
from .na_values import Codes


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
