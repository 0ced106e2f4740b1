"""The paper's ICSL-J and ICSL-ML: Shared ICA, a causal order, then the adaptive lasso."""

from __future__ import annotations

import numpy as np

from .ordering import best_orders, edge_masses, match_rows
from .shica.joint import shica_j

_START_ITERATIONS = 100


def j_orders(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ICSL-J's (m, p) orders and (m, p, p) unmixing for standardised (m, n, p) tables.

    Row j of an unmixing matrix gives variable j's residual, scaled so that its shared part
    has variance 1. Meant as a start for the search: it stops early and never warns.
    Raises `numpy.linalg.LinAlgError` if the tables are degenerate.
    """
    n_individuals, n_rows, n_variables = tables.shape
    if n_individuals < 2 or n_rows <= n_variables:
        raise np.linalg.LinAlgError("ShICA needs two individuals, and more rows than variables")
    with np.errstate(all="ignore"):
        unmixing, _ = shica_j(tables, _START_ITERATIONS)
    if not np.isfinite(unmixing).all():
        raise np.linalg.LinAlgError("ShICA found no finite unmixing")
    unmixing = match_rows(unmixing)
    return best_orders(edge_masses(unmixing)), unmixing
