"""Everything that one fit produced, with its labels and its data."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.dags import causal_order
from ..core.types import Estimate, Options
from ..data.population import Population
from ..errors import ICSLError, ICSLWarning
from .graph import Graph


@dataclass(frozen=True, eq=False)
class Fit:
    """What the estimator holds, and what inference and drawing work from."""

    population: Population
    options: Options
    estimate: Estimate

    @property
    def names(self) -> np.ndarray:
        return np.array(self.population.variables, dtype=object)

    @cached_property
    def spreads(self) -> np.ndarray:
        """(m, p) standard deviations of the data."""
        return np.array(
            [table[~np.isnan(table[:, 0])].std(axis=0) for table in self.population.tables]
        )

    @cached_property
    def standardised(self) -> np.ndarray:
        """(m, p, p) strengths free of units: standard deviations of effect per one of cause."""
        return self.estimate.adjacency * self.spreads[:, None, :] / self.spreads[:, :, None]

    @cached_property
    def edge_frequency(self) -> np.ndarray:
        return (self.estimate.adjacency != 0).mean(axis=0)

    def position(self, individual: Hashable) -> int:
        try:
            return self.population.individuals.index(individual)
        except ValueError:
            known = ", ".join(map(repr, self.population.individuals[:10]))
            more = ", ..." if len(self.population.individuals) > 10 else ""
            raise ICSLError(f"No individual is called {individual!r}. Use {known}{more}") from None

    def graph(self, position: int) -> Graph:
        return Graph(
            name=self.population.individuals[position],
            adjacency_matrix_=self.estimate.adjacency[position].copy(),
            causal_order_=self.estimate.orders[position].tolist(),
            feature_names_in_=self.names,
            undecided_=self.estimate.undecided[position].copy(),
            standard_errors_=self.estimate.standard_errors[position].copy(),
            _standardised=self.standardised[position],
            _population_frequency=self.edge_frequency,
        )

    def consensus(
        self,
        threshold: float = 0.5,
        voters: Sequence[int] | None = None,
        name: Hashable = "consensus",
        warn: bool = True,
        stacklevel: int = 3,
    ) -> Graph:
        """The edges of more than `threshold` of the voters (of all, at 1), at median strength."""
        if not 0 <= threshold <= 1:
            raise ICSLError(f"threshold is a share between 0 and 1; got {threshold!r}.")
        chosen = slice(None) if voters is None else list(voters)
        adjacency = self.estimate.adjacency[chosen]
        present = adjacency != 0
        frequency = present.mean(axis=0)
        elected = (frequency > threshold) | (frequency == 1)
        # Votes decide which edge is weakest; unit-free strength breaks a tie.
        size = np.abs(self.standardised[chosen]).mean(axis=0)
        merit = present.sum(axis=0) + size / (1 + size)
        kept = self.options.constraints.enforce(elected, merit)
        if warn and (elected & ~kept).any():
            dropped = (
                f"{self.names[c]} → {self.names[e]}" for e, c in np.argwhere(elected & ~kept)
            )
            warnings.warn(
                "The vote formed a cycle or a forbidden path, so the consensus leaves out its "
                f"weakest edge: {', '.join(dropped)}. The individuals' graphs are unchanged.",
                ICSLWarning,
                stacklevel=stacklevel,
            )
        holders = present.sum(axis=0)
        # A direction is open if its holders doubt it, or if many others have the reverse.
        doubts = np.maximum(self.estimate.undecided[chosen].sum(axis=0), holders.T)
        mean_place = np.argsort(self.estimate.orders[chosen], axis=1).mean(axis=0)
        return Graph(
            name=name,
            adjacency_matrix_=_typical_strengths(adjacency, kept),
            causal_order_=causal_order(kept, mean_place).tolist(),
            feature_names_in_=self.names,
            undecided_=kept & (2 * doubts > holders),
            edge_frequency_=frequency,
            _standardised=_typical_strengths(self.standardised[chosen], kept),
            _population_frequency=self.edge_frequency,
        )

    def edges(self) -> pd.DataFrame:
        estimate = self.estimate
        strengths = estimate.strengths_by_lag()
        errors = np.concatenate([estimate.standard_errors[:, None], estimate.lagged_errors], axis=1)
        who, lag, cause, effect = np.nonzero(strengths.swapaxes(2, 3))
        return pd.DataFrame(
            {
                "individual": pd.Series(self.population.individuals).array.take(who),
                "cause": self.names[cause],
                "effect": self.names[effect],
                "strength": strengths[who, lag, effect, cause],
                "std_error": errors[who, lag, effect, cause],
                "lag": lag,
                "undecided": estimate.undecided[who, effect, cause] & (lag == 0),
            }
        )

    def residuals(self, position: int) -> np.ndarray:
        """What the parents leave unexplained, environment included; NaN in rows not used."""
        table = self.population.tables[position]
        centred = table - np.nanmean(table, axis=0)
        residuals = centred - centred @ self.estimate.adjacency[position].T
        for lag, matrix in enumerate(self.estimate.lagged[position], start=1):
            residuals[lag:] -= centred[:-lag] @ matrix.T
            residuals[:lag] = np.nan
        return residuals - np.nanmean(residuals, axis=0)


def _typical_strengths(adjacency: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The median strength of each of `edges`, over the individuals that have it."""
    values = adjacency[:, edges]
    if (unheld := ~values.any(axis=0)).any():
        # Such an edge only closes a required path, so it carries that path's total effect.
        totals = np.linalg.inv(np.eye(len(edges)) - adjacency)
        values[:, unheld] = totals[:, edges][:, unheld]
    counts, each = np.count_nonzero(values, axis=0), np.arange(values.shape[1])
    ranked = np.sort(np.where(values == 0, np.nan, values), axis=0)
    lower, upper = ranked[(counts - 1) // 2, each], ranked[counts // 2, each]
    strengths = np.zeros(edges.shape)
    # Opposite strengths can have a median of zero, which would erase the edge.
    strengths[edges] = np.where(lower == -upper, upper, (lower + upper) / 2)
    return strengths
