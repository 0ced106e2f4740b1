"""A fit's edges at one lag, in the forms that pictures need."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import ICSLError
from ..results.fit import Fit
from ..results.graph import Graph


@dataclass(frozen=True, eq=False)
class Strengths:
    """Every individual's edges at one lag; lag 0 is within a row."""

    fit: Fit
    lag: int = 0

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

    @cached_property
    def standardised(self) -> np.ndarray:
        return self.values * self.fit.spreads[:, None, :] / self.fit.spreads[:, :, None]

    @cached_property
    def frequency(self) -> np.ndarray:
        return (self.values != 0).mean(axis=0)

    @cached_property
    def _residuals_by_effect(self) -> dict[int, np.ndarray]:
        return {}

    def private_residuals(self, effect: int, position: int) -> np.ndarray:
        """What neither the causes nor the environment explain of one individual's variable."""
        fit, estimate = self.fit, self.fit.estimate
        own = fit.residuals(position)[:, effect]
        if estimate.loadings is None or estimate.noise_variances is None:
            return own
        if estimate.common_columns[effect]:
            return own
        if effect not in self._residuals_by_effect:
            columns = [fit.residuals(i)[:, effect].copy() for i in range(len(self.values))]
            self._residuals_by_effect[effect] = np.array(columns)
        # The environment as the others show it: this individual's own noise must stay in.
        everyone = self._residuals_by_effect[effect] / estimate.loadings[:, [effect]]
        weights = ~np.isnan(everyone) / estimate.noise_variances[:, [effect]]
        weights[position] = 0
        shared = np.nansum(weights * everyone, axis=0) / (1 + weights.sum(axis=0))
        used = ~np.isnan(own)
        return own - shared * np.linalg.lstsq(shared[used, None], own[used], rcond=None)[0]

    def graph(self, position: int | None, threshold: float = 0.5, warn: bool = False) -> Graph:
        """An individual's graph, or the consensus for None. Lagged graphs may have cycles."""
        fit = self.fit
        same_row = fit.consensus(threshold, warn=warn) if position is None else fit.graph(position)
        if not self.lag:
            return same_row
        if position is None:
            elected = (self.frequency > threshold) | (self.frequency == 1)
            values, sizes = (
                np.ma.median(np.ma.masked_equal(stack, 0), axis=0).filled(0) * elected
                for stack in (self.values, self.standardised)
            )
        else:
            values, sizes = self.values[position], self.standardised[position]
        return Graph(
            name=f"{same_row.name}, lag {self.lag}",
            adjacency_matrix_=values,
            causal_order_=same_row.causal_order_,
            feature_names_in_=fit.names,
            undecided_=np.zeros_like(values, dtype=bool),
            standard_errors_=None if position is None else self.errors[position],
            edge_frequency_=self.frequency if position is None else None,
            _standardised=sizes,
            _population_frequency=same_row._population_frequency,
        )
