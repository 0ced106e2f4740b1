"""Which edges differ between labelled groups, by a permutation test.

The correction for all edges is Westfall and Young's. The size of the edge's strength must differ
too, since a weak edge may only be easier to detect in one group.
"""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.methods import METHODS
from ..core.pipeline import estimate_graphs
from ..core.types import Estimate
from ..data.names import listing
from ..errors import ICSLError, ICSLWarning
from ..results.fit import Fit
from .bootstrap import fit_options
from .lookup import one_each
from .permutation import LEVEL, shuffles, step_down
from .regression import regress
from .strengths import common_edges

_MOST_NUMBERED_GROUPS = 6  # more than this look like the points of a scale


def compare_groups(
    fit: Fit,
    labels: Any,
    rng: np.random.Generator,
    *,
    n_permutations: int = 9999,
    n_jobs: int = 1,
    progress: bool = False,
) -> pd.DataFrame:
    groups, names = _read_labels(labels, fit.population.individuals)
    fit = replace(fit, estimate=_without_sharing(fit, n_jobs, progress))
    found = fit.estimate.strengths_by_lag() != 0
    lag, cause, effect = np.nonzero(found.any(axis=0).swapaxes(1, 2))
    present = found[:, lag, effect, cause]  # (individuals, edges)
    could_show = (fit.spreads[:, cause] > 0) & (fit.spreads[:, effect] > 0)
    present = np.where(could_show, present, np.nan)
    alone, corrected = permutation_test(present, groups, n_permutations, rng)
    # Other edges can make one and the same weak edge easier to detect in one group, so its size
    # must differ too, in units that those other edges do not change.
    noise = np.array([np.nanstd(fit.residuals(i), axis=0) for i in range(len(groups))])
    refitted = regress(fit, common_edges(fit))
    sizes = np.abs(np.nan_to_num(refitted.strengths * refitted.units)[:, lag, effect, cause])
    sizes *= noise[:, cause] / np.where(could_show, noise[:, effect], np.nan)
    by_size, _ = permutation_test(
        pd.DataFrame(sizes).rank().to_numpy(), groups, n_permutations, rng
    )

    table = pd.DataFrame({"cause": fit.names[cause], "effect": fit.names[effect], "lag": lag})
    for group, name in enumerate(names):
        table[f"frequency_{name}"] = pd.DataFrame(present[groups == group]).mean()
    table["p_uncorrected"] = np.maximum(alone, by_size)
    table["p_value"] = np.maximum(corrected, by_size)
    table["differs"] = table["p_value"] <= LEVEL
    return table.sort_values(["p_value", "p_uncorrected"], kind="stable", ignore_index=True)


def _without_sharing(fit: Fit, n_jobs: int, progress: bool) -> Estimate:
    """Refit, since shared structure makes a whole group keep or lose a weak edge together."""
    if not METHODS[fit.estimate.method].shares_structure:
        return fit.estimate
    options = replace(fit_options(fit), share_structure=False)
    return estimate_graphs(fit.population.recordings, options, n_jobs=n_jobs, progress=progress)


def permutation_test(
    values: np.ndarray, groups: np.ndarray, n_permutations: int, rng: np.random.Generator
) -> np.ndarray:
    """Each column's p-value, alone and corrected. A NaN counts for neither side."""
    table = pd.DataFrame(values)
    scores = ((table - table.mean()) / table.std(ddof=0)).fillna(0).to_numpy()

    def between_groups(orders: np.ndarray) -> np.ndarray:
        sizes = enumerate(np.bincount(groups))
        return np.sum([((groups[orders] == g) @ scores) ** 2 / size for g, size in sizes], axis=0)

    nulls = map(between_groups, shuffles(len(groups), n_permutations, rng))
    return step_down(between_groups(np.arange(len(groups))), nulls)


def _read_labels(labels: Any, individuals: tuple[Any, ...]) -> tuple[np.ndarray, list[Any]]:
    given = pd.Series(one_each(individuals, labels, "labels"), dtype=object)
    groups, names = pd.factorize(given)
    numeric = pd.api.types.is_numeric_dtype(given.infer_objects())
    crowded = len(names) > max(len(groups) // 2, 2)
    if numeric and (crowded or len(names) > _MOST_NUMBERED_GROUPS):
        advice = (
            f"labels has {len(names)} different numbers for {len(groups)} individuals, like a "
            "score. Test a score with associate(values); compare_groups is for a few groups."
        )
        if crowded:
            raise ICSLError(advice)
        warnings.warn(advice, ICSLWarning, stacklevel=4)
    if len(names) < 2:
        raise ICSLError(f"Every individual is labelled {names[0]!r}. Give at least two groups.")
    _warn_if_powerless(np.bincount(groups).tolist())
    return groups, list(names)


def _warn_if_powerless(sizes: list[int]) -> None:
    # Swapping whole groups of one size gives the same statistic.
    repeats = [*sizes, *map(sizes.count, set(sizes))]
    splits = math.factorial(sum(sizes)) // math.prod(map(math.factorial, repeats))
    if splits < 1 / LEVEL:
        warnings.warn(
            f"With groups of {listing(sizes)} individuals no p-value can fall below "
            f"{1 / splits:.2g}, so no difference can be shown. Use at least four per group.",
            ICSLWarning,
            stacklevel=5,
        )
