"""The paper's ICSL-J and ICSL-ML: Shared ICA, a causal order, then the adaptive lasso.

A column that is identical in everyone has no private noise, which Shared ICA cannot model. It is
regressed out first and becomes a root. So is each individual's past regressed out first, and the
lasso then chooses among earlier variables and the past together. Required edges and paths fix part
of the order; forbidden edges are left out of the lasso, and required ones are not penalised. The
standard errors are those of the least-squares refit.
"""

from __future__ import annotations

import warnings

import numpy as np

from ..errors import ConvergenceWarning, DataError
from .model.constraints import ANY_LAG, Constraints
from .ordering import best_orders, edge_masses, greedy_orders, match_rows
from .pruning import adaptive_lasso, least_squares
from .shica.descent import TOLERANCE
from .shica.factor import fit_loadings, fit_noise
from .shica.gaussianity import is_heavy_tailed
from .shica.joint import shica_j
from .shica.likelihood import shica_ml
from .types import Solution

_START_ITERATIONS = 15
_MAX_ITERATIONS = 3000


def j_orders(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ICSL-J's (m, p) orders and (m, p, p) unmixing for standardised (m, n, p) tables.

    Row j of an unmixing matrix gives variable j's residual, scaled so that its shared part
    has variance 1. Meant as a start for the search: it stops early and never warns.
    Raises `numpy.linalg.LinAlgError` if the tables are degenerate.
    """
    unmixing = match_rows(shica_j(tables, _START_ITERATIONS)[0])
    return greedy_orders(edge_masses(unmixing)), unmixing


def fit_paper(
    current: np.ndarray,
    past: np.ndarray,
    common: np.ndarray,
    constraints: Constraints,
    method: str,
    sparsity: float,
) -> Solution:
    """Run "j", "ml" or "shica" on standardised (m, n, p) rows and their (m, n, lags * p) past.

    `common` masks the columns that are identical in everyone.
    """
    n_individuals, n_rows, n_variables = current.shape
    _check_size(n_individuals, n_rows, n_variables, past.shape[2])
    # Centred again, since lags and resampling shift the means of the rows in use.
    table = np.concatenate([current, past], axis=2)
    table -= table.mean(axis=1, keepdims=True)
    is_private = np.pad(~common, (0, past.shape[2]))
    private = np.flatnonzero(is_private)

    masses = np.zeros((n_individuals, n_variables, n_variables))
    masses[:, private[:, None], np.flatnonzero(common)] = 1.0  # puts the common columns first
    if len(private):
        innovations = _regress_out(table[:, :, private], table[:, :, ~is_private])
        method, unmixing = _unmix(innovations, method)
        masses[:, private[:, None], private] = edge_masses(match_rows(unmixing))
    orders = best_orders(masses * constraints.allowed, constraints.precedes)

    regressions = _Regressions(table, orders)
    lags = past.shape[2] // n_variables
    allowed = constraints.candidates(lags, common)
    parents = regressions.select(allowed, constraints.requirements(lags), sparsity)
    edges = parents[:, :, :n_variables]
    if constraints.has_paths:
        for graph, merit in zip(edges, regressions.merits(parents), strict=True):
            graph[:] = constraints.enforce(graph, merit[:, :n_variables])
    if (wanted := allowed & np.tile(constraints.required_at(ANY_LAG), lags + 1)).any():
        merits = regressions.merits(parents | wanted)
        parents = np.array(list(map(constraints.at_some_lag, parents, merits)))
    coefficients, errors = regressions.estimate(parents)

    columns = table.swapaxes(1, 2)
    residuals = columns[:, :n_variables] - coefficients @ columns
    environment, loadings, noise_variances = _describe_environment(residuals)
    noise_variances[:, common] = 0.0
    return Solution(
        method="ml" if method == "ml" else "j",
        coefficients=coefficients,
        errors=errors,
        doubts=np.zeros(edges.shape, dtype=np.int8),
        orders=orders,
        rows=np.full(n_individuals, float(n_rows)),
        environment=environment,
        loadings=loadings,
        noise=noise_variances,
    )


def _check_size(n_individuals: int, n_rows: int, n_variables: int, n_past: int) -> None:
    if n_individuals < 2:
        raise DataError("The paper's methods need at least two individuals. Use method='search'.")
    needed = n_variables + n_past + 2
    if n_rows < needed:
        lags = f" and {n_past // n_variables} lag(s)" if n_past else ""
        raise DataError(
            f"The paper's methods need at least {needed} rows that every individual has, for "
            f"{n_variables} variables{lags}, but there are {n_rows}. Use method='search', "
            f"more rows, or fewer variables{' or lags' if n_past else ''}."
        )


def _regress_out(tables: np.ndarray, known: np.ndarray) -> np.ndarray:
    if not known.shape[2]:
        return tables
    return tables - known @ (np.linalg.pinv(known, 1e-10) @ tables)


def _unmix(tables: np.ndarray, method: str) -> tuple[str, np.ndarray]:
    """The method that ran, and its unmixing matrices."""
    try:
        unmixing, reached = shica_j(tables, _MAX_ITERATIONS)
        if method == "shica":
            _, environment = fit_noise(unmixing @ tables.swapaxes(1, 2))
            method = "ml" if is_heavy_tailed(environment.T) else "j"
        if method == "ml":
            unmixing, reached = shica_ml(tables, unmixing, _MAX_ITERATIONS)
    except np.linalg.LinAlgError as error:
        raise DataError(
            "The paper's methods cannot separate these data: in the rows that every individual "
            "has, some column is a linear combination of other columns or of earlier rows. "
            "Remove that column, or use method='search'."
        ) from error
    if reached > TOLERANCE:
        remedy = "method='j' or method='search'" if method == "ml" else "method='search'"
        warnings.warn(
            f"ShICA-{method.upper()} stopped at a gradient of {reached:.1e}, above its tolerance "
            f"of {TOLERANCE:.0e}, so the causal orders may be off. Use {remedy}, or give it "
            "more rows or fewer variables.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return method, unmixing


class _Regressions:
    """Each variable on those before it and on the past; batched by place in the order."""

    def __init__(self, table: np.ndarray, orders: np.ndarray) -> None:
        n_individuals, self._n_rows, n_columns = table.shape
        self._covariances = table.swapaxes(1, 2) @ table / self._n_rows
        self._shape = (*orders.shape, n_columns)
        past = np.tile(np.arange(orders.shape[1], n_columns), (n_individuals, 1))
        self._sequence = np.hstack([past, orders])
        self._places = range(max(past.shape[1], 1), n_columns)

    def _at(self, place: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """The covariances of that place's regressions, and the index of their coefficients."""
        columns = self._sequence[:, : place + 1]
        everyone = np.arange(len(columns))[:, None]
        grams = self._covariances[everyone[:, :, None], columns[:, :, None], columns[:, None, :]]
        return grams, (everyone, columns[:, -1:], columns[:, :-1])

    def select(self, allowed: np.ndarray, required: np.ndarray, sparsity: float) -> np.ndarray:
        parents = np.zeros(self._shape, dtype=bool)
        for grams, index in map(self._at, self._places):
            pairs = index[1:]
            parents[index] = adaptive_lasso(
                grams, allowed[pairs], required[pairs], self._n_rows, sparsity
            )
        return parents

    def estimate(self, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coefficients, errors = np.zeros((2, *self._shape))
        for grams, index in map(self._at, self._places):
            coefficients[index], errors[index] = least_squares(grams, parents[index], self._n_rows)
        return coefficients, errors

    def merits(self, parents: np.ndarray) -> np.ndarray:
        """The size of each parent's t statistic; -inf for the rest, and against the order."""
        coefficients, errors = self.estimate(parents)
        unknown = np.full(self._shape, -np.inf)
        return np.divide(np.abs(coefficients), errors, out=unknown, where=errors > 0)


def _describe_environment(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The environment, loadings and noise variances behind the graphs' (m, p, n) residuals."""
    loadings = fit_loadings(residuals)
    noise_variances, environment = fit_noise(residuals / loadings[:, :, None])
    return environment.T, loadings, noise_variances
