"""The population's mean effects, with their spread and prevalence.

Each variable is regressed on all its causes in the table, and on each individual's own further
causes. The errors come from how the individuals differ, and allow for a shared environment. The
bias of centring is removed, so inertia is higher by about (1 + ρ) / n than in a mixed model on
centred rows; otherwise the table agrees with statsmodels' MixedLM.

A same-row edge is in the table if it is the population's or a subgroup's, or if over a tenth of the
individuals and at least three have it. Lagged effects are adjusted for the decided same-row causes,
and not for undecided ones.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from ..results.fit import Fit
from .directions import doubted_pairs
from .least_squares import inverse_products, padded_positions
from .lookup import COMMON_ENOUGH
from .mixed_model import Panel, Slopes, fit_slopes
from .prevalence import counted_prevalence, estimated_prevalence
from .regression import System, rows_worth, side_by_side

_NUMBERS = ["mean", "low", "high", "p_value", "spread"]
_PREVALENCE = ["prevalence", "prevalence_low", "prevalence_high"]
_UPPER_END = 0.975


def population_effects(fit: Fit) -> pd.DataFrame:
    size, shared = len(fit.names), _shared_edges(fit)
    allowed = fit.options.constraints.candidates(fit.options.lags, fit.estimate.common_columns)
    causes = side_by_side(shared)
    causes[:, size:] |= allowed[:, size:]
    slopeless = side_by_side(_without_a_slope(fit, shared))
    undecided = np.zeros_like(causes)
    undecided[:, :size] = doubted_pairs(fit)

    system, lines = System.of(fit, shared), {}
    for effect, given, wanted in _regressions(causes, undecided, ~slopeless):
        slopes = _fitted(fit, system, effect, given, ignored=undecided[effect])
        for k in np.flatnonzero(wanted[given]).tolist():
            lines[effect, np.flatnonzero(given)[k]] = _numbers(slopes, k)
    for effect, column in np.argwhere(side_by_side(shared) & slopeless).tolist():
        holders = np.count_nonzero(system.own[:, effect, column])
        count = np.count_nonzero(system.varies[:, effect] & system.varies[:, column])
        prevalence = counted_prevalence(holders, max(count, holders, 1))
        lines[effect, column] = [*np.full(len(_NUMBERS), np.nan), *prevalence]

    edges = sorted(lines, key=lambda edge: edge[::-1])
    effects, columns = np.array(edges, dtype=int).reshape(-1, 2).T
    numbers = pd.DataFrame(map(lines.get, edges), columns=_NUMBERS + _PREVALENCE, dtype=float)
    # The same-row edges were picked from all pairs by these same data, so all pairs count.
    pairs = np.triu(allowed[:, :size] | allowed[:, :size].T).sum()
    tests = max(pairs + (allowed & ~slopeless)[:, size:].sum(), len(edges))
    numbers["p_value"] = _holm(numbers["p_value"].to_numpy(), tests)
    names = {"cause": fit.names[columns % size], "effect": fit.names[effects]}
    table = pd.DataFrame(names | {"lag": columns // size}).join(numbers)
    return table.assign(undecided=undecided[effects, columns])


def _shared_edges(fit: Fit) -> np.ndarray:
    """(1 + lags, p, p) those of the population, a subgroup or a minority."""
    counts = np.count_nonzero(fit.estimate.strengths_by_lag(), axis=0)
    shared = (fit.levels.max(axis=0) > 0) | (counts > max(COMMON_ENOUGH * len(fit.levels), 2))
    elected = fit.consensus(warn=False).adjacency_matrix_ != 0
    linked = shared[0] | shared[0].T
    # A pair stands both ways only if most of its holders are sure of their direction.
    holders = counts[0] + np.tri(len(elected), k=-1) / 2
    leads = np.where(elected | elected.T, elected, holders > holders.T)
    shared[0] = elected | linked & leads | shared[0] & ~doubted_pairs(fit)
    return shared


def _without_a_slope(fit: Fit, shared: np.ndarray) -> np.ndarray:
    """(1 + lags, p, p) what joins unordered levels, or rises and falls in most of its holders."""
    holders = np.count_nonzero(fit.estimate.strengths_by_lag(), axis=0)
    unordered = fit.population.level_counts > 2
    return shared & (2 * fit.looks.signless.sum(axis=0) > holders) | unordered | unordered[:, None]


def _regressions(
    causes: np.ndarray, undecided: np.ndarray, has_slope: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """An effect, the columns that it is regressed on, and those whose slopes are wanted.

    A lagged effect is not adjusted for an undecided cause, or a coin toss would set its size.
    """
    for effect, own in enumerate(causes):
        is_lagged = np.arange(len(own)) >= len(causes)
        sure = own & ~undecided[effect]
        if (own == sure).all():
            plans = [(own, own)]
        else:
            plans = [(own, own & ~is_lagged), (sure, own & is_lagged)]
        for given, wanted in plans:
            if (wanted & has_slope[effect]).any():
                yield effect, given, wanted & has_slope[effect]


def _fitted(
    fit: Fit, system: System, effect: int, given: np.ndarray, ignored: np.ndarray
) -> Slopes:
    """In the data's units. Each individual's further causes are adjusted for, unless `ignored`."""
    rows, columns = system.rows, np.flatnonzero(given)
    common = np.tile(columns, (len(system.own), 1))
    equation = system.equation(effect, common)
    series = [equation.target[:, None], equation.regressors, equation.instruments]
    further = (system.own[:, effect] != 0) & ~given & ~ignored
    if further.any():
        others = system.equation(effect, padded_positions(further))
        removal = inverse_products(others.instruments, others.regressors) @ others.instruments
        series = [each - each @ removal.swapaxes(1, 2) @ others.regressors for each in series]
    target, regressors, instruments = series
    # The regressors as the instruments predict them, so that the cross products are symmetric.
    explained = regressors @ instruments.swapaxes(1, 2)
    instruments = explained @ inverse_products(instruments, instruments) @ instruments

    # The typical individual's deviations are the units, which keeps the numbers near 1.
    known = np.ma.array(rows.spreads, mask=~system.varies)
    typical = np.ma.median(known, axis=0).filled(1.0)
    scales = rows.spreads / typical * system.varies[:, effect, None]
    panel = Panel(
        target[:, 0] * scales[:, effect, None],
        regressors * scales[:, columns, None],
        instruments * scales[:, columns, None],
        rows.present,
        rows.offsets,
        np.minimum(rows_worth(fit) / rows.present.sum(axis=1), 1),
        fit.estimate.aligned,
    )
    slopes, units = fit_slopes(panel), typical[effect] / typical[columns]
    in_units = ("means", "errors", "spreads", "shared_errors", "own", "own_errors")
    return slopes._replace(**{name: getattr(slopes, name) * units for name in in_units})


def _numbers(slopes: Slopes, k: int) -> list[float]:
    mean, error, freedom = slopes.means[k], slopes.errors[k], slopes.freedom[k]
    margin = error * stats.t.ppf(_UPPER_END, freedom)
    p_value = 2 * stats.t.sf(abs(mean) / error, freedom)
    prevalence = estimated_prevalence(
        slopes.own[:, k], slopes.own_errors[:, k], slopes.shared_errors[k]
    )
    return [mean, mean - margin, mean + margin, p_value, slopes.spreads[k], *prevalence]


def _holm(p_values: np.ndarray, tests: int) -> np.ndarray:
    """Holm's correction, for p-values that are some of this many."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * (tests - np.arange(len(order))))
    return np.minimum(corrected, 1)
