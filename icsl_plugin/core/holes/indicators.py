"""Categories as one column for each level, since their codes have no order to regress on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from .series import noise_for


class Indicators:
    """`levels` (p,) counts each variable's, and is 0 for a number."""

    def __init__(self, levels: np.ndarray) -> None:
        self.levels = levels
        self.sources = np.repeat(np.arange(len(levels)), np.maximum(levels, 1))
        self.codes = np.concatenate([np.arange(max(count, 1)) for count in levels])

    def spread(
        self, tables: Sequence[np.ndarray], holes: Sequence[np.ndarray]
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The tables and their holes, with indicators in place of each category."""
        unchanged = self.levels[self.sources] == 0
        wide = [table[:, self.sources] for table in tables]
        wide = [np.where(unchanged | np.isnan(own), own, own == self.codes) for own in wide]
        return wide, [own[:, self.sources] for own in holes]

    def with_drawn_levels(
        self, table: np.ndarray, holes: np.ndarray, expected: np.ndarray
    ) -> np.ndarray:
        """Fill the categories' holes, taking the `expected` indicators as the levels' chances."""
        table = table.copy()
        for j in np.flatnonzero(self.levels):
            chances = expected[holes[:, j]][:, self.sources == j].clip(min=0).cumsum(axis=1)
            luck = ndtr(noise_for(table[:, j])[0, holes[:, j], None]) * chances[:, -1:]
            table[holes[:, j], j] = (chances > luck).argmax(axis=1)
        return table

    def with_numbers(self, table: np.ndarray, wide: np.ndarray) -> np.ndarray:
        """`table`'s categories beside the numbers of a table that was `spread`."""
        return np.where(self.levels > 0, table, wide[:, self.codes == 0])
