"""A fit's edges at one lag, in the forms that pictures need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.types import DOUBTS, LEVELS, SHAPES
from ..errors import ICSLError
from .labels import arrow, distinct
from .scene import remarks
from .sources import Fitted

_NORMAL_QUANTILE = 1.96
_DRAWS_FOR_95 = 39  # the range of n draws holds a further one with chance (n - 1) / (n + 1)


@dataclass(frozen=True, eq=False)
class Draws:
    """A bootstrap's table of edges, and how many draws it rests on."""

    edges: pd.DataFrame
    number: int

    @classmethod
    def of(cls, bootstrap: Any) -> Draws:
        return cls(bootstrap.edges(), len(bootstrap[0].adjacency_matrices_))

    @staticmethod
    def caption(draws: Draws | None) -> str:
        """What the intervals are."""
        if draws is None:
            return "95% intervals from standard errors"
        if draws.number >= _DRAWS_FOR_95:
            return "95% intervals from the bootstrap"
        return f"range of only {draws.number} draws" if draws.number > 1 else "1 draw: no intervals"


@dataclass(frozen=True, eq=False)
class Strengths:
    """Every individual's edges at one lag; lag 0 is within a row. Arrays are (m, p, p)."""

    fit: Fitted
    lag: int = 0
    _residuals_by_effect: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.lag not in range(self.fit.options.lags + 1):
            raise ICSLError(
                f"lag={self.lag!r} is not in this model, which was fitted with "
                f"lags={self.fit.options.lags}."
            )

    @property
    def values(self) -> np.ndarray:
        estimate = self.fit.estimate
        return estimate.lagged[:, self.lag - 1] if self.lag else estimate.adjacency

    @property
    def errors(self) -> np.ndarray:
        estimate = self.fit.estimate
        return estimate.lagged_errors[:, self.lag - 1] if self.lag else estimate.standard_errors

    @property
    def levels(self) -> np.ndarray:
        return self.fit.levels[:, self.lag]

    @cached_property
    def doubts(self) -> np.ndarray:
        return self.fit.doubts * (not self.lag)

    @property
    def required(self) -> np.ndarray:
        """(p, p) bool: the edges that are assumed, and so no findings."""
        return self.fit.options.constraints.assumed_at(self.lag)

    @cached_property
    def spreads(self) -> np.ndarray:
        """(m, p), with 1 for a column that never varies."""
        return np.where(self.fit.spreads > 0, self.fit.spreads, 1)

    @cached_property
    def standardised(self) -> np.ndarray:
        return self.fit.looks.sizes[:, self.lag]

    @property
    def shapes(self) -> np.ndarray:
        return self.fit.looks.shapes[:, self.lag]

    @property
    def signless(self) -> np.ndarray:
        return self.fit.looks.signless[:, self.lag]

    def has_curve(self, cause: int, effect: int, position: int | None = None) -> bool:
        """Whether a curve or levels describe the edge in one individual, or in half its holders."""
        who = slice(None) if position is None else [position]
        held = self.values[who, effect, cause] != 0
        shapes = np.take(SHAPES, self.shapes[who, effect, cause][held])
        return bool(2 * np.isin(shapes, ["curved", "levels"]).sum() >= max(held.sum(), 1))

    @cached_property
    def frequency(self) -> np.ndarray:
        return (self.values != 0).mean(axis=0)

    def title(self, cause: int, effect: int) -> str:
        names = distinct(self.fit.names, 16)
        return arrow(names[cause], names[effect], self.lag)

    def opposite(self, cause: int, effect: int) -> np.ndarray:
        """Everyone's strength the other way. A lagged edge has no opposite: time orders it."""
        return self.values[:, cause, effect] * (not self.lag)

    def remarks(self, position: int, effect: int, cause: int) -> list[str]:
        where = position, effect, cause
        level = None if self.fit.population.is_single else self.levels[where]
        return remarks(level, self.doubts[where], self.required[effect, cause], self.shapes[where])

    def table(
        self, edges: Sequence[Any], draws: Draws | None = None, position: int | None = None
    ) -> pd.DataFrame:
        """A row for each (cause, effect) in each individual, or in one. Absent edges are 0."""
        labels, names = self.fit.population.individuals, self.fit.names
        people = np.arange(len(labels)) if position is None else np.array([position])
        cause, effect = np.tile(np.reshape(edges, (-1, 2)).astype(int).T, len(people))
        where = np.repeat(people, len(edges)), effect, cause
        values, margin = self.values[where], _NORMAL_QUANTILE * self.errors[where]
        table = pd.DataFrame(
            {
                "individual": pd.Series(labels).array.take(where[0]),
                "cause": names[cause],
                "effect": names[effect],
                "lag": self.lag,
                "strength": values,
                "standardised": self.standardised[where],
                "low": values - margin,
                "high": values + margin,
                "interval": Draws.caption(draws),
                "undecided": self.doubts[where] > 0,
                "level": np.where(values != 0, np.take(LEVELS, self.levels[where]), ""),
                "doubt": np.take(DOUBTS, self.doubts[where]),
                "shape": np.where(values != 0, np.take(SHAPES, self.shapes[where]), ""),
            }
        )
        if draws:
            keys = ["individual", "cause", "effect", "lag"]
            drawn = table[keys].merge(draws.edges, how="left", on=keys)
            table["draws"] = drawn.probability.fillna(0)
            table[["low", "high"]] = drawn[["low", "high"]] if draws.number > 1 else np.nan
        table.loc[values == 0, ["low", "high"]] = np.nan
        return table

    def cause_values(self, cause: int, position: int) -> np.ndarray:
        """One individual's column, centred, in the rows where it acts."""
        column = self.fit.seen_tables[position][:, cause]
        return np.roll(column - np.nanmean(column), self.lag)  # rows that wrap have no residual

    def private_residuals(self, effect: int, position: int) -> np.ndarray:
        """What neither the causes nor the environment explain of one individual's variable."""
        fit, estimate = self.fit, self.fit.estimate
        own = fit.seen_residuals(position)[:, effect]
        if estimate.loadings is None or estimate.noise_variances is None:
            return own
        if estimate.common_columns[effect]:
            return own
        if effect not in self._residuals_by_effect:
            columns = [fit.residuals(i)[:, effect].copy() for i in range(len(self.values))]
            self._residuals_by_effect[effect] = np.array(columns)
        # The environment as the others show it: this individual's own noise must stay in.
        loadings = estimate.loadings[:, [effect]]
        everyone = self._residuals_by_effect[effect] / np.where(loadings == 0, np.nan, loadings)
        weights = ~np.isnan(everyone) / estimate.noise_variances[:, [effect]]
        weights[position] = 0
        shared = np.nansum(weights * everyone, axis=0) / (1 + weights.sum(axis=0))
        used = ~np.isnan(own)
        return own - shared * np.linalg.lstsq(shared[used, None], own[used], rcond=None)[0]
