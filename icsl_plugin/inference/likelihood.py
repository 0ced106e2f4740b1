"""How well the fitted graphs explain further rows of the same individuals."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from ..core.cleaning import all_breaks, clean
from ..core.cleaning.waves import as_seasons
from ..core.model.design import lagged_columns, make_design
from ..data.names import listing
from ..data.population import Population
from ..errors import DataError, ICSLWarning
from ..results.fit import Fit
from .lookup import matched
from .regression import noise_correlations

_RIDGE = 1e-6


def mean_log_likelihood(fit: Fit, data: Population) -> float:
    """Gaussian, in the data's units, and over every row in use whatever the number of lags."""
    data, members = _of_fitted_individuals(fit.population, data)
    # Cleaning does not depend on the graphs, so it leaves the same rows to every model.
    degrees = fit.estimate.trend_degrees
    drifts = degrees is not None and degrees.any()
    options = fit.options if drifts else replace(fit.options, detrend=False)
    seasons = as_seasons(fit.estimate.seasons)
    cleaned = clean(data.recordings, replace(options, lags=0), seasons=seasons)
    adjusted = (data.runs, fit.population.runs, data.confounds, fit.estimate.steps)
    own_offsets = drifts or any(each is not None for each in adjusted)
    densities, is_category = [], fit.population.level_counts > 0
    for k, i in enumerate(members):
        table = cleaned.tables[k]
        coded = lagged_columns(table, fit.options.lags, cleaned.breaks[k])
        reference = np.ma.masked_invalid(table if own_offsets else fit.tables[i])
        centred = table - reference.mean(axis=0).filled(0.0)
        scored = fit.spreads[i] > 0
        if data.skipped is not None:
            scored &= ~data.skipped[k]
        categories, scored = scored & is_category, scored & ~is_category
        columns = lagged_columns(centred * scored, fit.options.lags, cleaned.breaks[k])
        columns[:, : len(scored)] -= _due_to_curves(fit, i, coded, columns, scored)
        of_numbers = _log_densities(fit, i, columns, scored)
        # The two list the rows in different orders, and only their sum is wanted.
        densities.append(
            of_numbers + _log_chances(fit, i, coded, categories).sum() / len(of_numbers)
        )
    return float(np.concatenate(densities).mean())


def _of_fitted_individuals(fitted: Population, data: Population) -> tuple[Population, np.ndarray]:
    """The tables that can be scored, and their owners' positions in the fit."""
    labels = fitted.individuals
    known = np.array([label in labels for label in data.individuals])
    numbered = data.individuals == tuple(range(len(known)))
    members: np.ndarray = np.arange(len(labels))
    if known.any() and not (numbered and len(known) <= len(labels)):
        if strangers := [label for label in data.individuals if label not in labels]:
            message = (
                f"The model has no graph for {listing(strangers)}, so their rows are not scored."
            )
            warnings.warn(message, ICSLWarning, stacklevel=4)
        data = data.only(np.flatnonzero(known))
        members = np.array([labels.index(label) for label in data.individuals])
    data = matched(fitted.only(members), data)
    complete = np.flatnonzero([not np.isnan(table).all() for table in data.tables])
    if not complete.size:
        raise DataError("There is no complete row to score.")
    return data.only(complete), members[complete]


