"""Each edge as a function of its cause: for one individual, and for a typical one.

A category's probabilities come from multinomial logistic regression. A consensus gives the median
of its holders' curves, each on its holder's own scale. A lagged edge is followed in
``consensus(lag=1)``.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.model.bends import basis
from ..core.model.design import lagged_columns
from ..core.types import SHAPES, Estimate
from ..data.categories import indicators
from ..drawing.sources import Looks
from .chances import Chances

if TYPE_CHECKING:
    from .fit import Fit

CURVED, BY_LEVEL = SHAPES.index("curved"), SHAPES.index("levels")
_TURN = 0.15  # a curve that goes back by this share of its way has no sign
_MEDIAN_VARIANCE = np.pi / 2  # over that of a mean
_POLISHING_ROUNDS = 5


class Edge(NamedTuple):
    lag: int
    effect: int
    cause: int

    def column(self, variables: int) -> int:
        """Where the cause stands in a row that has its lags beside it."""
        return self.lag * variables + self.cause


@dataclass(frozen=True, eq=False)
class Curve:
    """What a cause adds to its effect: a natural cubic spline, or a value for each level."""

    knots: np.ndarray  # (k,) two make a straight line; for a category, its codes
    values: np.ndarray  # (k,) NaN for a level that was never seen
    covariance: np.ndarray  # (k, k)
    of_levels: bool = False

    @classmethod
    def line(cls, slope: float, variance: float, mean: float, spread: float) -> Curve:
        steps = np.array([-1.0, 1.0]) * (spread or 1.0)
        return cls(mean + steps, slope * steps, variance * np.outer(steps, steps))

    def __call__(self, at: np.ndarray) -> np.ndarray:
        weights = self.weights(at)
        unknown = weights[:, np.isnan(self.values)].any(axis=1)
        return np.where(unknown, np.nan, weights @ np.nan_to_num(self.values))

    def weights(self, at: np.ndarray) -> np.ndarray:
        """(n, k) how much each knot's value counts at these values of the cause."""
        if self.of_levels:
            return indicators(at, len(self.knots))
        first, span = self.knots[0], np.ptp(self.knots)
        knots = (self.knots - first) / span
        known, wanted = (
            np.vstack([np.ones(len(x)), basis(x, knots)]) for x in (knots, (at - first) / span)
        )
        return wanted.T @ np.linalg.inv(known).T

    def slopes(self, at: np.ndarray) -> np.ndarray:
        step = 1e-5 * np.ptp(self.knots)
        return (self(at + step) - self(at - step)) / (2 * step)

    def variances(self, at: np.ndarray) -> np.ndarray:
        weights = self.weights(at)
        return np.maximum(((weights @ self.covariance) * weights).sum(axis=1), 0)

    def lift(self, causes: np.ndarray) -> float:
        """What a typical curve adds on average for someone with these values of the cause.

        Levels are the same for all, but a spline moves with each individual's own range.
        """
        added = self(causes[~np.isnan(causes)]) if self.of_levels else np.zeros(1)
        return float(np.nan_to_num(added).mean())

    def centred(self, causes: np.ndarray) -> Curve:
        """With an average of zero over these values of the cause."""
        shares = self.weights(causes[~np.isnan(causes)]).mean(axis=0)
        less_mean = np.eye(len(shares)) - shares
        values = less_mean @ np.nan_to_num(self.values)
        if self.of_levels:
            values[(shares == 0) | np.isnan(self.values)] = np.nan
        return Curve(self.knots, values, less_mean @ self.covariance @ less_mean.T, self.of_levels)

    @property
    def turns(self) -> bool:
        """Whether it clearly both rises and falls."""
        steps = np.diff(self.values)
        lesser, greater = sorted([steps[steps > 0].sum(), -steps[steps < 0].sum()])
        return bool(lesser > _TURN * greater)


