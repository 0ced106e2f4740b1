"""What each column of a design is, and so what a variable may be regressed on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# The kinds of edge. Each kind is as common as the data show it to be.
SAME_ROW, OWN_PAST, OTHERS_PAST, HIDDEN = range(KINDS := 4)


class Group(NamedTuple):
    """Columns that a variable takes or leaves together, and only along with another column."""

    extends: int  # that other column
    size: int


@dataclass(frozen=True)
class Columns:
    """The variables of a row, then those of each earlier row, the groups, and the hidden causes.

    A variable's *candidates* are these columns and, last, its own part of the environment.
    """

    variables: int
    lags: int = 0
    groups: tuple[Group, ...] = ()
    hidden: int = 0

    @cached_property
    def plain(self) -> int:
        """The number of columns that are a variable itself, at some lag."""
        return self.variables * (self.lags + 1)

    @cached_property
    def observed(self) -> int:
        """The number of columns that are not hidden causes."""
        return self.plain + sum(group.size for group in self.groups)

    @cached_property
    def width(self) -> int:
        return self.observed + self.hidden

    @cached_property
    def extended(self) -> np.ndarray:
        """(width + 1,) the column that each candidate extends; outside the groups, itself."""
        extended = np.arange(self.width + 1)
        extended[self.plain : self.observed] = [
            group.extends for group in self.groups for _ in range(group.size)
        ]
        return extended

    @cached_property
    def sizes(self) -> np.ndarray:
        """(width + 1,) how many columns come with each candidate; 0 after a group's first."""
        sizes = np.ones(self.width + 1, dtype=np.int64)
        sizes[self.plain : self.observed] = [
            group.size * (k == 0) for group in self.groups for k in range(group.size)
        ]
        return sizes

    @cached_property
    def kinds(self) -> np.ndarray:
        """(p, width) the kind of the edge from each column to each variable."""
        columns = self.extended[:-1]
        own = columns % self.variables == np.arange(self.variables)[:, None]
        cases = [columns < self.variables, columns >= self.observed, own]
        return np.select(cases, [SAME_ROW, HIDDEN, OWN_PAST], OTHERS_PAST)
