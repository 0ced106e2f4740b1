"""Checks of what lets the data decide directions: the conditions of the ICSL paper."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ..core.methods import DEFAULT_METHOD, METHODS
from ..core.shica.gaussianity import MIN_ROWS, combined_p_value, gaussianity_p_values
from ..data.names import listing
from ..results.fit import Fit
from ..results.phrases import distortions
from ..results.prose import Prose, Setting
from .findings import Check, Finding
from .residuals import (
    agreement,
    breaks_of,
    correlogram,
    mean_where,
    persistence,
    previous_rows,
    standardised,
    stimulus_groups,
    typical_autocorrelation,
    used,
    varying,
)
from .wording import direction_advice, time_advice

_WEAK_ENVIRONMENT = 0.1
_LEVEL = 0.01
_ROWS_TO_JUDGE_ONE_VARIABLE = 400
_TOLERATED_SHARE_OF_ALIKE_PAIRS = 0.2
_FEWEST_INDIVIDUALS = 3
_UNKNOWN = 1e12  # the sampling variance given to a skipped column, which has no say
_USE_THE_SEARCH = Prose(
    "Refit with ", Setting("method", DEFAULT_METHOD), ", which does not need this."
)


def check_identifiability(fit: Fit, residuals: Sequence[np.ndarray]) -> list[Check]:
    shared = np.zeros(len(fit.names), dtype=bool)
    if fit.population.is_single:
        return [_check_gaussianity(fit, residuals, shared), _check_population_size(fit)]
    environment = _check_environment(fit, residuals)
    if fit.estimate.aligned:
        shared = ~environment[1]["weak"].to_numpy()
    gaussianity = _check_gaussianity(fit, residuals, shared)
    diversity = _check_noise_diversity(fit, gaussianity[1]["gaussian"].to_numpy() & shared)
    return [environment, gaussianity, diversity, _check_population_size(fit)]


def _check_environment(fit: Fit, residuals: Sequence[np.ndarray]) -> Check:
    name, estimate = "shared_environment", fit.estimate
    table = pd.DataFrame(columns=["variable", "strength", "weak"])
    if estimate.aligned or estimate.alignment_p_value is not None:
        shared = agreement(residuals, stimulus_groups(fit))
        strength = np.clip(mean_where(shared, varying(residuals)), 0, 1)
        weak = strength < _WEAK_ENVIRONMENT
        table = pd.DataFrame({"variable": fit.names, "strength": strength, "weak": weak})
    if not estimate.aligned:
        if estimate.shifts is not None:
            message = "Not needed: directions rest on how the conditions differ."
            return Finding(name, False, message), table
        message = (
            "No shared environment was used: rows were not taken as the same moments for all. "
        )
        if _is_the_papers(fit):
            return Finding(name, True, f"{message}This method needs one.", _USE_THE_SEARCH), table
        message += (
            "Directions rest on patterns within each individual's own rows, which "
            f"{distortions(fit)} can distort."
        )
        remedy = time_advice(fit.population)
        if fit.options.aligned is False and fit.population.pairable:
            remedy += Prose(" and leave ", Setting("aligned", "auto"))
        advice = Prose(
            "If a row should be the same moment for everyone, ",
            remedy,
            ". Otherwise more rows help: expect to need some hundreds each.",
        )
        return Finding(name, True, message, advice), table
    common = estimate.common_columns
    hidden = strength if common.all() else strength[~common]
    beyond = (
        f" beyond {listing(fit.names[common], show=str)} (identical in everyone)"
        if common.any()
        else ""
    )
    message = (
        f"What the individuals share{beyond} explains {hidden.min():.0%} to {hidden.max():.0%} "
        "of the variance that each variable's causes leave unexplained."
    )
    if not weak.any():
        return Finding(name, False, message), table
    names = listing(fit.names[weak], show=str)
    message += f" It is weak in {names}, and tells little of directions there."
    return Finding(name, True, message, direction_advice(fit, weak)), table


def _is_the_papers(fit: Fit) -> bool:
    return METHODS[fit.estimate.method].needs_paired_rows


def _check_gaussianity(fit: Fit, residuals: Sequence[np.ndarray], shared: np.ndarray) -> Check:
    """Test the environment where it is `shared`, and elsewhere each individual's residuals."""
    residuals = _whitened(fit, residuals)
    p_values, kurtosis, rows = _normality(residuals)
    if shared.any():
        largest = np.array(residuals)[stimulus_groups(fit) == 0]
        present = np.isfinite(largest).sum(axis=0)
        mean = np.nansum(largest, axis=0) / np.where(present > 0, present, np.nan)
        p_values, kurtosis, rows = np.where(shared, _normality([mean]), [p_values, kurtosis, rows])
    tested = ~fit.estimate.common_columns | fit.estimate.common_columns.all()
    # With few rows a single variable's test proves little, so the variables are judged together.
    all_gaussian = combined_p_value(p_values[tested]) > _LEVEL / 10
    gaussian = tested & (p_values > _LEVEL) & (all_gaussian | (rows >= _ROWS_TO_JUDGE_ONE_VARIABLE))
    table = pd.DataFrame(
        {
            "variable": fit.names,
            "tested": np.where(shared, "environment", "residuals"),
            "excess_kurtosis": kurtosis,
            "p_value": p_values,
            "gaussian": gaussian,
        }
    )
    if gaussian.sum() == 1:
        message = (
            f"Only the residuals of {fit.names[gaussian][0]} follow a bell curve (look Gaussian), "
            "and one variable's may."
        )
        return Finding("gaussianity", False, message), table
    if not gaussian.any():
        message = (
            "The residuals do not follow a bell curve (are not Gaussian), which helps to tell "
            f"directions; {(p_values <= _LEVEL).sum()} of {len(p_values)} variables show it alone."
        )
        return Finding("gaussianity", False, message), table
    names = listing(fit.names[gaussian], show=str)
    message = (
        f"The residuals of {names} cannot be told from a bell curve (look Gaussian), so their "
        "shape says nothing of directions."
    )
    advice = direction_advice(fit, gaussian)
    if _is_the_papers(fit) and (gaussian & ~shared).sum() <= 1:
        advice = "This method then needs noise levels that differ. " + _USE_THE_SEARCH
    return Finding("gaussianity", True, message, advice), table


