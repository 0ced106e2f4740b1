"""What each column of a design is, and so what a variable may be regressed on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..types import SHAPES

# The kinds of candidate. FORM is a further form of an edge, such as its bend.
SAME_ROW, OWN_PAST, OTHERS_PAST, HIDDEN, FORM = range(KINDS := 5)
CURVED, LEVELS, CHANGING = map(SHAPES.index, ("curved", "levels", "changing"))


class Group(NamedTuple):
    """Further columns that are made from one variable's column, and are taken or left together.

    Those of a category's LEVELS always come with that column. Any other group is a candidate of
    its own, which a variable may take once it has that column.
    """

    source: int
    size: int
    shape: int  # a position in SHAPES
    effect: int | None = None  # the only variable that may take it, if not all may


class Contrasts(NamedTuple):
    """Of one column with k levels."""

    scores: np.ndarray  # (k - 1, k) each contrast's value at each level
    weights: np.ndarray  # (m, k - 1, k - 1) that make each block's orthonormal columns from them


@dataclass(frozen=True)
class Columns:
    """The variables of a row, then those of each earlier row, the groups, and the hidden causes.

    A variable's *candidates* are numbered as these columns and, last, its own part of the
    environment. A candidate of several columns goes by the first, and the rest are its companions.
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

    def placed(self, *shapes: int) -> Iterator[tuple[Group, np.ndarray]]:
        """The groups, or those of some shapes, each with its columns."""
        first = self.plain
        for group in self.groups:
            if not shapes or group.shape in shapes:
                yield group, np.arange(first, first + group.size)
            first += group.size

    @cached_property
    def sources(self) -> np.ndarray:
        """(width + 1,) the column that each is made from; outside the groups, itself."""
        sources = np.arange(self.width + 1)
        for group, own in self.placed():
            sources[own] = group.source
        return sources

    @cached_property
    def heads(self) -> np.ndarray:
        """(width + 1,) the candidate that each column belongs to."""
        heads = np.arange(self.width + 1)
        for group, own in self.placed():
            heads[own] = group.source if group.shape == LEVELS else own[0]
        return heads

    @cached_property
    def companions(self) -> np.ndarray:
        """(width + 1, 2) where each candidate's further columns start and stop.

        A category's are further effects too, when the category is the effect.
        """
        spans = np.zeros((self.width + 1, 2), dtype=np.int64)
        for group, own in self.placed():
            spans[self.heads[own[0]]] = own[0] + (group.shape != LEVELS), own[-1] + 1
        return spans

    @cached_property
    def numbers(self) -> np.ndarray:
        """(p, width) how many slopes each candidate brings to each variable."""
        sizes = 1 + self.companions[:-1, 1] - self.companions[:-1, 0]
        return sizes[: self.variables, None] * sizes

    @cached_property
    def kinds(self) -> np.ndarray:
        """(p, width) the kind of each candidate, for each variable."""
        columns = np.arange(self.width)
        own = columns % self.variables == np.arange(self.variables)[:, None]
        cases = [columns < self.variables, columns >= self.observed, columns >= self.plain, own]
        return np.select(cases, [SAME_ROW, HIDDEN, FORM, OWN_PAST], OTHERS_PAST)
