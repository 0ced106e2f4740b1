"""Strengths and standard errors, given the graphs. The errors allow for the environment's own."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..dags import reachability
from ..model.design import BATCH
from ..model.environment import em_steps
from ..model.graphs import Graphs
from .cyclic import make_stable, stable_divisor

_LOOP_ROUNDS = 4  # the two ends of a loop are solved in turn


def solve_strengths(graphs: Graphs, variances: np.ndarray | None = None) -> None:
    """Solve for everyone's strengths at once, which sweeps would approach only slowly.

    Their (m, p, width) `variances` are written too, if given.
    """
    study, environment, looped = graphs.study, graphs.environment, _looped(graphs)
    if environment is None:
        return
    effects: np.ndarray = np.arange(study.variables)
    for _ in range(_LOOP_ROUNDS if looped.any() else 1):
        em_steps(environment, 10, 0.0, study.runtime)
        for stimulus in range(len(environment.weighted)):
            members = np.flatnonzero(environment.stimulus == stimulus)
            lots = _lots(graphs, members, effects)
            solve = partial(_solve_together, graphs, members, looped, variances is not None)
            for lot, found in zip(lots, study.runtime.map(solve, lots), strict=True):
                graphs.strengths[members, lot[:, None]] = found[0]
                if variances is not None:
                    variances[members, lot[:, None]] = found[1]
        for i in np.flatnonzero(looped.any(axis=1)):
            make_stable(graphs.coefficients[i, :, : study.variables])
        environment.residuals[:] = graphs.residuals(np.s_[:])
        environment.unseen[:] = graphs.unseen()
        effects = np.flatnonzero(looped.any(axis=0))
    em_steps(environment, 10, 0.0, study.runtime)


def _looped(graphs: Graphs) -> np.ndarray:
    """(m, p) the variables that lie in a loop."""
    if not graphs.cyclic:
        return np.zeros(graphs.orders.shape, dtype=bool)
    return np.einsum("ijj->ij", reachability(graphs.same_row))


def standard_errors(graphs: Graphs) -> np.ndarray:
    """Estimate the strengths of the present graphs together, and return their standard errors."""
    study, environment, looped = graphs.study, graphs.environment, _looped(graphs)
    used = study.used[:, None, None]
    # A parent's gain is its squared t statistic over the number of rows.
    variances = graphs.strengths**2 / np.maximum(np.abs(graphs.gains[:, :, :-1]) * used, 1e-300)
    solve_strengths(graphs, variances)
    for i in np.flatnonzero(looped.any(axis=1)):
        within = graphs.edges[i] & looped[i, :, None]
        # Each of the two holds fixed what the other allows for: the loop's other end, or the
        # environment.
        own = _variances_in_loops(graphs, i, within) / used[i, 0]
        variances[i][within] = own + variances[i][within] * (environment is not None)
    spare = np.maximum(
        study.rows[:, None] - 1 - graphs.regressors.sum(axis=2) - graphs.parents[:, :, -1], 1
    )
    return np.sqrt(np.maximum(variances, 0) * used / spare[:, :, None])


def _lots(graphs: Graphs, members: np.ndarray, effects: np.ndarray) -> list[np.ndarray]:
    """The effects that have parents, in sets with about equally many."""
    sizes = graphs.regressors.sum(axis=2)[members[:, None], effects].max(axis=0)
    order = sizes.argsort(kind="stable")[(sizes == 0).sum() :]
    lots = (sizes[order] + 1).cumsum() * len(members) * graphs.study.lengths[0] // BATCH
    return [effects[order[lots == lot]] for lot in sorted(set(lots.tolist()))]


def _solve_together(
    graphs: Graphs, members: np.ndarray, looped: np.ndarray, errors: bool, effects: np.ndarray
) -> np.ndarray:
    """One environment's (effects, members, width) strengths and, with `errors`, variances."""
    study, size, environment = graphs.study, graphs.study.variables, graphs.environment
    assert environment is not None
    at = members, effects[:, None]
    mask = graphs.edges[at][:, :, study.columns.heads[:-1]]
    loadings, noise = environment.loadings[at], environment.noise[at]
    sizes = mask.sum(axis=2, keepdims=True)
    # Each effect, then its parents, padded to one number with columns that are not `filled`.
    filled = np.arange(sizes.max()) < sizes
    picked = np.zeros((*sizes.shape[:2], sizes.max() + 1), dtype=int) + effects[:, None, None]
    picked[..., 1:][filled] = np.nonzero(mask)[2]
    series = study.paired_series[members[:, None], picked]
    # Not the columns' own products, which would leave out what is not known of hidden causes.
    products = study.grams[members[:, None, None], picked[..., None], picked[..., None, :]]
    products *= study.used[members, None, None]
    caused = np.zeros(mask.shape)
    for family in map(tuple, np.argwhere(looped[at])):
        # As in `cyclic`: regress on the parents less what the effect causes of them.
        effect, own = effects[family[0]], graphs.strengths[members[family[1]]]
        totals = np.linalg.solve(np.eye(size) - own[:, :size], np.arange(size) == effect)
        caused[family][:size] = totals / totals[effect] * mask[family][:size]
        freeing = np.eye(picked.shape[2])
        freeing[:, 0] -= caused[family][picked[family]]
        series[family] = freeing @ series[family]
        products[family] = freeing @ products[family] @ freeing.T
        shrunk = 1 - caused[family] @ own[effect]
        loadings[family], noise[family] = loadings[family] / shrunk, noise[family] / shrunk**2
    precision = environment.precision[environment.stimulus[members[0]], effects]
    found = np.zeros((2, *mask.shape))
    found[:, mask] = joint_strengths(series, products, filled, loadings, noise, precision, errors)
    scales = stable_divisor((caused * found[0]).sum(axis=2, keepdims=True))
    return found / [scales, scales**2]


