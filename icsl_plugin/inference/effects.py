"""Total effects and lingam's test of independent errors.

On other data than the fit's, the strengths are first estimated again.
"""

from __future__ import annotations

import warnings
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from ..core.dags import reachability
from ..data.limits import MIN_ROWS
from ..data.names import listing
from ..data.population import Population
from ..errors import ICSLError, ICSLWarning
from ..results.fit import Fit
from .lookup import matched, variable_position
from .regression import regress
from .residuals import standardised_residuals

_ROWS_AVERAGED = 500  # each costs a sum over paths


def total_effects(adjacency: np.ndarray) -> np.ndarray:
    """inv(I - B) - I for stacked B, exactly zero where no path leads; NaN if B is unstable."""
    matrices = adjacency.reshape(-1, *adjacency.shape[-2:])
    return np.reshape([_summed_powers(matrix) for matrix in matrices], adjacency.shape)


def total_effect(fit: Fit, data: Population | None, cause: Any, effect: Any) -> list[float]:
    """How far the effect moves when the cause is set one unit higher, and held there."""
    cause, effect = variable_position(fit.names, cause), variable_position(fit.names, effect)
    if cause == effect:
        raise ICSLError(f"from_index and to_index are both {fit.names[cause]!r}. Name two.")
    adjacency = fit.estimate.adjacency
    if data is not None and (other := _on(fit, data)) is not fit:
        found = regress(other, np.zeros((1 + fit.options.lags, *adjacency.shape[1:]), bool))
        adjacency = np.nan_to_num(found.strengths * found.units)[:, 0]
    effects, signless = [], np.zeros(adjacency.shape[1:], bool)
    for i, (label, matrix) in enumerate(
        zip(fit.population.individuals, adjacency.copy(), strict=True)
    ):
        matrix[cause] = 0  # a held variable feels no loop
        reach = reachability(matrix) | np.eye(len(matrix), dtype=bool)
        on_the_way = reach[:, cause] & reach[effect]
        matrix *= np.outer(on_the_way, on_the_way)
        signless |= fit.looks.signless[i, 0] & (matrix != 0)
        effects.append(float(total_effects(_local_slopes(fit, i, matrix))[:, effect, cause].mean()))
        if np.isnan(effects[-1]):
            raise ICSLError(
                f"In individual {label!r}, a loop between {fit.names[cause]!r} and "
                f"{fit.names[effect]!r} is unstable: each round is at least as large as the last, "
                "so there is no total effect. Fit with feedback=False, or forbid one of its edges."
            )
    if arrows := [f"{fit.names[c]} → {fit.names[e]}" for e, c in np.argwhere(signless)]:
        warnings.warn(
            f"No one number describes the effect of {fit.names[cause]!r} on {fit.names[effect]!r}, "
            f"as it passes {listing(arrows, 3, str)}, which has no one sign. This is an average "
            "slope. To compare values or levels of the cause, use simulate(do=...).",
            ICSLWarning,
            stacklevel=3,
        )
    return effects


def _local_slopes(fit: Fit, position: int, matrix: np.ndarray) -> np.ndarray:
    """(rows, p, p) the matrix in some rows, where each curve has the slope that it has there."""
    bent = {
        edge: curve
        for edge, curve in fit.curves.of(position).items()
        if not edge.lag and not curve.of_levels and matrix[edge.effect, edge.cause]
    }
    if not bent:
        return matrix[None]
    rows = fit.curves.complete_rows(position)
    rows = rows[:: -(-len(rows) // _ROWS_AVERAGED)]
    local = np.repeat(matrix[None], len(rows), axis=0)
    for edge, curve in bent.items():
        bend = curve.slopes(rows[:, edge.cause]) - fit.curves.strengths[position][edge]
        local[:, edge.effect, edge.cause] += bend
    return local


def _summed_powers(matrix: np.ndarray) -> np.ndarray:
    # (I + B)(I + B²)(I + B⁴)... sums an acyclic graph's powers without an inverse's round-off.
    total = power = matrix
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(len(matrix).bit_length()):
            if not (power := power @ power).any():
                return total
            total = total + power + total @ power
    if np.abs(np.linalg.eigvals(matrix)).max() >= 1 - 1e-9:
        return np.full(matrix.shape, np.nan)
    return np.linalg.solve(np.eye(len(matrix)) - matrix, matrix) * reachability(matrix)


def error_independence_p_values(fit: Fit, data: Population | None) -> np.ndarray:
    from lingam.hsic import hsic_test_gamma

    p_values = np.zeros(fit.estimate.adjacency.shape)
    fit = fit if data is None else _on(fit, data)
    for i, table in enumerate(standardised_residuals(fit)):
        seen = ~np.isnan(fit.seen_residuals(i))
        for a, b in combinations(range(len(fit.names)), 2):
            errors = table[seen[:, a] & seen[:, b]]
            constant = len(errors) < MIN_ROWS or not np.ptp(errors[:, [a, b]], axis=0).all()
            _, p_values[i, a, b] = (
                (0, np.nan) if constant else hsic_test_gamma(errors[:, [a]], errors[:, [b]])
            )
    return p_values + p_values.swapaxes(1, 2)


def _on(fit: Fit, data: Population) -> Fit:
    """The fitted graphs with `data` in place of their own; `fit` itself if those are the same."""
    data = matched(fit.population, data)
    pairs = zip(data.tables, fit.population.tables, strict=True)
    if all(np.array_equal(new, old, equal_nan=True) for new, old in pairs):
        return fit
    # What was found about the fitted rows says nothing of these.
    estimate = replace(
        fit.estimate, aligned=False, effective_rows=None, artefacts=None, artefact_sizes=None
    )
    return Fit(data, fit.options, replace(estimate, fills=None))
