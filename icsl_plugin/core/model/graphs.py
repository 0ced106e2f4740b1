"""A population's graphs during the search, at all three levels, with their environment."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from ..dags import causal_order
from .blocks import Blocks
from .environment import Covariates, Environment
from .study import Members, Study

# What an intervention does to its target: it moves the level, and the effects follow; it moves
# what the target does to its effects, whatever the level; or it holds that at a constant.
LEVEL, ACTIVITY, BLOCKED = range(3)


class Levels(NamedTuple):
    """The graphs of the population, which is group 0, and of its subgroups."""

    groups: np.ndarray  # (m,) each individual's subgroup, or 0
    edges: (
        np.ndarray
    )  # (groups, p, width) bool: those that the members share, be it only some of them
    usual: np.ndarray  # (groups, p, width) bool: those that most of them hold
    prices: (
        np.ndarray
    )  # (m, p, width) what a member pays for having its group's edge over lacking it
    rates: np.ndarray  # (groups, KINDS) how often a member has an edge that its group lacks
    charge: float  # what the groups' own graphs cost


@dataclass
class Graphs:
    """Everyone's graph. The last of the width + 1 candidates is the environment."""

    study: Study
    orders: np.ndarray  # (m, p)
    parents: np.ndarray  # (m, p, width + 1) bool
    coefficients: np.ndarray  # (m, p, width + 1)
    # (m, p, width + 1) the variance that each candidate explains, given the other parents, over
    # the variance that it leaves. It has the sign of the coefficient.
    gains: np.ndarray
    unexplained: np.ndarray  # (m, p) the residual variance, given the environment
    further: np.ndarray  # (m, p) for a category, Σ log of that over its further contrasts
    acts_on: np.ndarray  # (m, p) int8: for the target of an intervention, one of the three above
    environment: Environment | None = None
    levels: Levels | None = None
    cyclic: bool = False  # there may be loops, which the orders then ignore

    @classmethod
    def empty(cls, study: Study) -> Graphs:
        shape = study.count, study.variables, study.width + 1
        parents = np.zeros(shape, dtype=bool)
        parents[:, :, :-1] = study.required & study.usable
        orders = np.tile(causal_order(study.constraints.precedes), (study.count, 1))
        acts_on = np.full(shape[:2], LEVEL, dtype=np.int8)
        coefficients, gains = np.zeros(shape), np.zeros(shape)
        return cls(
            study,
            orders,
            parents,
            coefficients,
            gains,
            np.ones(shape[:2]),
            np.zeros(shape[:2]),
            acts_on,
        )

    def copy(self) -> Graphs:
        arrays = ("orders", "parents", "coefficients", "gains", "unexplained", "further", "acts_on")
        copied = replace(self, **{name: getattr(self, name).copy() for name in arrays})
        copied.environment = self.environment.copy() if self.environment else None
        return copied

    @property
    def edges(self) -> np.ndarray:
        """(m, p, width) a view of `parents` without the environment."""
        return self.parents[:, :, :-1]

    @property
    def same_row(self) -> np.ndarray:
        """(m, p, p) likewise, for the variables of the same row."""
        return self.parents[:, :, : self.study.variables]

    @property
    def regressors(self) -> np.ndarray:
        """(m, p, width) the columns that `edges` bring, their companions among them."""
        columns = self.study.columns
        return self.edges[:, :, columns.heads[:-1]] if columns.groups else self.edges

    @property
    def strengths(self) -> np.ndarray:
        """(m, p, width) a view of the coefficients of `edges`."""
        return self.coefficients[:, :, :-1]

    def ancestors(self) -> np.ndarray:
        """(m, p, p) whether a path leads to [effect] from [cause], if there is no loop."""
        found = self.same_row.copy()
        _follow_paths(self.parents, self.orders, found)
        return found

    def t_squared(self, who: np.ndarray, effects: np.ndarray, causes: np.ndarray) -> np.ndarray:
        """By how much each of these candidates lowers the cost, given the other parents."""
        return self.study.rows[who] * np.log1p(np.abs(self.gains[who, effects, causes]))

    def typical_evidence(self, edges: np.ndarray) -> float:
        """The median t² that one individual's rows give these (m, p, width) edges."""
        squares = self.t_squared(*np.nonzero(edges))
        squares.sort()  # on so few, `np.median` spends its time on checks
        return float(squares[len(squares) // 2]) if len(squares) else np.inf

    def residuals(self, members: Members) -> np.ndarray:
        """(k, p, n) what the parents leave, environment included; padded with zeros."""
        study = self.study
        starts, lengths = study.borders[:-1][members], study.lengths[members]
        residuals = np.zeros((len(starts), study.variables, lengths.max()))
        _subtract_parents(study.series, starts, lengths, self.coefficients[members], residuals)
        return residuals

    def private_residuals(self, members: Members) -> np.ndarray:
        """(k, p, n) what neither the parents nor the others' environment explain."""
        if self.environment is None:
            return self.residuals(members)
        return self.environment.private(members, self.parents[members, :, -1])

    def standard_residuals(self) -> np.ndarray:
        """(m, p, n) everyone's `private_residuals`, each with a variance of 1."""
        study = self.study
        residuals = np.zeros((*self.orders.shape, study.lengths.max()))

        def write(batch: slice) -> None:
            own = self.private_residuals(batch)
            variances = np.einsum("ijt,ijt->ij", own, own) / study.used[batch, None]
            residuals[batch, :, : own.shape[2]] = own / np.sqrt(variances + 1e-12)[:, :, None]

        study.over_batches(write)
        return residuals

    def unseen(self) -> np.ndarray:
        """(m, p) the residuals' further variance, since the hidden causes are not known exactly."""
        if not self.study.columns.hidden:
            return np.zeros(self.orders.shape)
        loadings = self.strengths[:, :, self.study.columns.observed :]
        return (loadings @ self.study.hidden_covariances * loadings).sum(axis=2)

    def attach_environment(self, stimulus: np.ndarray | None = None) -> None:
        """Fit the environment afresh to the present graphs' residuals, if the rows are aligned."""
        study = self.study
        if not study.aligned:
            return
        if stimulus is None:
            stimulus = self.environment.stimulus if self.environment else np.zeros(study.count, int)
        self.environment = Environment.of(
            self.residuals(np.s_[:]), self.unseen(), study.paired_present, stimulus, ~study.common
        )
        self.parents[:, :, -1] = True

    def blocks(self, members: Members) -> tuple[Blocks, Covariates | None]:
        """These individuals' rows, with the environment as the others show it."""
        covariates = self.environment.covariates(self.study, members) if self.environment else None
        return Blocks.of(self.study, members, covariates), covariates


@kernel
def _follow_paths(parents: np.ndarray, orders: np.ndarray, ancestors: np.ndarray) -> None:
    for i in range(len(orders)):
        for effect in orders[i]:
            for cause in range(orders.shape[1]):
                if parents[i, effect, cause]:
                    for earlier in range(orders.shape[1]):
                        ancestors[i, effect, earlier] |= ancestors[i, cause, earlier]


@kernel
def _subtract_parents(
    series: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    coefficients: np.ndarray,
    residuals: np.ndarray,
) -> None:
    for k in range(len(starts)):
        rows = slice(starts[k], starts[k] + lengths[k])
        for effect in range(coefficients.shape[1]):
            for column in range(len(series)):
                weight = (column == effect) - coefficients[k, effect, column]
                if weight != 0:
                    values = series[column, rows]
                    for t in range(lengths[k]):
                        residuals[k, effect, t] += weight * values[t]
