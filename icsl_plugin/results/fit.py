"""Everything that one fit produced, with its labels and its data."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral, Real

import numpy as np
import pandas as pd

from ..core.cleaning import adjusted_tables, all_breaks
from ..core.cleaning.waves import as_seasons
from ..core.holes.completion import Completed, complete
from ..core.model.design import lagged_columns
from ..core.types import DOUBTS, LEVELS, SHAPES, Estimate, Options
from ..data.population import ONE_TABLE, Population
from ..data.stacks import stacks
from ..drawing.sources import CurveView, Looks
from ..errors import ICSLError, ICSLWarning
from .artefacts import artefact_table
from .changes import change_table, earlier_effects, with_own_noise
from .curve_table import curve_table, rows_behind
from .curves import Curves, Edge, with_scores
from .equations import Equations, fit_equations
from .graph import Graph, order_around_loops
from .groups import edge_levels, find_groups
from .shifts import Shift, find_shifts, shift_table
from .testimony import evidence_table, witness_matrix, witnesses_of_edges
from .vote import DIRECTION, Ballots, Outcome, commonest_levels, ratio, stands_as_cast, vote_at_lag

_MAJORITY = 0.5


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
    def tables(self) -> Sequence[np.ndarray]:
        """Each individual's (rows, p) values as fitted: adjusted, and NaN in rows left out.

        Holes are filled in. Whatever shows single values takes them from `seen_tables`. A
        category holds the scores of its levels.
        """
        return with_scores(self.coded_tables, self.estimate)

    @property
    def coded_tables(self) -> Sequence[np.ndarray]:
        """As `tables`, but a category holds its codes."""
        return self._completed.tables

    @property
    def filled(self) -> Sequence[np.ndarray | None]:
        """Each individual's (rows, p) mask of what is filled in; all None if nothing is."""
        return self._completed.filled

    @cached_property
    def _completed(self) -> Completed:
        recordings = self.population.recordings
        return complete(self._adjusted, recordings, self.options, fills=self.estimate.fills)

    @cached_property
    def seen_tables(self) -> Sequence[np.ndarray]:
        """As `tables`, but NaN in the holes too."""
        return with_scores(self._adjusted, self.estimate)

    @cached_property
    def _adjusted(self) -> Sequence[np.ndarray]:
        population, estimate = self.population, self.estimate
        if (
            population.runs is None
            and population.confounds is None
            and estimate.steps is None
            and (estimate.trend_degrees is None or not estimate.trend_degrees.any())
            and not as_seasons(estimate.seasons)
            and (estimate.artefacts is None or not len(estimate.artefacts))
        ):
            return population.tables
        return adjusted_tables(population.recordings, estimate)

    @cached_property
    def curves(self) -> Curves:
        """The edges as functions of their causes."""
        return Curves(self)

    @property
    def looks(self) -> Looks:
        return self.curves.looks

    def curve_view(self, holders: list[int], lag: int, effect: int, cause: int) -> CurveView:
        """For a picture of an edge, among individuals who all have it."""
        edge = Edge(lag, effect, cause)
        strengths = self._strengths(holders, _MAJORITY if holders[1:] else None).copy()
        strengths[edge] = np.median(self.curves.strengths[holders, lag, effect, cause])
        table = curve_table(self, holders, strengths, edge, 0.95)
        return CurveView(table, *rows_behind(self, holders, edge))

    @cached_property
    def spreads(self) -> np.ndarray:
        """(m, p) standard deviations of the data; zero for a skipped or clamped column."""
        spreads = np.empty(self.estimate.orders.shape)
        complete = [np.flatnonzero(~np.isnan(table[:, 0])) for table in self.tables]
        for members, stack in stacks(self.tables, complete):
            spreads[members] = np.where(np.ptp(stack, axis=2), stack.std(axis=2), 0)
        return spreads * self._measured

    @cached_property
    def standardised(self) -> np.ndarray:
        """(m, p, p) strengths free of units: standard deviations of effect per one of cause."""
        return self.estimate.adjacency * ratio(self.spreads[:, None, :], self.spreads[:, :, None])

    @cached_property
    def groups(self) -> np.ndarray:
        """(m,) each individual's subgroup, from the largest down."""
        return find_groups(self)

    @property
    def has_levels(self) -> bool:
        """Not with one table, nor in a model of the first release, which has no effective rows."""
        known = self.estimate.levels is not None or self.estimate.effective_rows is not None
        return known and not self.population.is_single

    @cached_property
    def levels(self) -> np.ndarray:
        """(m, 1 + lags, p, p) positions in LEVELS: "individual" if there are no others."""
        if not self.has_levels:
            return np.zeros(self.estimate.strengths_by_lag().shape, np.int8)
        return edge_levels(self) if self.estimate.levels is None else self.estimate.levels

    @cached_property
    def doubts(self) -> np.ndarray:
        """(m, p, p) positions in DOUBTS: "direction" if the method gives no other reason."""
        if self.estimate.doubts is not None:
            return self.estimate.doubts
        return self.estimate.undecided * np.int8(DIRECTION)

    @cached_property
    def edge_frequency(self) -> np.ndarray:
        """(p, p) the share with each edge, of the individuals who could have shown it."""
        return self._ballots(slice(None), 0).frequency

    def position(self, individual: Hashable) -> int:
        try:
            return self.population.individuals.index(individual)
        except ValueError:
            known = ", ".join(map(repr, self.population.individuals[:10]))
            more = ", ..." if len(self.population.individuals) > 10 else ""
            raise ICSLError(f"No individual is called {individual!r}. Use {known}{more}") from None

    def graph(self, position: int, lag: int = 0) -> Graph:
        """One individual's edges within a row, or those from `lag` rows earlier."""
        estimate, own = self.estimate, self._ballots([position], self._checked(lag))
        errors = estimate.lagged_errors[:, lag - 1] if lag else estimate.standard_errors
        order = estimate.orders[position]
        if self.options.feedback:
            order = order_around_loops(estimate.adjacency[position], np.argsort(order))
        shapes, sizes, signless = (each[position, lag] for each in self.looks)
        return Graph(
            name=_at_lag(self.population.individuals[position], lag),
            adjacency_matrix_=own.strengths[0],
            causal_order_=order.tolist(),
            feature_names_in_=self.names,
            undecided_=estimate.undecided[position] & (lag == 0),
            standard_errors_=errors[position].copy(),
            _standardised=sizes,
            _shapes=shapes,
            _signless=signless,
            _population_frequency=self.edge_frequency,
            _levels=None if self.population.is_single else self.levels[position, lag],
            _doubts=own.doubts[0],
            _find_equations=partial(self._equations, [position], None),
            _find_curve=partial(self._curve, [position], None),
            _find_witnesses=None if lag else partial(witness_matrix, estimate, [position]),
            _categories=self.population.categories,
            _required=self.options.constraints.assumed_at(lag),
            _lag=int(lag),
        )

    def consensus(
        self,
        threshold: float = _MAJORITY,
        voters: Sequence[int] | None = None,
        name: Hashable = "consensus",
        warn: bool = True,
        stacklevel: int = 3,
        *,
        lag: int = 0,
    ) -> Graph:
        """The pairs of more than `threshold` of the voters (of all, at 1), at median strength."""
        outcome = self.vote(threshold, voters, lag)
        if warn and (message := outcome.caveat(self.names)):
            warnings.warn(message, ICSLWarning, stacklevel=stacklevel)
        same_row = self.vote(threshold, voters) if lag else outcome
        orders = self.estimate.orders[slice(None) if voters is None else list(voters)]
        mean_place = np.argsort(orders, axis=1).mean(axis=0)
        who = self._everyone_unless(voters)
        levels = commonest_levels(self.levels[who, lag], self.curves.strengths[who, lag], lag)
        shapes, sizes, signless = self.curves.voted_looks(who, int(lag), outcome.standardised)
        return Graph(
            name=_at_lag(name, lag),
            adjacency_matrix_=outcome.strengths.copy(),
            causal_order_=order_around_loops(same_row.strengths, mean_place).tolist(),
            feature_names_in_=self.names,
            undecided_=outcome.doubts != 0,
            edge_frequency_=outcome.frequency.copy(),
            _standardised=sizes,
            _shapes=shapes,
            _signless=signless,
            _population_frequency=self.edge_frequency,
            _levels=None if self.population.is_single else levels * (outcome.strengths != 0),
            _doubts=outcome.doubts,
            _pair_frequency=outcome.pair_frequency,
            _opposite_sign=outcome.opposite_sign * ~signless,
            _find_equations=partial(self._equations, voters, threshold),
            _find_curve=partial(self._curve, voters, threshold),
            _find_witnesses=None if lag else partial(witness_matrix, self.estimate, who),
            _categories=self.population.categories,
            _required=self.options.constraints.assumed_at(lag),
            _lag=int(lag),
        )

    def overview(self, threshold: float = _MAJORITY, lag: int = 0, *, warn: bool = False) -> Graph:
        """The graph that stands for the whole fit: the consensus, or the only individual's own."""
        if not self.population.is_single:
            return self.consensus(threshold, warn=warn, stacklevel=4, lag=lag)
        label = self.population.individuals[0]
        return replace(self.graph(0, lag), name=_at_lag(ONE_TABLE if label == 0 else label, lag))

    def vote(
        self, threshold: float = _MAJORITY, voters: Sequence[int] | None = None, lag: int = 0
    ) -> Outcome:
        """The matrices behind `consensus`, with the edges that it turned round or left out."""
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise ICSLError(f"threshold is a share between 0 and 1; got {threshold!r}.")
        if self._checked(lag) == 0 and voters is None and threshold == _MAJORITY:
            return self._majority
        return self._count(threshold, slice(None) if voters is None else list(voters), lag)

    def warn_of_majority(self, stacklevel: int) -> None:
        """Give the warning of `consensus`, but count the votes only if there may be one."""
        if not stands_as_cast(self._ballots(slice(None), 0), _MAJORITY, self.options.constraints):
            self.consensus(stacklevel=stacklevel + 1)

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
                "level": np.array(LEVELS, object)[self.levels[who, lag, effect, cause]],
                "doubt": np.array(DOUBTS, object)[self.doubts[who, effect, cause] * (lag == 0)],
                "shape": np.array(SHAPES, object)[self.looks.shapes[who, lag, effect, cause]],
                "witnesses": np.where(lag, "", witnesses_of_edges(estimate, who, effect, cause)),
            }
        )

    def evidence(self, position: int | None = None) -> pd.DataFrame:
        """What each witness says on each same-row edge, or on those of one individual."""
        return evidence_table(self, position)

    def artefacts(self) -> pd.DataFrame:
        """The rows left out: individual, row, time, variable, size (robust deviations), reason."""
        return artefact_table(self.population, self.estimate)

    def changes(self) -> pd.DataFrame:
        """The strengths that change: individual, time, effect, cause, before, after, lag."""
        return change_table(self.population, self.estimate)

    def shifts(
        self, reference: object = None, *, warn: bool = True, stacklevel: int = 3
    ) -> pd.DataFrame:
        """What differs from the mechanisms of the reference conditions."""
        if self.estimate.shifts is None and warn:
            warnings.warn(self.why_no_shifts(), ICSLWarning, stacklevel=stacklevel)
        found = self._shifts if reference is None else find_shifts(self, reference)
        return shift_table(found, self.population)

    @cached_property
    def _shifts(self) -> list[Shift]:
        return find_shifts(self)

    def why_no_shifts(self) -> str:
        reason = (
            "A shift is a difference between conditions, and this fit has only one table. With a "
            "table for each condition,"
            if self.population.is_single
            else "This fit gave every individual their own mechanisms, so there is no shared one "
            "to shift from. If the individuals are conditions"
        )
        return (
            f"{reason} measured on one scale, fit with interventions={{condition: [targets]}}, "
            "or interventions={} if none is known."
        )

    def residuals(self, position: int) -> np.ndarray:
        """What the parents leave unexplained, environment included; NaN in rows not used."""
        columns, estimate = self._with_lags(position), self.estimate
        slopes = np.hstack([estimate.adjacency[position], *estimate.lagged[position]])
        used = ~np.isnan(columns).any(axis=1)
        earlier = earlier_effects(estimate, position, columns)
        centred = columns[used] - columns[used].mean(axis=0)
        residuals = np.full((len(columns), len(slopes)), np.nan)
        residuals[used] = centred[:, : len(slopes)] - centred @ slopes.T
        residuals -= self.curves.bends(position)
        return (residuals - earlier) * (self.spreads[position] > 0)

    def seen_residuals(self, position: int) -> np.ndarray:
        """As `residuals`, but NaN too where the variable or one of its causes was not seen."""
        residuals, estimate = self.residuals(position), self.estimate
        if (filled := self.filled[position]) is None:
            return residuals
        unseen = lagged_columns(filled, self.options.lags, self._breaks[position]) == 1
        causes = np.hstack([estimate.adjacency[position], *estimate.lagged[position]]) != 0
        return np.where(filled | (unseen @ causes.T), np.nan, residuals)

    def _with_lags(self, position: int) -> np.ndarray:
        breaks = self._breaks[position]
        return lagged_columns(self.tables[position], self.estimate.lagged.shape[1], breaks)

    def _equations(self, voters: Sequence[int] | None, threshold: float | None) -> Equations:
        """Those of the voters' consensus or, without a threshold, of the only voter's graph."""
        estimate, who = self.estimate, self._everyone_unless(voters)
        strengths = self._strengths(voters, threshold)
        hidden = estimate.hidden_loadings is not None and estimate.hidden_loadings[who].any()
        equations = fit_equations(
            strengths, self.curves, who, self._measured[who], self._targets[who], bool(hidden)
        )
        return with_own_noise(equations, estimate, who, self.residuals)

    def _curve(
        self, voters: Sequence[int] | None, threshold: float | None, edge: Edge, confidence: float
    ) -> pd.DataFrame:
        who, strengths = self._everyone_unless(voters), self._strengths(voters, threshold)
        return curve_table(self, who, strengths, edge, confidence)

    def _strengths(self, voters: Sequence[int] | None, threshold: float | None) -> np.ndarray:
        """(1 + lags, p, p)"""
        if threshold is None:
            return self.curves.strengths[self._everyone_unless(voters)[0]]
        lags = range(1 + self.estimate.lagged.shape[1])
        return np.array([self.vote(threshold, voters, lag).strengths for lag in lags])

    def _everyone_unless(self, voters: Sequence[int] | None) -> list[int]:
        return list(range(len(self.tables)) if voters is None else voters)

    @cached_property
    def _breaks(self) -> list[np.ndarray | None]:
        return [all_breaks(recording) for recording in self.population.recordings]

    @cached_property
    def _measured(self) -> np.ndarray:
        return ~self._marked(self.population.skipped)

    @cached_property
    def _majority(self) -> Outcome:
        return self._count(_MAJORITY, slice(None), 0)

    @cached_property
    def _targets(self) -> np.ndarray:
        return self._marked(self.population.targets)

    def _marked(self, mask: np.ndarray | None) -> np.ndarray:
        return np.zeros(self.estimate.orders.shape, bool) if mask is None else mask

    def _checked(self, lag: int) -> int:
        lags = self.estimate.lagged.shape[1]
        if not (isinstance(lag, Integral) and 0 <= lag <= lags):
            raise ICSLError(
                f"lag must be a whole number from 0 to the model's lags, which is {lags}; got "
                f"{lag!r}. For edges from further back, fit with more lags."
            )
        return lag

    def _ballots(self, voters: slice | list[int], lag: int) -> Ballots:
        estimate, doubts = self.estimate, self.doubts[voters]
        return Ballots(
            strengths=estimate.lagged[voters, lag - 1] if lag else estimate.adjacency[voters],
            spreads=self.spreads[voters],
            targets=self._targets[voters],
            doubts=np.zeros_like(doubts) if lag else doubts,
        )

    def _count(self, threshold: float, voters: slice | list[int], lag: int) -> Outcome:
        return vote_at_lag(partial(self._ballots, voters), lag, threshold, self.options)


def _at_lag(name: Hashable, lag: int) -> Hashable:
    return f"{name}, lag {lag}" if lag else name