@dataclass(frozen=True, eq=False)
class Curves:
    """Those of one fit. Each has an average of zero over the rows that were fitted."""

    fit: Fit
    _found: dict[int, dict[Edge, Curve]] = field(default_factory=dict, init=False)
    _latest: dict[int, np.ndarray] = field(default_factory=dict, init=False)  # of `columns`

    def columns(self, position: int) -> np.ndarray:
        """One individual's rows beside their lags, with each category as its codes.

        The rows that were not fitted are NaN.
        """
        if (columns := self._latest.get(position)) is None:
            fit = self.fit
            columns = lagged_columns(
                fit.coded_tables[position], fit.options.lags, fit._breaks[position]
            )
            columns[np.isnan(columns).any(axis=1)] = np.nan
            self._latest.clear()
            self._latest[position] = columns
        return columns

    def causes(self, position: int, edge: Edge) -> np.ndarray:
        """The cause in the rows that were fitted, and NaN in the others."""
        return self.columns(position)[:, edge.column(len(self.fit.names))]

    def baseline(self, position: int, edge: Edge, typical: Curve) -> float:
        """One individual's effect where the typical curve is zero."""
        average = np.nanmean(self.columns(position)[:, edge.effect])
        return float(average - typical.lift(self.causes(position, edge)))

    def complete_rows(self, position: int) -> np.ndarray:
        columns = self.columns(position)
        return columns[~np.isnan(columns).any(axis=1)]

    def of(self, position: int) -> dict[Edge, Curve]:
        """One individual's curved edges, and those from categories."""
        estimate, counts = self.fit.estimate, self.fit.population.level_counts
        edges, knots, values = estimate.curve_edges, estimate.curve_knots, estimate.curve_values
        if edges is None or knots is None or values is None or estimate.curve_covariances is None:
            return {}
        if position not in self._found:
            found = {}
            for k in np.flatnonzero(edges[:, 0] == position):
                edge, used = Edge(*edges[k, 1:].tolist()), slice(np.isfinite(knots[k]).sum())
                covariance = estimate.curve_covariances[k, used, used]
                curve = Curve(knots[k, used], values[k, used], covariance, counts[edge.cause] > 0)
                found[edge] = curve.centred(self.causes(position, edge))
            self._found[position] = found
        return self._found[position]

    def own(self, position: int, edge: Edge) -> Curve:
        """Any edge of one individual. It is flat if they lack it."""
        if curve := self.of(position).get(edge):
            return curve
        estimate, where = self.fit.estimate, (edge.effect, edge.cause)
        errors = estimate.lagged_errors[:, edge.lag - 1] if edge.lag else estimate.standard_errors
        slope = self.strengths[position, edge.lag][where]
        return self._line([position], edge, slope, errors[position][where] ** 2)

    def bends(self, position: int) -> np.ndarray:
        """(rows, p) what one individual's curves add to their best straight lines."""
        bends = np.zeros(self.fit.tables[position].shape)
        for edge, curve in self.of(position).items():
            causes = self.causes(position, edge)
            numbers = as_scores(causes, self.fit.estimate, edge.cause)
            line = self.strengths[position][edge] * (numbers - np.nanmean(numbers))
            bends[:, edge.effect] += np.nan_to_num(curve(causes) - line)
        return bends

    def holders(self, voters: Sequence[int], edge: Edge) -> list[int]:
        return [i for i in voters if self.strengths[i][edge]]

    def bent(self, voters: Sequence[int], edge: Edge) -> bool:
        """Whether at least half of its holders have a curve."""
        holders = self.holders(voters, edge)
        return 2 * sum(edge in self.of(i) for i in holders) >= max(len(holders), 1)

    def typical(self, voters: Sequence[int], edge: Edge, strength: float) -> Curve:
        """The median of the holders' curves, each taken about their own mean and spread."""
        holders = self.holders(voters, edge)
        if len(holders) == 1:
            return self.own(holders[0], edge)
        if not holders:  # the vote turned it round
            return self._line(voters, edge, strength, np.nan)
        curves = [self.own(i, edge) for i in holders]
        if not self.bent(voters, edge):
            slopes = self.strengths[holders][:, edge.lag, edge.effect, edge.cause]
            own = np.mean([c.covariance[0, 0] / (np.ptp(c.knots) / 2) ** 2 for c in curves])
            variance = _MEDIAN_VARIANCE * max(slopes.var(ddof=1), own) / len(holders)
            return self._line(holders, edge, strength, variance)
        causes = [self.causes(i, edge) for i in holders]
        if curves[0].of_levels:
            knots, places = curves[0].knots, [curves[0].knots] * len(curves)
        else:
            means, spreads = (np.array(list(map(f, causes))) for f in (np.nanmean, np.nanstd))
            fullest = int(np.argmax([len(curve.knots) for curve in curves]))
            steps = (curves[fullest].knots - means[fullest]) / spreads[fullest]
            knots = np.median(means) + np.median(spreads) * steps
            places = list(means[:, None] + spreads[:, None] * steps)
        median = Curve(knots, *_median(curves, places), curves[0].of_levels)
        return median.centred(np.concatenate(causes)) if median.of_levels else median

    def chances(self, voters: Sequence[int], strengths: np.ndarray, effect: int) -> Chances:
        """A category given its causes in the (1 + lags, p, p) `strengths`, from the voters' rows.

        Each voter's numbers are moved to the median of their means, as for a typical one.
        """
        fit, size = self.fit, len(self.fit.names)
        edges = [
            Edge(lag, effect, cause) for lag, cause in np.argwhere(strengths[:, effect]).tolist()
        ]
        varies = fit.spreads[list(voters)] > 0
        # Whoever has all the causes speaks for it; failing that, whoever varies on it.
        able = varies[:, effect] & varies[:, [edge.cause for edge in edges]].all(axis=1)
        able = able if able.any() else varies[:, effect]
        samples = [self.complete_rows(i) for i in np.compress(able | ~able.any(), voters)]
        means = np.array([rows.mean(axis=0) for rows in samples])
        numbers = np.tile(fit.population.level_counts == 0, len(strengths))
        moves = (np.median(means, axis=0) - means) * numbers
        return Chances.fitted(
            effect,
            fit.population.level_counts[effect],
            {edge.column(size): self.typical(voters, edge, strengths[edge]) for edge in edges},
            [rows + move for rows, move in zip(samples, moves, strict=True)],
        )

    @cached_property
    def strengths(self) -> np.ndarray:
        return self.fit.estimate.strengths_by_lag()

    @cached_property
    def looks(self) -> Looks:
        """Everyone's, as (m, 1 + lags, p, p) arrays."""
        fit, held = self.fit, self.strengths != 0
        spreads = np.where(fit.spreads > 0, fit.spreads, np.inf)
        sizes = self.strengths * fit.spreads[:, None, None, :] / spreads[:, None, :, None]
        signless = held & self._unordered
        for i in range(len(sizes)):
            for edge, curve in self.of(i).items():
                size = np.nanstd(curve(self.causes(i, edge))) / spreads[i, edge.effect]
                sizes[i][edge] = np.copysign(size, sizes[i][edge])
                signless[i][edge] |= not curve.of_levels and curve.turns
        shapes = fit.estimate.shapes
        return Looks(np.zeros(held.shape, np.int8) if shapes is None else shapes, sizes, signless)

    def voted_looks(self, voters: Sequence[int], lag: int, standardised: np.ndarray) -> Looks:
        """(p, p) for the elected edges, which have these `standardised` strengths."""
        elected, sizes = standardised != 0, standardised.copy()
        shapes, signless = np.zeros(elected.shape, np.int8), elected & self._unordered
        if self.fit.estimate.shapes is None:
            return Looks(shapes, sizes, signless)
        for effect, cause in np.argwhere(elected & self.looks.shapes[:, lag].any(axis=0)).tolist():
            edge, where = Edge(lag, effect, cause), (effect, cause)
            holders = self.holders(voters, edge)
            theirs = Looks(*(each[holders, lag, effect, cause] for each in self.looks))
            shapes[where] = np.bincount(theirs.shapes, minlength=1).argmax()
            if self.bent(voters, edge):
                curve, shapes[where] = self.typical(voters, edge, 0), CURVED
                sizes[where] = np.copysign(np.median(np.abs(theirs.sizes)), sizes[where])
                signless[where] |= not curve.of_levels and curve.turns
        categories = self.fit.population.level_counts > 0
        shapes[elected & (categories | categories[:, None])] = BY_LEVEL
        return Looks(shapes, sizes, signless)

    @property
    def _unordered(self) -> np.ndarray:
        """(p, p) the pairs with a category of more than two levels."""
        many = self.fit.population.level_counts > 2
        return many | many[:, None]

    def _line(self, who: Sequence[int], edge: Edge, slope: float, variance: float) -> Curve:
        causes = [self.causes(i, edge) for i in who]
        if count := self.fit.population.level_counts[edge.cause]:
            codes = np.arange(count, dtype=float)
            scores = as_scores(codes, self.fit.estimate, edge.cause)
            line = Curve(codes, slope * scores, variance * np.outer(scores, scores), True)
            return line.centred(np.concatenate(causes))
        mean, spread = (float(np.median(list(map(f, causes)))) for f in (np.nanmean, np.nanstd))
        return Curve.line(slope, variance, mean, spread)


