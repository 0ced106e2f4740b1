"""Checks of what lets the data decide directions: the conditions of the ICSL paper."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ..core.shica.gaussianity import combined_p_value, gaussianity_p_values
from ..results.fit import Fit
from .findings import Check, Finding
from .residuals import agreement, autocorrelations, typical_autocorrelation, used
from .wording import listed

_WEAK_ENVIRONMENT = 0.1
_LEVEL = 0.01
_ROWS_TO_JUDGE_ONE_VARIABLE = 400
_TOLERATED_SHARE_OF_ALIKE_PAIRS = 0.2
_FEWEST_INDIVIDUALS = 3


def check_environment(fit: Fit, residuals: Sequence[np.ndarray]) -> Check:
    name, estimate = "shared_environment", fit.estimate
    table = pd.DataFrame(columns=["variable", "strength", "weak"])
    if estimate.aligned or estimate.alignment_p_value is not None:
        strength = agreement(residuals).mean(axis=0)
        weak = strength < _WEAK_ENVIRONMENT
        table = pd.DataFrame({"variable": fit.names, "strength": strength, "weak": weak})
    if not estimate.aligned:
        consequence = (
            "Directions rest on non-Gaussianity alone."
            if estimate.method == "search"
            else "This method needs one: refit with method='search'."
        )
        advice = (
            "If a row should be the same moment for everyone, check the row order, pass "
            "time=... to fit() and leave aligned='auto'. Otherwise expect to need some hundreds "
            "of rows each, and confirm directions with bootstrap()."
        )
        return Finding(name, True, f"No shared environment was used. {consequence}", advice), table
    message = (
        f"Residuals correlate between individuals at {strength.min():.2f} to "
        f"{strength.max():.2f}, depending on the variable."
    )
    if not weak.any():
        return Finding(name, False, message), table
    advice = (
        "Edges between these variables get little help from the population: confirm their "
        "directions with bootstrap(). If all are weak, refit with aligned=False."
    )
    return Finding(name, True, f"{message} Weak in: {listed(fit.names[weak])}.", advice), table


def check_gaussianity(fit: Fit, residuals: Sequence[np.ndarray]) -> Check:
    series = _independent_series(fit, residuals)
    tested = ~fit.estimate.common_columns | fit.estimate.common_columns.all()
    each = np.array([gaussianity_p_values(table) for table in series])
    p_values = np.array([combined_p_value(column) for column in each.T])
    # With few rows a single variable's test proves little, so the variables are judged together.
    conclusive = sum(map(len, series)) >= _ROWS_TO_JUDGE_ONE_VARIABLE
    all_gaussian = combined_p_value(p_values[tested]) > _LEVEL / 10
    gaussian = tested & (p_values > _LEVEL) & (conclusive or all_gaussian)
    table = pd.DataFrame(
        {
            "variable": fit.names,
            "excess_kurtosis": np.mean([stats.kurtosis(table) for table in series], axis=0),
            "p_value": p_values,
            "gaussian": gaussian,
        }
    )
    subject = "environment components" if fit.estimate.aligned else "residuals"
    if gaussian.sum() <= 1:
        message = (
            f"The {subject} are not Gaussian: {(p_values <= _LEVEL).sum()} of {len(p_values)} "
            f"variables show it on their own (p < {_LEVEL})."
        )
        return Finding("gaussianity", False, message), table
    message = f"The {subject} of {listed(fit.names[gaussian])} cannot be told from Gaussian."
    advice = (
        "Directions among them rest on the shared environment, which is enough for "
        "method='search'. The paper's methods also need noise diversity; prefer 'j' to 'ml'."
        if fit.estimate.aligned
        else "Without a shared environment, many directions among them cannot be decided. Do "
        "not report edges marked 'undecided' in edges() as directed; add prior_knowledge."
    )
    return Finding("gaussianity", True, message, advice), table


def _independent_series(fit: Fit, residuals: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Tables whose rows are near independent, as tests of normality assume."""
    _, serial = typical_autocorrelation(residuals)
    if serial.any():
        carried = autocorrelations(residuals) * serial
        residuals = [r[1:] - rho * r[:-1] for r, rho in zip(residuals, carried, strict=True)]
    if fit.estimate.aligned:
        present = np.sum([used(table) for table in residuals], axis=0)
        total = np.nansum(residuals, axis=0)
        return [total[present > 0] / present[present > 0, None]]
    return [table[used(table)] for table in residuals]


def check_noise_diversity(fit: Fit, gaussian: np.ndarray) -> Check:
    name, variances = "noise_diversity", fit.estimate.noise_variances
    if not fit.estimate.aligned or variances is None:
        table = pd.DataFrame(columns=["first", "second", "log_ratio", "p_value", "alike"])
        return Finding(name, False, "Does not apply without a shared environment."), table
    table = _compare_noise(fit, variances, gaussian)
    n_gaussian, alike = gaussian.sum(), table[table["alike"]]
    if n_gaussian <= 1:
        return Finding(name, False, "Not needed, since the environment is not Gaussian."), table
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


def check_population_size(fit: Fit) -> Check:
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
