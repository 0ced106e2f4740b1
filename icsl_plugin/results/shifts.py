"""By how much each shifted mechanism differs from the shared one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.types import SHIFTS, Estimate
from ..data.population import Population

_CLEAR = 2.0  # standard errors by which a further slope must differ to be listed


class Shift(NamedTuple):
    individual: int
    variable: int
    change: str
    cause: int | None  # these two say which slope
    lag: int | None
    usual: float
    value: float


def shift_table(shifts: list[Shift], population: Population) -> pd.DataFrame:
    shifts, names = sorted(shifts, key=lambda shift: shift[:2]), population.variables
    table = pd.DataFrame(shifts, columns=Shift._fields).astype({"usual": float, "value": float})
    who, variables = (table[key].to_numpy(int) for key in ("individual", "variable"))
    targets = population.targets
    table.insert(3, "target", False if targets is None else targets[who, variables])
    return table.assign(
        individual=pd.Series(population.individuals).array.take(who),
        variable=np.array(names, object)[variables],
        cause=["" if shift.cause is None else names[shift.cause] for shift in shifts],
        lag=table["lag"].astype("Int64"),
        size=table["value"] - table["usual"],
    )


def measure_shifts(
    estimate: Estimate, means: np.ndarray, spreads: np.ndarray, variances: np.ndarray
) -> Iterator[Shift]:
    """`means`, `spreads` and the residuals' `variances` are (m, p); NaN means are skipped."""
    assert estimate.shifts is not None
    count, size = means.shape
    strengths = estimate.strengths_by_lag()
    errors = np.concatenate([estimate.standard_errors[:, None], estimate.lagged_errors], axis=1)
    cause_means, cause_spreads = (
        np.tile(each, strengths.shape[1]) for each in (np.nan_to_num(means), spreads)
    )
    if estimate.activities is not None:  # an activity is not measured, so it has no size
        for i, variable in np.argwhere(estimate.activities).tolist():
            yield Shift(i, variable, "activity", None, None, np.nan, np.nan)
    for variable in np.flatnonzero(estimate.shifts.any(axis=(0, 2))).tolist():
        measured = ~np.isnan(means[:, variable])
        shifted = dict(zip(SHIFTS, estimate.shifts[:, variable].T & measured, strict=True))
        intact = measured & ~estimate.shifts[:, variable].any(axis=1)
        slopes = strengths[:, :, variable].reshape(count, -1)
        # Against common slopes, the noise in an individual's own does not pass for a shift.
        shared = _usual(slopes, intact, measured & ~shifted["slopes"], measured)
        used = np.where(shifted["slopes"][:, None], slopes, shared)
        numbers = {
            "intercept": means[:, variable] - (used * cause_means).sum(axis=1),
            "variance": variances[:, variable],
        }
        for i in np.flatnonzero(measured & ~intact).tolist():
            others = measured & (np.arange(count) != i)
            if shifted["slopes"][i]:
                usual = _usual(slopes, intact, others & ~shifted["slopes"], others)
                error = errors[i, :, variable].ravel()
                for k in _changed_slopes(slopes[i] - usual, error, cause_spreads[i]):
                    lag, cause = divmod(k, size)
                    yield Shift(i, variable, "slopes", cause, lag, usual[k], slopes[i, k])
            for change, values in numbers.items():
                if shifted[change][i]:
                    usual = _usual(values, intact, others & ~shifted[change], others)
                    yield Shift(i, variable, change, None, None, float(usual), values[i])


def _usual(values: np.ndarray, *groups: np.ndarray) -> np.ndarray:
    """The median in the first of the groups that has members."""
    members = next((group for group in groups if group.any()), slice(None))
    return np.median(values[members], axis=0)


def _changed_slopes(differences: np.ndarray, errors: np.ndarray, spreads: np.ndarray) -> list[int]:
    """The slope whose change moves the variable most, and any other that clearly changed."""
    changed = np.abs(differences) > _CLEAR * errors
    largest = np.argmax(np.abs(differences) * spreads)
    changed[largest] = differences[largest] != 0
    return np.flatnonzero(changed).tolist()