def as_scores(values: np.ndarray, estimate: Estimate, variable: int) -> np.ndarray:
    """The numbers that stand for a category's codes. Other variables stand for themselves."""
    if estimate.level_scores is None or np.isnan(estimate.level_scores[variable, 0]):
        return values
    scores = estimate.level_scores[variable]
    return np.where(np.isnan(values), np.nan, scores[np.nan_to_num(values).astype(int)])


def with_scores(tables: Sequence[np.ndarray], estimate: Estimate) -> Sequence[np.ndarray]:
    """The tables, with `as_scores` in every column."""
    if estimate.level_scores is None:
        return tables
    return [
        np.column_stack([as_scores(column, estimate, j) for j, column in enumerate(table.T)])
        for table in tables
    ]


def _median(curves: list[Curve], places: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Of each curve's values at its own places, with the covariance of that median."""
    values = np.ma.masked_invalid([curve(at) for curve, at in zip(curves, places, strict=True)])
    median = np.ma.median(values, axis=0)
    # People who differ in how often they are at each level have their zeros in different places.
    for _ in range(_POLISHING_ROUNDS * curves[0].of_levels):
        values = values - (values - median).mean(axis=1)[:, None]
        median = np.ma.median(values, axis=0)
    deviations, counts = (values - values.mean(axis=0)).filled(0), values.count(axis=0)
    weights = [
        curve.weights(at) * ~unseen[:, None]
        for curve, at, unseen in zip(curves, places, np.ma.getmaskarray(values), strict=True)
    ]
    # Curves were drawn towards each other, so their scatter alone would promise too much.
    own = sum(w @ curve.covariance @ w.T for w, curve in zip(weights, curves, strict=True))
    pairs = np.maximum(np.outer(counts, counts), 1)
    return median.filled(np.nan), _MEDIAN_VARIANCE * (deviations.T @ deviations + own) / pairs