def _due_to_curves(
    fit: Fit, position: int, coded: np.ndarray, centred: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    """(rows, p) how far the curves and the categories move each number from the straight model.

    `coded` holds the rows as they are, and `centred` as they are scored; both with their lags.
    """
    size, curves = len(scored), fit.curves
    if not curves.of(position):
        return np.zeros((len(coded), size))
    added = np.zeros((len(coded), size))
    for edge, curve in curves.of(position).items():
        if curve.of_levels:
            added[:, edge.effect] += np.nan_to_num(curve(coded[:, edge.column(size)]))
        elif scored[edge.cause]:
            causes = centred[:, edge.column(size)]
            bend = curve(causes + np.nanmean(fit.tables[position][:, edge.cause]))
            added[:, edge.effect] += np.nan_to_num(bend - curves.strengths[position][edge] * causes)
    same_row = fit.estimate.adjacency[position] * np.outer(scored, scored)
    return np.linalg.solve(np.eye(size) - same_row, (added * scored).T).T


def _log_chances(fit: Fit, position: int, coded: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """(rows,) of the levels that the categories have, given their causes."""
    total, rows = np.zeros(len(coded)), fit.estimate.rows_used[position]
    for j in np.flatnonzero(categories).tolist():
        chances = fit.curves.chances([position], fit.curves.strengths[position], j)(
            coded, guess=True
        )
        # One imagined row, shared among the levels: one that was never seen is not impossible.
        chances = (rows * chances + 1 / chances.shape[1]) / (rows + 1)
        seen = np.flatnonzero(~np.isnan(coded[:, j]))
        total[seen] += np.log(chances[seen, coded[seen, j].astype(int)])
    return total


def _log_densities(fit: Fit, position: int, columns: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """Of the values in each row, given as many earlier rows as it has.

    Holes are integrated out, and so are the lags that a row lacks at the start or after a break.
    """
    size, lags = len(scored), fit.options.lags
    spreads = np.where(scored, fit.spreads[position], 1)
    by_lag = [fit.estimate.adjacency[position], *fit.estimate.lagged[position]]
    slopes = np.hstack([matrix * spreads / spreads[:, None] * scored for matrix in by_lag])[scored]
    columns = columns / np.tile(spreads, 1 + lags)
    same_row, memory = slopes[:, :size], slopes[:, size:]
    unmixing = np.eye(size)[scored] - same_row

    noise = _noise_covariance(fit, position, spreads)[np.ix_(scored, scored)]
    past = _past_covariance(fit, position)
    seen = ~np.isnan(columns).reshape(len(columns), 1 + lags, size)
    seen &= np.logical_and.accumulate(seen.any(axis=2, keepdims=True), axis=1)
    patterns, kinds = np.unique(seen.reshape(len(columns), -1), axis=0, return_inverse=True)
    densities = []
    for kind in np.flatnonzero(patterns.any(axis=1)):
        rows, (now, known) = columns[kinds.ravel() == kind], np.split(patterns[kind], [size])
        recent, older = memory[:, known], memory[:, ~known]
        covariance = noise
        if older.size:
            guess = np.linalg.solve(past[np.ix_(known, known)], past[np.ix_(known, ~known)]).T
            unknown = past[np.ix_(~known, ~known)] - guess @ past[np.ix_(known, ~known)]
            recent, covariance = recent + older @ guess, noise + older @ unknown @ older.T
        # Each variable that was seen, as a sum of what drives the row.
        now = now & scored
        mixing = np.linalg.inv(unmixing[:, scored])[now[scored]]
        surprises = rows[:, :size][:, now] - rows[:, size:][:, known] @ (mixing @ recent).T
        covariance = mixing @ covariance @ mixing.T
        distances = (surprises * np.linalg.solve(covariance, surprises.T).T).sum(axis=1)
        volume = np.linalg.slogdet(2 * np.pi * covariance)[1] / 2 + np.log(spreads[now]).sum()
        densities.append(-distances / 2 - volume)
    return np.concatenate(densities)


def _noise_covariance(fit: Fit, position: int, spreads: np.ndarray) -> np.ndarray:
    residuals = fit.residuals(position) / spreads
    rows = (~np.isnan(residuals[:, 0])).sum()
    by_lag = [fit.estimate.adjacency[position], *fit.estimate.lagged[position]]
    freedom = np.maximum(rows - 1 - np.count_nonzero(np.hstack(by_lag), axis=1), 1)
    # One imagined row that the causes do not explain: a perfect fit to few rows is no certainty.
    sizes = np.sqrt((np.nansum(residuals**2, axis=0) + 1) / (freedom + 1))
    return noise_correlations(fit, position) * np.outer(sizes, sizes)


def _past_covariance(fit: Fit, position: int) -> np.ndarray:
    """Of the standardised earlier rows, shrunk so that it can be inverted."""
    from sklearn.covariance import ledoit_wolf

    if not fit.options.lags:
        return np.zeros((0, 0))
    breaks = all_breaks(fit.population.recordings[position])
    design = make_design(fit.tables[position], fit.options.lags, breaks)
    covariance, _ = ledoit_wolf(design.columns[len(fit.names) :, design.present].T)
    return covariance + _RIDGE * np.eye(len(covariance))
