"""The edges that are no straight lines, as tables of their effect at some values of the cause."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .model.bends import Spline, basis
from .model.columns import CURVED, LEVELS
from .model.graphs import Graphs
from .types import Curve

_FEWEST_LENDERS = 4  # fewer holders cannot show how much their curves differ


def edge_shapes(graphs: Graphs) -> np.ndarray:
    """(m, p, plain columns) positions in SHAPES."""
    columns = graphs.study.columns
    shapes = np.zeros((*graphs.orders.shape, columns.plain), dtype=np.int8)
    for group, own in columns.placed():
        shapes[:, :, group.source][graphs.edges[:, :, own[0]]] = group.shape
    categories = np.isin(np.arange(columns.plain), list(graphs.study.contrasts))
    shapes[:, categories[: columns.variables, None] | categories] = LEVELS
    return shapes * graphs.edges[:, :, : columns.plain]


def borrow_shapes(graphs: Graphs) -> list[Curve]:
    """Draw each bent edge towards those of its other holders, in place, and return the curves."""
    found = []
    for group, own in graphs.study.columns.placed(CURVED):
        spline, columns = Spline.of(graphs.study, group.source), np.append(group.source, own)
        assert spline is not None
        at_knots = spline.weights @ basis(spline.knots, spline.knots)
        for effect in np.flatnonzero(graphs.edges[:, :, own[0]].any(axis=0)):
            holders = np.flatnonzero(graphs.edges[:, effect, own[0]])
            slopes = graphs.coefficients[holders[:, None], effect, columns]
            errors = np.array([_covariance(graphs, i, effect, columns) for i in holders])
            if len(holders) >= _FEWEST_LENDERS and graphs.study.options.share_structure:
                slopes, errors = _drawn_together(slopes, errors)
                graphs.coefficients[holders[:, None], effect, columns] = slopes
            for i, slope, error in zip(holders, slopes, errors, strict=True):
                values, covariance = slope @ at_knots[i], at_knots[i].T @ error @ at_knots[i]
                found.append(Curve(i, effect, group.source, spline.knots, values, covariance))
    return found


def level_effects(graphs: Graphs) -> Iterator[Curve]:
    """The effect of each level, for every edge from a category."""
    for column, (scores, weights) in graphs.study.contrasts.items():
        columns = np.append(column, np.arange(*graphs.study.columns.companions[column]))
        for i, effect in np.argwhere(graphs.edges[:, :, column]):
            at_levels = weights[i] @ scores
            values = graphs.coefficients[i, effect, columns] @ at_levels
            covariance = at_levels.T @ _covariance(graphs, i, effect, columns) @ at_levels
            yield Curve(i, effect, column, np.arange(len(values)), values, covariance)


def _covariance(graphs: Graphs, i: int, effect: int, columns: np.ndarray) -> np.ndarray:
    """Of the slopes on these columns, in the regression on all the effect's parents."""
    study = graphs.study
    parents = np.flatnonzero(graphs.regressors[i, effect])
    inverse = np.linalg.inv(study.grams[i][np.ix_(parents, parents)] + 1e-6 * np.eye(len(parents)))
    places = parents.searchsorted(columns)
    # The environment counts as noise here, which errs on the wide side.
    residuals = graphs.residuals(np.s_[i : i + 1])[0, effect]
    variance = residuals @ residuals / study.used[i] / max(study.rows[i] - 1 - len(parents), 1)
    varying = study.varying[i, columns]
    return variance * inverse[np.ix_(places, places)] * varying * varying[:, None]


def _drawn_together(slopes: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Empirical Bayes, with a Gaussian for how the holders' (k, d) true slopes differ."""
    count, size = slopes.shape
    mean, scatter = slopes.mean(axis=0), np.cov(slopes.T)
    values, vectors = np.linalg.eigh(scatter - errors.mean(axis=0))
    # Few holders cannot rule out differences of about this size.
    between = (vectors * np.maximum(values, 0)) @ vectors.T + errors.mean(axis=0) * np.sqrt(
        2 / count
    )
    own = between @ np.linalg.pinv(between + errors, hermitian=True)
    borrowed = np.eye(size) - own
    of_the_mean = borrowed @ scatter @ borrowed.swapaxes(1, 2) / count
    return mean + np.einsum("kab,kb->ka", own, slopes - mean), own @ errors + of_the_mean
