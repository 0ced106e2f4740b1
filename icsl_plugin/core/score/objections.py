"""Prices on single directions, for the evidence that the families' costs do not hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.study import Members


class Objections(NamedTuple):
    """What each of k individuals pays for one same-row edge, beyond its usual price."""

    who: np.ndarray
    effects: np.ndarray
    causes: np.ndarray
    prices: np.ndarray

    def where(self, kept: np.ndarray) -> Objections:
        return Objections(*(each[kept] for each in self))

    def add_to(self, prices: np.ndarray, members: Members, count: int) -> None:
        """Raise the (k, p, width + 1) prices of these among `count` individuals."""
        lines = np.full(count, -1)
        lines[members] = np.arange(len(prices))
        own = self.where(lines[self.who] >= 0)
        prices[lines[own.who], own.effects, own.causes] += own.prices
