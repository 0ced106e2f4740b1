"""Kernels that score one variable's parents, and choose them by grow-shrink."""

from __future__ import annotations

from typing import Any

import numpy as np

from .compiled import inlined, kernel
from .problem import Families, Problem, Regression
from .shape import log_average, log_likelihood_ratios

_TIE = 1e-10  # ratios closer than this are equal, so that rounding decides nothing
_COLLINEAR = 1e-7  # a candidate with less variance left adds nothing to the parents


@inlined
def _add(gram: np.ndarray, fit: Regression, effect: int, size: int, parent: int) -> None:
    """Make `parent` regressor number `size`: one more row of the Cholesky factor."""
    basis, width = fit.basis, len(gram)
    scale = 1.0 / np.sqrt(max(fit.variance[parent], 1e-12))
    for c in range(width):
        basis[size, c] = gram[parent, c]
    for k in range(size):
        overlap = basis[k, parent]
        for c in range(width):
            basis[size, c] -= overlap * basis[k, c]
    explained = basis[size, effect] * scale
    for c in range(width):
        value = basis[size, c] * scale
        basis[size, c] = value
        fit.variance[c] -= value * value
        fit.covariance[c] -= value * explained

    fit.chosen[size] = parent
    fit.inverse[size, size] = scale
    fit.coefficient[size] = scale * explained
    fit.inflation[size] = scale * scale
    for k in range(size):
        entry = 0.0
        for between in range(k, size):
            entry -= basis[between, parent] * fit.inverse[between, k]
        entry *= scale
        fit.inverse[size, k] = entry
        fit.coefficient[k] += entry * explained
        fit.inflation[k] += entry * entry


@inlined
def regress(problem: Problem, fit: Regression, effect: int, parents: np.ndarray) -> int:
    """Fill `fit` with the regression of `effect` on the masked candidates; return their number."""
    gram = problem.gram
    last = len(gram) - 1
    for c in range(last + 1):
        gram[last, c] = gram[c, last] = problem.cross[effect, c]
    for c in range(last + 1):
        fit.variance[c] = gram[c, c]
        fit.covariance[c] = gram[effect, c]
    size: Any = np.int64(0)  # a literal 0 would make numba compile `_add` twice
    for c in range(last + 1):
        if parents[c]:
            _add(gram, fit, effect, size, c)
            size += 1
    return size


@inlined
def score(problem: Problem, fit: Regression, effect: int, size: int) -> float:
    """The penalised score of the regression that `fit` holds."""
    unexplained = max(fit.variance[effect], 1e-12)
    penalised = unexplained
    for k in range(size):
        penalised *= problem.cost[effect, fit.chosen[k]] * problem.size_cost[k]
    total = problem.rows * np.log(penalised)
    if len(problem.shapes):
        residual = fit.residual
        for t in range(len(residual)):
            residual[t] = problem.columns[effect, t]
        for k in range(size):
            parent, coefficient = fit.chosen[k], fit.coefficient[k]
            is_column = parent < len(problem.columns)
            values = problem.columns[parent] if is_column else problem.environment[effect]
            for t in range(len(residual)):
                residual[t] -= coefficient * values[t]
        log_likelihood_ratios(residual, np.sqrt(unexplained), problem.rows, fit.counts, fit.ratios)
        total -= 2 * log_average(fit.ratios, problem.shapes)
    return total


@kernel
def choose_parents(
    problem: Problem, fit: Regression, families: Families, effect: int, place: np.ndarray
) -> None:
    """Improve the parents of `effect` among the variables of lower `place`, and score them."""
    parents, cost = families.parents[effect], problem.cost[effect]
    variables, width = len(place), len(parents)
    for c in range(width):
        usable = cost[c] < np.inf and (c >= variables or place[c] < place[effect])
        parents[c] = usable and (parents[c] or problem.required[effect, c])
    size = regress(problem, fit, effect, parents)

    # Every step lowers the score; the bound guards against rounding in near-singular data.
    for _ in range(4 * width):
        unexplained = max(fit.variance[effect], 1e-12)
        weakest, best = -1, 1.0
        for k in range(size):
            c = fit.chosen[k]
            loss = 1 + fit.coefficient[k] ** 2 / (fit.inflation[k] * unexplained)
            ratio = loss / (cost[c] * problem.size_cost[size - 1])
            if ratio < best - _TIE and not problem.required[effect, c]:
                weakest, best = c, ratio
        if weakest >= 0:
            parents[weakest] = False
            size = regress(problem, fit, effect, parents)
            continue

        strongest, best = -1, 1 / problem.size_cost[size]
        for c in range(width):
            families.promising[effect, c] = False
            if c == effect or fit.variance[c] < _COLLINEAR or cost[c] == np.inf:
                continue
            left = max(1 - fit.covariance[c] ** 2 / (fit.variance[c] * unexplained), 1e-12)
            # Half the penalty: such a candidate may still win by replacing a parent.
            families.promising[effect, c] = left * left * cost[c] < 1
            if left * cost[c] < best - _TIE and (c >= variables or place[c] < place[effect]):
                strongest, best = c, left * cost[c]
        if strongest < 0:
            break
        parents[strongest] = True
        _add(problem.gram, fit, effect, size, strongest)
        size += 1
    families.score[effect] = score(problem, fit, effect, size)


@kernel
def score_family(problem: Problem, fit: Regression, effect: int, parents: np.ndarray) -> float:
    """The score of exactly these parents."""
    return score(problem, fit, effect, regress(problem, fit, effect, parents))


@kernel
def fit_graph(
    problem: Problem,
    fit: Regression,
    parents: np.ndarray,
    coefficients: np.ndarray,
    gains: np.ndarray,
    unexplained: np.ndarray,
) -> None:
    """Write every variable's least-squares coefficients and residual variance.

    `gains` gets what each candidate is worth in likelihood, given the other parents.
    """
    for effect in range(len(parents)):
        size = regress(problem, fit, effect, parents[effect])
        left = unexplained[effect] = max(fit.variance[effect], 1e-12)
        for c in range(parents.shape[1]):
            coefficients[effect, c] = gains[effect, c] = 0.0
            if c != effect and fit.variance[c] > _COLLINEAR:
                share = fit.covariance[c] ** 2 / (fit.variance[c] * left)
                gains[effect, c] = share / max(1 - share, 1e-12)
        for k in range(size):
            coefficients[effect, fit.chosen[k]] = fit.coefficient[k]
            gains[effect, fit.chosen[k]] = fit.coefficient[k] ** 2 / (fit.inflation[k] * left)