def _whitened(fit: Fit, residuals: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """Tables without what each row carries over from the one before."""
    breaks = breaks_of(fit)
    _, serial = typical_autocorrelation(residuals, breaks)
    if not serial.any():
        return residuals
    carried = persistence(residuals, breaks) * serial
    steps = [
        table - rho * previous_rows(table, own)
        for table, rho, own in zip(residuals, carried, breaks, strict=True)
    ]
    return steps if min(used(table).sum() for table in steps) >= MIN_ROWS else residuals


def _normality(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Per variable, over independent tables: the p-value, the excess kurtosis and the rows."""
    tables = [standardised(table) for table in tables]
    counted = varying(tables)
    # The test assumes independent rows, so a filtered series is thinned to its effective ones.
    memory = np.mean([(correlogram(table) ** 2).sum(axis=0).mean() for table in tables])
    thinned = [table[used(table)][:: max(int(1 + 2 * memory), 1)] for table in tables]
    each = np.array([gaussianity_p_values(table) for table in thinned])
    # Fisher's combination; a skipped column has p = 1 and no degrees of freedom.
    evidence = -2 * np.log(np.maximum(each, np.finfo(float).tiny)).sum(axis=0)
    p_values = stats.chi2.sf(evidence, 2 * np.maximum(counted.sum(axis=0), 1))
    rows = np.array([len(table) for table in thinned])
    if len(tables) > 1:
        # A slight skew that everyone has adds up, which the tests of each table miss.
        skews = np.array([(standardised(table) ** 3).sum(axis=0) for table in thinned])
        scores = np.abs(skews.sum(axis=0)) / np.sqrt(6 * np.maximum(rows @ counted, 1))
        p_values = np.minimum(2 * np.minimum(p_values, 2 * stats.norm.sf(scores)), 1)
    kurtosis = np.array([np.nanmean(table**4, axis=0) - 3 for table in tables])
    return np.array([p_values, mean_where(kurtosis, counted), rows @ counted])


def _check_noise_diversity(fit: Fit, gaussian: np.ndarray) -> Check:
    name, variances = "noise_diversity", fit.estimate.noise_variances
    if not fit.estimate.aligned or variances is None:
        table = pd.DataFrame(columns=["first", "second", "log_ratio", "p_value", "alike"])
        return Finding(name, False, "Does not apply without a shared environment."), table
    table = _compare_noise(fit, variances, gaussian)
    n_gaussian, alike = gaussian.sum(), table[table["alike"]]
    if n_gaussian <= 1:
        return Finding(name, False, "Not needed: no two shared components are Gaussian."), table
    n_pairs = n_gaussian * (n_gaussian - 1) // 2
    if len(alike) <= _TOLERATED_SHARE_OF_ALIKE_PAIRS * n_pairs:
        message = f"Noise levels tell {n_pairs - len(alike)} of {n_pairs} Gaussian pairs apart."
        return Finding(name, False, message), table
    pairs = listing(alike["first"] + " & " + alike["second"], 4, str)
    message = (
        f"{len(alike)} of {n_pairs} pairs of Gaussian variables have about the same noise "
        f"variances in every individual: {pairs}."
    )
    message += " The paper's proof of identifiability does not cover these data."
    advice = _USE_THE_SEARCH if _is_the_papers(fit) else direction_advice(fit, gaussian)
    return Finding(name, True, message, advice), table


def _compare_noise(fit: Fit, variances: np.ndarray, gaussian: np.ndarray) -> pd.DataFrame:
    """Test, for each pair of variables, that the noise variances agree in every individual."""
    variances = np.clip(variances, 1e-6, 1e6)
    effective = fit.estimate.effective_rows
    rows = (fit.estimate.rows_used if effective is None else effective)[:, None]
    others = 1 / (1 + (1 / variances).sum(axis=0) - 1 / variances)  # what the others leave open
    # Sampling variance of a log noise variance: from the residual, then from the loading.
    errors = (2 * (1 + others / variances) ** 2 + 4 * (variances + others)) / rows
    first, second = np.triu_indices(len(fit.names), 1)
    ratios = np.log(variances[:, first] / variances[:, second])
    errors[fit.spreads == 0] = _UNKNOWN
    weights = 1 / (errors[:, first] + errors[:, second])
    shift = np.average(ratios, axis=0, weights=weights)
    # The sample variance of an environment component shifts all individuals alike.
    statistic = (weights * (ratios - shift) ** 2).sum(axis=0)
    statistic += shift**2 / (1 / weights.sum(axis=0) + 4 / rows.mean())
    p_values = stats.chi2.sf(statistic, len(variances))
    table = pd.DataFrame(
        {
            "first": fit.names[first],
            "second": fit.names[second],
            "log_ratio": np.sqrt((ratios**2).mean(axis=0)),
            "p_value": p_values,
            "alike": (p_values > 0.05) & gaussian[first] & gaussian[second],
        }
    )
    return table.sort_values("p_value", ascending=False, ignore_index=True)


def _check_population_size(fit: Fit) -> Check:
    size = len(fit.population.individuals)
    if size == 1:
        message = "There is one table, so the checks that compare individuals are left out."
        return Finding("population_size", False, message), pd.DataFrame({"individuals": [1]})
    table = pd.DataFrame({"individuals": [size], "needed": [_FEWEST_INDIVIDUALS]})
    message = f"There are {size} individuals; the paper's theorems need {_FEWEST_INDIVIDUALS}."
    if size >= _FEWEST_INDIVIDUALS:
        return Finding("population_size", False, message), table
    message += " With two, each one's own noise cannot be told from the environment."
    advice = "Add individuals if you can."
    return Finding("population_size", True, message, advice), table
