"""Which edges' strengths go with a score or a label: a weighted regression, by permutation.

Individuals are weighted by their precision, and the t statistic has robust errors. Its p-value is
the larger of those from permuting the residuals and from flipping their signs, with Westfall and
Young's correction for all edges.
"""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.names import listing
from ..errors import ICSLError, ICSLWarning
from ..results.fit import Fit
from .lookup import COMMON_ENOUGH, values_or_gaps
from .regression import rows_worth
from .slopes import ROUND_OFF, SPARE_INDIVIDUALS, SlopeTest, inverse_variances
from .strengths import common_strengths


def associate(
    fit: Fit,
    values: Any,
    adjust: Any,
    rng: np.random.Generator,
    *,
    threshold: float = COMMON_ENOUGH,
    standardised: bool = False,
    n_permutations: int = 9999,
) -> pd.DataFrame:
    individuals = fit.population.individuals
    given = values_or_gaps(individuals, values, "values")
    covariates = _read_covariates(individuals, adjust)
    known = _with_all_values(individuals, {"values": given} | covariates)
    terms, groups = _tested_terms(given[known], getattr(values, "dtype", None))
    nuisance = _nuisance_basis([each[known] for each in covariates.values()], terms)

    found = common_strengths(fit, threshold, standardised)
    strengths = found.values[known]
    weights = inverse_variances(strengths, found.errors[known], rows_worth(fit)[known], nuisance)
    test = SlopeTest(strengths, weights, nuisance, terms)
    alone, corrected = test.p_values(n_permutations, rng)
    clearest = test.observed.argmax(axis=0)

    table = found.edges.to_frame(index=False)
    if groups is not None:
        table["group"] = groups.take(clearest)
    table["slope"] = test.slopes[clearest, np.arange(len(table))]
    table["individuals"] = (weights > 0).sum(axis=0)
    table["p_uncorrected"], table["p_value"] = alone, corrected
    table["undecided"] = found.undecided
    order = np.lexsort((-test.observed.max(axis=0), corrected))
    return table.take(order).reset_index(drop=True)


def _read_covariates(individuals: Sequence[Hashable], adjust: Any) -> dict[str, pd.Series]:
    if adjust is None:
        return {}
    if isinstance(adjust, np.ndarray | list | tuple) and any(map(np.ndim, adjust)):
        table = pd.DataFrame(list(adjust))
        table = table if len(table) == len(individuals) else table.T
        adjust = {name: column.tolist() for name, column in table.items()}
    several = isinstance(adjust, pd.DataFrame) or (
        isinstance(adjust, Mapping) and any(map(pd.api.types.is_list_like, adjust.values()))
    )
    named = {f"adjust[{name!r}]": each for name, each in adjust.items()} if several else {}
    return {
        name: values_or_gaps(individuals, each, name)
        for name, each in (named if several else {"adjust": adjust}).items()
    }


def _with_all_values(individuals: Sequence[Hashable], columns: dict[str, pd.Series]) -> np.ndarray:
    for name, column in columns.items():
        if column.isna().all():
            raise ICSLError(
                f"{name} has a value for none of the individuals, who are {listing(individuals)}. "
                "Key it by those labels, as with set_index, or give a list in their order."
            )
        if column.isin([np.inf, -np.inf]).any():
            raise ICSLError(f"{name} holds an infinite value. Give a number, or None.")
    known = np.all([column.notna() for column in columns.values()], axis=0)
    if not known.all():
        lacking = [name for name, column in columns.items() if column.isna().any()]
        warnings.warn(
            f"Left out of the test, for want of a value in {' or '.join(lacking)}: "
            f"{listing(individuals[i] for i in np.flatnonzero(~known))}.",
            ICSLWarning,
            stacklevel=4,
        )
    return known


def _as_numbers(column: pd.Series) -> np.ndarray | None:
    kinds = ("integer", "floating", "mixed-integer-float", "boolean", "decimal")
    return column.to_numpy(float) if pd.api.types.infer_dtype(column) in kinds else None


def _tested_terms(values: pd.Series, dtype: Any) -> tuple[np.ndarray, pd.Index | None]:
    """(terms, m): a score, the second of two groups, or each of several against the rest."""
    if values.nunique() < 2:
        raise ICSLError("values must differ between the individuals who have one.")
    categorical = isinstance(dtype, pd.CategoricalDtype)
    if not categorical and (score := _as_numbers(values)) is not None:
        return score[None], None
    labels = pd.Categorical(values, dtype=dtype if categorical else None).remove_unused_categories()
    groups = labels.categories
    if 2 * len(groups) > len(values):
        raise ICSLError(
            f"values has {len(groups)} labels for {len(values)} individuals: {listing(groups)}. "
            "If it is a score, make it numeric, as with pandas.to_numeric."
        )
    members = np.eye(len(groups))[labels.codes].T
    return (members[1:], groups[1:]) if len(groups) == 2 else (members, groups)


def _nuisance_basis(covariates: Sequence[pd.Series], terms: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span a constant and the covariates; labels become indicators."""
    count = terms.shape[1]
    parts = [np.ones((count, 1))]
    for column in covariates:
        numbers = _as_numbers(column)
        part = pd.get_dummies(column).to_numpy(float) if numbers is None else numbers[:, None]
        parts.append(
            (part - part.mean(axis=0)) / np.where(np.ptp(part, axis=0), part.std(axis=0), 1)
        )
    axes, sizes, _ = np.linalg.svd(np.hstack(parts), full_matrices=False)
    basis = axes[:, sizes > ROUND_OFF * sizes[0]]
    if count <= basis.shape[1] + SPARE_INDIVIDUALS:
        raise ICSLError(
            f"{count} individuals are too few for a test with {basis.shape[1] - 1} covariates. "
            f"It takes at least {basis.shape[1] + SPARE_INDIVIDUALS + 1}."
        )
    if ((terms - terms @ basis @ basis.T).var(axis=1) < ROUND_OFF * terms.var(axis=1)).any():
        raise ICSLError(
            "adjust determines values, so nothing is left to test. Leave the tested score or "
            "label out of adjust."
        )
    return basis