def _variances_in_loops(graphs: Graphs, i: int, within: np.ndarray) -> np.ndarray:
    """One row's inverse information on the masked strengths, which the Jacobian ties together."""
    study, size = graphs.study, graphs.study.variables
    (cross,) = graphs.blocks(np.s_[i : i + 1])[0].cross
    effects, causes = np.nonzero(within)
    spread = np.zeros((study.width, size))
    spread[:size] = np.linalg.inv(np.eye(size) - graphs.coefficients[i, :, :size])
    shared, back = cross[effects, causes], spread[causes, effects]
    gram = study.grams[i][np.ix_(causes, causes)] - np.outer(shared, shared)
    own = gram / graphs.unexplained[i, effects] - 2 * np.outer(back, back)
    around = spread[np.ix_(causes, effects)]
    information = own * (effects == effects[:, None]) + around * around.T
    return np.abs(np.linalg.inv(information + 1e-9 * np.eye(len(effects))).diagonal())


def joint_strengths(
    series: np.ndarray,
    products: np.ndarray,
    filled: np.ndarray,
    loadings: np.ndarray,
    noise: np.ndarray,
    precision: np.ndarray,
    errors: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The `filled` parents' strengths by generalised least squares, and their variances.

    `series` (effects, m, 1 + k, n) holds each effect and then its parents, and `products` their
    inner products. A regression of one individual would hold the environment fixed at its
    posterior mean. Solving for all at once also counts the error in that mean, which dominates
    when the private noise is small.
    """
    pairs, length = filled[..., None] & filled[..., None, :], series.shape[3]
    own = np.where(pairs, products[..., 1:, 1:], np.eye(filled.shape[2]))
    roots = np.linalg.inv(np.linalg.cholesky(own))
    inverses, parents = roots.swapaxes(2, 3) @ roots, series[..., 1:, :]
    separate = inverses @ (products[..., 1:, :1] * filled[..., None])
    leftovers = series[..., 0, :] - (separate.swapaxes(2, 3) @ parents)[..., 0, :]
    pooled = (loadings / noise)[:, None] @ leftovers

    # From here on, each effect has a line for each strength into it.
    counts = filled.sum(axis=(1, 2))
    lines = np.arange(counts.max()) < counts[:, None]
    duals, projections = np.zeros((2, *lines.shape, length))
    duals[lines] = (loadings[..., None, None] * inverses @ parents)[filled]
    projections[lines] = ((loadings / np.sqrt(noise))[..., None, None] * roots @ parents)[filled]
    asked = np.concatenate([pooled, duals], axis=1) if errors else pooled
    responses = _over_precision(asked, precision[:, None], projections)
    slopes = separate[..., 0][filled] - np.einsum("ekt,et->ek", duals, responses[:, 0])[lines]
    variances = (noise[..., None] * inverses.diagonal(0, 2, 3))[filled]
    if errors:
        variances += np.einsum("ekt,ekt->ek", duals, responses[:, 1:])[lines]
    return slopes, variances


def _over_precision(lines: np.ndarray, precision: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Divide by diag(precision) - taken' taken: what the parents leave of the environment's."""
    count, length = taken.shape[1:]
    if count >= length:
        whole = precision * np.eye(length) - taken.swapaxes(1, 2) @ taken
        return np.linalg.solve(whole, lines.swapaxes(1, 2)).swapaxes(1, 2)
    scaled = taken / precision  # Woodbury's identity gives the smaller system
    inner = np.eye(count) - scaled @ taken.swapaxes(1, 2)
    through = np.linalg.solve(inner, scaled @ lines.swapaxes(1, 2))
    return lines / precision + through.swapaxes(1, 2) @ scaled
