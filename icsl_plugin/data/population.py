"""The checked form that every kind of input is brought to."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.holes.placeholders import with_placeholders
from ..core.methods import METHODS
from ..core.types import Recording
from .frames import is_row_numbering
from .names import listing

ONE_TABLE = "the table"  # the label of a table that comes by itself


@dataclass(frozen=True, eq=False)
class Population:
    """Private float64 copies of each individual's table, with their labels.

    A row left out under ``missing="drop"`` stays in place as a row of NaN, so that later
    rows keep their moment and no lag is taken across it. Under ``missing="use"``, single values
    may be NaN too.
    """

    tables: tuple[np.ndarray, ...]  # each (rows, variables)
    individuals: tuple[Hashable, ...]
    variables: tuple[str, ...]
    named: bool = False  # False: the names are the default x0, x1, ...
    times: pd.Index | None = None  # row labels, when all individuals have the same ones
    notes: tuple[str, ...] = ()  # what was done to the input, for the summary
    # As in `Recording`, for each individual; None where nobody has any.
    breaks: tuple[np.ndarray, ...] | None = None
    runs: tuple[np.ndarray, ...] | None = None
    confounds: tuple[np.ndarray, ...] | None = None
    skipped: np.ndarray | None = None  # (m, p)
    targets: np.ndarray | None = None  # (m, p); all False for ``interventions={}``
    pairable: bool = True  # False: the tables may have one length, but their rows do not pair
    source: Source | None = None  # None: no setting could have laid the tables out otherwise
    # Each variable's labels, in the order of the codes that its column holds; none for a number.
    categories: tuple[tuple[Hashable, ...], ...] | None = None

    @property
    def level_counts(self) -> np.ndarray:
        """(p,) how many levels each category has; 0 for a number."""
        return np.array([len(labels) for labels in self.categories or [()] * len(self.variables)])

    @property
    def recordings(self) -> list[Recording]:
        """The input of the core."""
        known: tuple[Any, ...]
        known = (self.breaks, self.runs, self.confounds, self.skipped, self.targets)
        known += (None if self.categories is None else [self.level_counts] * len(self.tables),)
        return [
            with_placeholders(Recording(table, *(None if own is None else own[i] for own in known)))
            for i, table in enumerate(self.tables)
        ]

    @property
    def has_holes(self) -> bool:
        """Whether some row lacks only some of its values."""
        return any(recording.holes is not None for recording in self.recordings)

    @property
    def is_single(self) -> bool:
        """Whether there is only one individual, and so nobody to share with, vote or compare."""
        return len(self.tables) == 1

    @property
    def equal_lengths(self) -> bool:
        return len({len(table) for table in self.tables}) == 1

    @property
    def moments(self) -> pd.Index | None:
        """Everyone's distinct time stamps, with the run as the first level if there are runs."""
        return self.times if self.source is None else self.source.moments

    @property
    def has_time_stamps(self) -> bool:
        """Whether a time column or an index says when each row was taken."""
        return self.moments is not None and not is_row_numbering(self.moments)

    @property
    def time_columns(self) -> tuple[str, ...]:
        """The columns, or named levels of the index, by which the rows were ordered."""
        names = [] if self.moments is None else self.moments.names[self.runs is not None :]
        return tuple(str(name) for name in names if name is not None)

    def whose(self, members: Iterable[int], at_most: int = 8) -> str:
        """What follows a column's name in a message about the individuals at these positions."""
        labels = [self.individuals[i] for i in members]
        if len(labels) == len(self.individuals):
            return "" if self.is_single else " of everyone"
        return f" of individual{'s' * (len(labels) > 1)} {listing(labels, at_most)}"

    def only(self, members: np.ndarray) -> Population:
        """The individuals at these positions."""
        kept: dict[str, Any] = {}
        for field in ("tables", "individuals", "breaks", "runs", "confounds", "skipped", "targets"):
            if isinstance(each := getattr(self, field), tuple):
                kept[field] = tuple(each[i] for i in members)
            elif each is not None:
                kept[field] = each[members]
        return replace(self, **kept)


@dataclass(frozen=True, eq=False)
class Source:
    """The data as they were before `lags`, `aligned` and `method` had a say, kept for refits."""

    population: Population  # everyone, with their own rows in order of time, and every column
    missing: str = "drop"
    constant: str = "raise"
    moments: pd.Index | None = None  # everyone's distinct time stamps, earliest first
    places: tuple[np.ndarray, ...] | None = None  # of each individual's rows among the moments
    ordered: bool = True  # False: the stamps are labels, and came in different orders


@dataclass(frozen=True)
class FitSettings:
    """The settings that decide how rows are paired and how many are needed."""

    lags: int
    aligned: bool | None
    method: str

    @property
    def needs_paired_rows(self) -> bool:
        return METHODS[self.method].needs_paired_rows

    @property
    def pairs_rows(self) -> bool:
        return self.aligned is not False or self.needs_paired_rows
