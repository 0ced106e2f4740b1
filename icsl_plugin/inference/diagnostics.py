"""Run every check, among them those of how well the model fits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.methods import DEFAULT_METHOD
from ..data.names import listing
from ..results.fit import Fit
from ..results.phrases import may_bend
from ..results.prose import CONFOUNDS, Prose, Setting
from .dependence import residual_dependence
from .findings import Check, Diagnosis, Finding
from .identifiability import check_identifiability
from .recording_checks import check_recordings
from .residuals import agreement, mean_where, standardised_residuals, stimulus_groups, used, varying
from .structure_checks import check_structure

_DEPENDENCE_LEVEL = 0.01
_NEGLIGIBLE_CORRELATION = 0.1
# An individual stands out at these multiples of the population's median.
_LOW_AGREEMENT, _LARGE_RESIDUAL, _HIGH_DEPENDENCE = 0.35, 4.0, 2.0
_CHANCE_DEPENDENCE_Z = 5.0


def diagnose(fit: Fit) -> Diagnosis:
    residuals = standardised_residuals(fit)
    pairs, dependence = residual_dependence(fit, residuals)
    autocorrelation, *of_recordings = check_recordings(fit, residuals)
    checks = [
        *check_identifiability(fit, residuals),
        autocorrelation,
        _check_dependence(fit, pairs),
        *([] if fit.population.is_single else [_check_individuals(fit, residuals, dependence)]),
        *of_recordings,
        *check_structure(fit),
    ]
    return Diagnosis(
        tuple(finding for finding, _ in checks), {finding.check: table for finding, table in checks}
    )


def _check_dependence(fit: Fit, pairs: pd.DataFrame) -> Check:
    clear = pairs["p_value"] < _DEPENDENCE_LEVEL
    table = pairs.assign(dependent=clear & (pairs["correlation"].abs() > _NEGLIGIBLE_CORRELATION))
    found = table[table["dependent"]]
    if found.empty:
        message = "No pair of variables has clearly dependent residuals."
        if fit.estimate.coarse_columns is not None and fit.estimate.coarse_columns.any():
            message += " Those on coarse scales cannot be tested."
        return Finding("residual_dependence", False, message), table
    message = (
        f"The residuals of {len(found)} of {len(table)} pairs remain dependent: "
        f"{listing(found['first'] + ' & ' + found['second'], 4, str)}. That points to a hidden "
        f"common cause, {'causes that interact' if may_bend(fit) else 'a nonlinear effect'} or a "
        "missed edge."
    )
    advice = Prose(
        "If a common cause was recorded, add it as a column or pass it as ",
        CONFOUNDS,
        ". If effects multiply, as with concentrations, fit the logarithms.",
    )
    if not may_bend(fit):
        curves = Prose(
            "If an effect may be curved, refit with ", Setting("curves", "auto", '"auto"')
        )
        if fit.options.method != DEFAULT_METHOD:
            curves += Prose(" and ", Setting("method", DEFAULT_METHOD))
        advice = Prose(curves, ". ", advice)
    return Finding("residual_dependence", True, message, advice), table


def _check_individuals(fit: Fit, residuals: Sequence[np.ndarray], dependence: np.ndarray) -> Check:
    labels = pd.Series(fit.population.individuals)
    # On a coarse scale, one answer off a person's usual one is far out, and no fault.
    coarse = fit.estimate.coarse_columns
    fine = np.ones(len(fit.names), dtype=bool) if coarse is None else ~coarse
    largest = np.array([_largest_residual(table * fine) for table in residuals])
    table = pd.DataFrame(
        {"individual": labels, "largest_residual": largest, "dependence_z": dependence}
    )
    reasons = {
        "extreme values": largest > _LARGE_RESIDUAL * np.median(largest),
        "dependent residuals": dependence
        > max(_HIGH_DEPENDENCE * np.median(dependence), _CHANCE_DEPENDENCE_Z),
    }
    private = varying(residuals) & ~fit.estimate.common_columns
    if fit.estimate.aligned and private.any():
        shared = mean_where(agreement(residuals, stimulus_groups(fit)), private, axis=1)
        table["agreement"] = shared
        typical = np.median(shared)
        reasons["little of the shared environment"] = (shared < _LOW_AGREEMENT * typical) & (
            typical > _NEGLIGIBLE_CORRELATION
        )
    table["misfit"] = np.any(list(reasons.values()), axis=0)
    if not table["misfit"].any():
        return Finding(
            "misfit", False, "The model fits no individual much worse than the rest."
        ), table
    said = [
        f"{listing(labels[who], show=str)} ({reason})"
        for reason, who in reasons.items()
        if who.any()
    ]
    advice = (
        "Look at their tables for shifted rows, swapped columns and codes such as 999. Mend "
        "them, and refit."
    )
    message = f"The model fits these individuals much worse than the rest: {'; '.join(said)}."
    return Finding("misfit", True, message, advice), table


def _largest_residual(table: np.ndarray) -> float:
    """In units of the column's 90th percentile, which a few spikes do not move."""
    table = table[used(table)]
    sizes = np.abs(table - np.median(table, axis=0))
    usual = np.quantile(sizes, 0.9, axis=0)
    return float((sizes.max(axis=0) / np.where(usual > 0, usual, np.inf)).max())
