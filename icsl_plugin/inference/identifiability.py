"""Checks of what lets the data decide directions: the conditions of the ICSL paper."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ..core.shica.gaussianity import MIN_ROWS, combined_p_value, gaussianity_p_values
from ..results.fit import Fit
from .findings import Check, Finding
from .residuals import agreement, autocorrelations, standardised, typical_autocorrelation, used
from .wording import listed

_WEAK_ENVIRONMENT = 0.1
_LEVEL = 0.01
_ROWS_TO_JUDGE_ONE_VARIABLE = 400
_TOLERATED_SHARE_OF_ALIKE_PAIRS = 0.2
_FEWEST_INDIVIDUALS = 3


def check_identifiability(fit: Fit, residuals: Sequence[np.ndarray]) -> list[Check]:
    environment = _check_environment(fit, residuals)
    shared = np.zeros(len(fit.names), dtype=bool)
    if fit.estimate.aligned:
        shared = ~environment[1]["weak"].to_numpy()
    gaussianity = _check_gaussianity(fit, residuals, shared)
    diversity = _check_noise_diversity(fit, gaussianity[1]["gaussian"].to_numpy() & shared)
    return [environment, gaussianity, diversity, _check_population_size(fit)]


def _check_environment(fit: Fit, residuals: Sequence[np.ndarray]) -> Check:
    name, estimate = "shared_environment", fit.estimate
    table = pd.DataFrame(columns=["variable", "strength", "weak"])
    if estimate.aligned or estimate.alignment_p_value is not None:
        strength = np.clip(agreement(residuals).mean(axis=0), 0, 1)
        weak = strength < _WEAK_ENVIRONMENT
        table = pd.DataFrame({"variable": fit.names, "strength": strength, "weak": weak})
    if not estimate.aligned:
        consequence = (
            "Directions rest on non-Gaussianity and on the graph's shape."
            if estimate.method == "search"
            else "This method needs one: refit with method='search'."
        )
        advice = (
            "If a row should be the same moment for everyone, check the row order, pass "
            "time=... to fit() and leave aligned='auto'. Otherwise expect to need some hundreds "
            "of rows each. Directions then rest on the residuals' shapes, which a nonlinear "
            "effect or a hidden cause can distort even where bootstrap() finds them stable."
        )
        return Finding(name, True, f"No shared environment was used. {consequence}", advice), table
    common = estimate.common_columns
    hidden = strength if common.all() else strength[~common]
    beyond = f" beyond {listed(fit.names[common])} (identical in everyone)" if common.any() else ""
    message = (
        f"What the individuals share{beyond} explains {hidden.min():.0%} to {hidden.max():.0%} "
        "of each variable's residual variance."
    )
    if not weak.any():
        return Finding(name, False, message), table
    advice = (
        "Edges between these variables get little help from the environment: confirm their "
        "directions with bootstrap(). If all are weak, compare with a fit with aligned=False."
    )
    return Finding(name, True, f"{message} It is weak in {listed(fit.names[weak])}.", advice), table


def _check_gaussianity(fit: Fit, residuals: Sequence[np.ndarray], shared: np.ndarray) -> Check:
    """Test the environment where it is `shared`, and elsewhere each individual's residuals."""
    residuals = _whitened(residuals)
    p_values, kurtosis, rows = _normality([table[used(table)] for table in residuals])
    if shared.any():
        present = np.sum([used(table) for table in residuals], axis=0)
        mean = np.nansum(residuals, axis=0)[present > 0] / present[present > 0, None]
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
        message = f"Only the disturbance of {fit.names[gaussian][0]} looks Gaussian; one may."
        return Finding("gaussianity", False, message), table
    if not gaussian.any():
        message = (
            f"The disturbances are not Gaussian as a whole; {(p_values <= _LEVEL).sum()} of "
            f"{len(p_values)} show it on their own (p < {_LEVEL})."
        )
        return Finding("gaussianity", False, message), table
    message = f"The disturbances of {listed(fit.names[gaussian])} cannot be told from Gaussian."
    advice = (
        "Directions among them rest on the shared environment, which is enough for "
        "method='search'. The paper's methods also need noise diversity; prefer 'j' to 'ml'."
        if (gaussian & ~shared).sum() <= 1
        else "With little or no shared environment, many directions among them cannot be decided. "
        "Do not report edges marked 'undecided' in edges() as directed; add prior_knowledge."
    )
    return Finding("gaussianity", True, message, advice), table


def _whitened(residuals: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """Tables whose rows are near independent, as tests of normality assume."""
    _, serial = typical_autocorrelation(residuals)
    if not serial.any() or min(used(r[1:] * r[:-1]).sum() for r in residuals) < MIN_ROWS:
        return residuals
    carried = autocorrelations(residuals) * serial
    return [table[1:] - rho * table[:-1] for table, rho in zip(residuals, carried, strict=True)]


def _normality(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Per variable, over independent tables: the p-value, the excess kurtosis and the rows."""
    each = np.array([gaussianity_p_values(table) for table in tables])
    p_values = [combined_p_value(column) for column in each.T]
    kurtosis = np.mean([(standardised(table) ** 4).mean(axis=0) - 3 for table in tables], axis=0)
    return np.array([p_values, kurtosis, np.full(len(p_values), sum(map(len, tables)))])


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
    message = (
        f"{len(alike)} of {n_pairs} pairs of Gaussian variables have about the same noise "
        f"variances in every individual: {listed(alike['first'] + ' & ' + alike['second'], 4)}."
    )
    advice = (
        "The paper's proof of identifiability does not cover these data. Use method='search', "
        "which also draws on acyclicity and sparsity, and confirm directions with bootstrap()."
    )
    return Finding(name, True, message, advice), table


def _compare_noise(fit: Fit, variances: np.ndarray, gaussian: np.ndarray) -> pd.DataFrame:
    """Test, for each pair of variables, that the noise variances agree in every individual."""
    variances = np.clip(variances, 1e-6, 1e6)
    rows = fit.estimate.rows_used[:, None]
    others = 1 / (1 + (1 / variances).sum(axis=0) - 1 / variances)  # what the others leave open
    # Sampling variance of a log noise variance: from the residual, then from the loading.
    errors = (2 * (1 + others / variances) ** 2 + 4 * (variances + others)) / rows
    first, second = np.triu_indices(len(fit.names), 1)
    ratios = np.log(variances[:, first] / variances[:, second])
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
    table = pd.DataFrame({"individuals": [size], "needed": [_FEWEST_INDIVIDUALS]})
    message = f"There are {size} individuals; the paper's theorems need {_FEWEST_INDIVIDUALS}."
    if size >= _FEWEST_INDIVIDUALS:
        return Finding("population_size", False, message), table
    advice = (
        "Add an individual if you can: with two, private noise and the environment are hard to "
        "separate. Use method='search', and do not interpret noise_variances_."
    )
    return Finding("population_size", True, message, advice), table
