"""A graph as equations in the data's units: what predicts, and what simulates.

With lags or loops a simulation gives the steady state, and an unstable graph is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ..core.dags import causal_order, reachability
from ..core.model.design import lagged_columns
from ..errors import ICSLError
from .chances import Chances
from .curves import Curve, Curves, Edge

_FORGOTTEN = 1e-4  # the share of a series' starting point that is left when its rows begin
_LONGEST_RUN_IN = 100_000  # rows; only a series on the brink of a random walk needs as many
_RUN_IN_WITH_CURVES = 500  # rows; enough for a memory of 0.98
_MOST_SWEEPS, _SETTLED = 2000, 1e-9  # and the change, in standard deviations, that ends them
_RUNAWAY = 1e9  # standard deviations


@dataclass(frozen=True, eq=False)
class Equations:
    """Each variable is its intercept, plus what each cause adds, plus noise.

    A category is drawn by its chances instead, and tables hold its codes.
    """

    strengths: np.ndarray  # (1 + lags, p, p) of the straight edges
    intercepts: np.ndarray  # (p,); NaN for a variable that was not measured
    noise: list[np.ndarray]  # each variable's residuals, centred and sorted
    dependence: np.ndarray | None  # (p, p) their correlation, where hidden causes were found
    constant: np.ndarray  # (p,) bool: it never varied, so its effects could not show
    curves: dict[Edge, Curve] = field(default_factory=dict)  # and the edges from categories
    chances: dict[int, Chances] = field(default_factory=dict)  # of each category

    @property
    def edges(self) -> np.ndarray:
        """(p, p) bool: an edge at any lag."""
        return np.asarray(self._edges_by_lag().any(axis=0))

    def predict(self, table: np.ndarray) -> np.ndarray:
        """NaN where one of the variable's own causes is missing. A category's likeliest level."""
        columns = lagged_columns(table, len(self.strengths) - 1)
        slopes, missing = np.hstack(list(self.strengths)), np.isnan(columns)
        predicted = self.intercepts + np.where(missing, 0, columns) @ slopes.T
        for edge, curve in self.curves.items():
            predicted[:, edge.effect] += curve(columns[:, edge.column(len(slopes))])
        for j, chances in self.chances.items():
            each = chances(columns)
            predicted[:, j] = np.where(np.isnan(each[:, 0]), np.nan, each.argmax(axis=1))
        return np.where(missing.astype(float) @ (slopes != 0).T > 0, np.nan, predicted)

    def simulate(
        self, rows: int, do: dict[int, np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        """`do` holds one value per row for each variable that is set. Loops settle in each row."""
        if self.curves or self.chances:
            return self._simulate_by_sweeps(rows, do, rng)
        strengths, size = self.strengths.copy(), len(self.intercepts)
        strengths[:, list(do)] = 0
        _require_stable(strengths[0], "The loops of this graph")
        settle = np.linalg.inv(np.eye(size) - strengths[0])
        memory = settle @ strengths[1:]
        run_in = _run_in(memory)
        drives = np.nan_to_num(self.intercepts) + self._noise_at(
            self._draw_shares(run_in + rows, rng)
        )
        for variable, values in do.items():
            drives[:, variable] = np.pad(values, (run_in, 0), mode="edge")
        series = _with_memory(drives @ settle.T, memory)[run_in:]
        for variable, values in do.items():
            series[:, variable] = values  # exactly, without the solver's rounding
        return np.where(np.isnan(self.intercepts), np.nan, series)

    def _simulate_by_sweeps(
        self, rows: int, do: dict[int, np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        """With the noise drawn, work out each whole column in turn, until none changes.

        One sweep does it without lags or loops. With them, each carries the effects a step on.
        """
        edges, size = self._edges_by_lag(), len(self.intercepts)
        edges[:, list(do)] = False
        lags, reach = len(edges) - 1, reachability(edges[0])
        run_in = _RUN_IN_WITH_CURVES * bool(edges[1:].any())
        shares = self._draw_shares(run_in + rows, rng)
        drives = np.nan_to_num(self.intercepts) + self._noise_at(shares)
        scales = np.array([own.std() or 1.0 for own in self.noise])
        columns = np.zeros((run_in + rows, 1 + lags, size))
        flat = columns.reshape(len(columns), -1)
        for sweep in range(_MOST_SWEEPS):
            before = columns[:, 0].copy()
            for j in causal_order(reach & ~reach.T, np.arange(size)):
                if j in do:
                    values = np.pad(do[j], (run_in, 0), mode="edge")
                elif j in self.chances:
                    below = self.chances[j](flat).cumsum(axis=1)[:, :-1]
                    values = (shares[:, [j]] >= below).sum(axis=1)
                else:
                    values = drives[:, j] + self._added_by_causes(j, flat)
                for lag in range(1 + lags):  # the first row stands for those before it
                    columns[:, lag, j] = np.pad(values, (lag, 0), mode="edge")[: len(values)]
            change = np.abs(columns[:, 0] - before) / np.maximum(scales, np.abs(before) * 1e-4)
            if change.max() < _SETTLED:
                return np.where(np.isnan(self.intercepts), np.nan, columns[run_in:, 0])
            if (np.ptp(columns[:, 0], axis=0) > _RUNAWAY * scales).any() and sweep > size:
                break
        raise ICSLError(
            "The loops or lagged edges of this graph feed back so that the values do not settle, "
            "and cannot be simulated. Set a variable on the loop with do=, or use another graph; "
            "predict() still works."
        )

    def _added_by_causes(self, effect: int, columns: np.ndarray) -> np.ndarray:
        """A level that this individual never showed adds what their levels do on average."""
        added = columns @ self.strengths[:, effect].ravel()
        for edge, curve in self.curves.items():
            if edge.effect == effect:
                added += np.nan_to_num(curve(columns[:, edge.column(len(self.noise))]))
        return added

    def _edges_by_lag(self) -> np.ndarray:
        edges = self.strengths != 0
        for edge in self.curves:
            edges[edge] = True
        for effect, chances in self.chances.items():
            for column in chances.causes:
                edges[column // len(self.noise), effect, column % len(self.noise)] = True
        return edges

    def _draw_shares(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """(rows, p) uniform between 0 and 1."""
        size = len(self.noise)
        if self.dependence is None:
            return rng.random((rows, size))
        return ndtr(rng.multivariate_normal(np.zeros(size), self.dependence, rows))

    def _noise_at(self, shares: np.ndarray) -> np.ndarray:
        """Each variable keeps the shape of its residuals; no row of the data is copied."""
        return np.column_stack(
            [
                values.take((share * len(values)).astype(int), mode="clip")
                for values, share in zip(self.noise, shares.T, strict=True)
            ]
        )


def fit_equations(
    strengths: np.ndarray,
    curves: Curves,
    voters: Sequence[int],
    measured: np.ndarray,
    targets: np.ndarray,
    hidden_causes: bool,
) -> Equations:
    """The equations of a typical one of v voters, given the (1 + lags, p, p) strengths.

    `measured` and `targets` are (v, p).
    """
    size, is_category = strengths.shape[1], curves.fit.population.level_counts > 0
    edges = [Edge(*where) for where in np.argwhere(strengths * ~is_category[:, None]).tolist()]
    bent = {
        edge: curves.typical(voters, edge, strengths[edge])
        for edge in edges
        if is_category[edge.cause] or curves.bent(voters, edge)
    }
    straight = strengths * ~is_category[:, None]
    for edge in bent:
        straight[edge] = 0
    designs, residuals = [], []
    for i in voters:
        designs.append(design := curves.complete_rows(i))
        residuals.append(design[:, :size] - design @ np.hstack(list(straight)).T)
        for edge, typical in bent.items():
            # Their own curve lies over their own range, which the typical one may not cover.
            curve = curves.own(i, edge) if curves.holders([i], edge) else typical
            added = np.nan_to_num(curve(causes := design[:, edge.column(size)]))
            residuals[-1][:, edge.effect] -= added - added.mean() + typical.lift(causes)
    means = np.array([each.mean(axis=0) for each in residuals])
    varies = np.array([np.ptp(design[:, :size], axis=0) > 0 for design in designs]) & measured
    spreads = np.array([each.std(axis=0) for each in residuals]) * varies
    shapes = [
        (each - mean) / np.where(spread > 0, spread, np.inf)
        for each, mean, spread in zip(residuals, means, spreads, strict=True)
    ]
    complete = measured & ~(~measured @ strengths.any(axis=0).T)
    intercepts, noise = np.full(size, np.nan), [np.zeros(1)] * size
    for j in np.flatnonzero(measured.any(axis=0)):
        # An experiment's target speaks for its usual equation only if nobody else can.
        choices = (complete[:, j] & ~targets[:, j], complete[:, j], measured[:, j])
        who = np.flatnonzero(next(choice for choice in choices if choice.any()))
        intercepts[j] = np.median(means[who, j])
        pooled = np.concatenate([shapes[i][:, j] for i in who])
        noise[j] = np.sort(pooled) * np.median(spreads[who, j])
    dependence = None
    if hidden_causes:
        stacked = np.concatenate(shapes)
        dependence = stacked.T @ stacked / len(stacked)
        np.fill_diagonal(dependence, 1)
    chances = {
        j: curves.chances(voters, strengths, j)
        for j in np.flatnonzero(is_category & measured.any(axis=0)).tolist()
    }
    return Equations(straight, intercepts, noise, dependence, ~varies.any(axis=0), bent, chances)


def _require_stable(matrix: np.ndarray, what: str) -> float:
    gain = float(np.abs(np.linalg.eigvals(matrix)).max())
    if gain >= 1:
        raise ICSLError(
            f"{what} feed back with a gain of {gain:.3g}, so the values would grow without "
            "bound and cannot be simulated. Set a variable on the loop with do=, or use "
            "another graph; predict() still works."
        )
    return gain


def _run_in(memory: np.ndarray) -> int:
    """How many rows to throw away, so that the first one kept has forgotten the start."""
    if not memory.any():
        return 0
    lags, size, _ = memory.shape
    companion = np.vstack([np.hstack(list(memory)), np.eye((lags - 1) * size, lags * size)])
    gain = _require_stable(companion, "The lagged edges of this graph")
    fading = np.log(_FORGOTTEN) / np.log(max(gain, _FORGOTTEN))
    return int(min(lags * size + fading, _LONGEST_RUN_IN))


def _with_memory(settled: np.ndarray, memory: np.ndarray) -> np.ndarray:
    if not memory.any():
        return settled
    lags, size, _ = memory.shape
    level = np.linalg.solve(np.eye(size) - memory.sum(axis=0), settled[0])
    series, weights = np.vstack([np.tile(level, (lags, 1)), settled]), np.hstack(list(memory[::-1]))
    for row in range(lags, len(series)):
        series[row] += weights @ series[row - lags : row].ravel()
    return series[lags:]
