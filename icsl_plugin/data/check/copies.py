"""Find columns that are made of other columns, and individuals who were entered twice."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from ...core.autocorrelation import autocorrelations
from ...core.methods import DEFAULT_METHOD
from ...core.tuning import TUNING
from .. import limits
from ..names import listing, quoted
from ..population import FitSettings, Population
from ..stacks import stacks, standardised

COLLINEAR = 1e-10  # smallest eigenvalue of a correlation matrix that counts as positive
_COPY = 1e-7  # how far from 1 the correlation between a column and its copy may be
_MOST_TERMS = 16  # regressors tried among filtered series: room for a sum of 8 and as many misses
_TARGETS_AT_ONCE = 256  # bounds the memory of that search
_SETS_NAMED = 4


def correlations_of(stack: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """Of (tables, p, rows) series. A column that is not `judged` correlates with no other."""
    standard = standardised(stack * judged[:, :, None])
    correlations = standard @ standard.swapaxes(1, 2)
    np.einsum("ijj->ij", correlations)[:] = 1
    return correlations


def have_full_rank(correlations: np.ndarray) -> bool:
    try:
        np.linalg.cholesky(correlations - COLLINEAR * np.eye(correlations.shape[-1]))
    except np.linalg.LinAlgError:
        return False
    return True


def collinear_sets(
    correlation: np.ndarray, series: np.ndarray, rows: int, needs_full_rank: bool
) -> list[np.ndarray]:
    """One table's sets of columns whose last is made of the others.

    `series` holds the judged columns as (columns, rows), and `rows` is how many of those rows are
    free. Given enough columns, some combination vanishes by necessity, and that is no fault. So
    with about as few rows as columns only copies count. A filter leaves fewer independent rows
    than there seem to be, and then only copies and sums of a few columns do.
    """
    copies = np.triu(np.abs(correlation), 1) > 1 - COLLINEAR
    sets = [np.array([copies[:, j].argmax(), j]) for j in np.flatnonzero(copies.any(axis=0))]
    if rows <= len(series) + 2 and not needs_full_rank:
        return sets
    # Half, since the independent rows are only estimated.
    any_length = needs_full_rank or len(series) + 2 < _independent_rows(series) / 2
    find_sums = _any_sum if any_length else _short_sums
    left = np.flatnonzero(~copies.any(axis=0))
    while len(left) > 2 and (sums := find_sums(correlation[np.ix_(left, left)])):
        for columns in [left[positions] for positions in sums]:
            if np.isin(columns, left).all():
                sets.append(columns)
                left = left[left != columns[-1]]
    return sets


def _independent_rows(series: np.ndarray) -> float:
    """By Bartlett's formula. It is at most the rank that a filter leaves."""
    rows = series.shape[1]
    typical = autocorrelations(standardised(series), rows // 4).mean(axis=0)
    return rows / (1 + 2 * (typical**2).sum())


def _any_sum(correlation: np.ndarray) -> list[np.ndarray]:
    """The columns of one combination that vanishes, if there is any."""
    sizes, directions = np.linalg.eigh(correlation)
    return [_weighty(directions[:, 0])] if sizes[0] <= COLLINEAR else []


def _short_sums(correlation: np.ndarray) -> list[np.ndarray]:
    """The sets of a few columns of which some combination vanishes, the shortest first."""
    sums, size = [], len(correlation)
    for start in range(0, size, _TARGETS_AT_ONCE):
        targets = np.arange(start, min(start + _TARGETS_AT_ONCE, size))
        for columns in _explaining_columns(correlation, targets):
            found = _any_sum(correlation[np.ix_(columns, columns)])
            sums += [columns[positions] for positions in found]
    return sorted(sums, key=len)


def _explaining_columns(correlation: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Forward selection for all targets at once: each that is explained, with its regressors."""
    each, size = np.arange(len(targets)), len(correlation)
    members = targets[:, None] == np.arange(size)
    # For each target, given its regressors so far: every column's variance, its covariance with
    # the target, and its loadings on those regressors, made orthonormal.
    variances, covariances = np.ones(members.shape), correlation[targets]
    loadings = np.zeros((len(targets), _MOST_TERMS, size))
    for step in range(min(_MOST_TERMS, size - 1)):
        unexplained = variances[each, targets] > COLLINEAR
        offered = ~members & (variances > COLLINEAR) & unexplained[:, None]
        best = (covariances**2 / np.where(offered, variances, np.inf)).argmax(axis=1)
        taken = offered[each, best]
        members[each, best] |= taken
        new = correlation[best] - np.einsum("ik,ikj->ij", loadings[each, :, best], loadings)
        new /= np.sqrt(np.where(taken, variances[each, best], np.inf))[:, None]
        loadings[:, step] = new
        covariances -= new * new[each, targets, None]
        variances -= new**2
    return [np.flatnonzero(own) for own in members[variances[each, targets] <= COLLINEAR]]


def _weighty(combination: np.ndarray) -> np.ndarray:
    weights = np.abs(combination)
    return np.flatnonzero(weights > 1e-3 * weights.max())


def near_copies(correlations: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Rows of (table, column, column): the pairs of `kept` columns that are almost the same."""
    alike = np.triu(np.abs(correlations) > TUNING.near_copy, 1)
    return np.argwhere(alike & kept[:, :, None] & kept[:, None, :])


def describe_near_copies(found: dict[int, list[np.ndarray]], population: Population) -> str:
    return (
        f"Columns {_name_sets(found, population)} are nearly copies: they correlate above "
        f"{TUNING.near_copy}, in size. The data cannot tell them apart, so the search leaves "
        "undecided every edge between them and every edge that touches either. Leave one of them "
        "out."
    )


def describe_collinear(
    found: dict[int, list[np.ndarray]], population: Population, settings: FitSettings
) -> str:
    message = (
        f"Columns {_name_sets(found, population)} are collinear: one is a copy, a multiple or a "
        "sum of the rest."
    )
    worst = max(sorted(found), key=lambda i: len(found[i]))
    if settings.needs_paired_rows and max(map(len, found[worst])) > _MOST_TERMS + 1:
        message += (
            f' method="{settings.method}" needs full rank. If the series were filtered, '
            f'method="{DEFAULT_METHOD}" fits them as they are.'
        )
    if (spare := len(found[worst])) <= _SETS_NAMED:
        return f'{message} Leave one of each set out, or pass constant="skip".'
    return (
        f"{message} In individual {quoted(population.individuals[worst])}, {spare} of the "
        f"{len(population.variables)} columns are made of the others, as after a narrow filter or "
        "the removal of components. Use fewer variables or data from before that step, or pass "
        'constant="skip" to leave those columns out.'
    )


def _name_sets(found: dict[int, list[np.ndarray]], population: Population) -> str:
    """The sets and whose they are. Where there are many, a few stand for the rest."""
    owners: dict[str, list[int]] = {}
    for i, sets in sorted(found.items()):
        for columns in sets if len(sets) <= _SETS_NAMED else sets[:1]:
            alike = owners.setdefault(listing(population.variables[j] for j in columns), [])
            alike += [i] * (i not in alike[-1:])
    shown = "; ".join(own + population.whose(owners[own]) for own in list(owners)[:_SETS_NAMED])
    rest = f"; and {len(owners) - _SETS_NAMED} more sets" * (len(owners) > _SETS_NAMED)
    return shown + rest


def find_twins(
    tables: Sequence[np.ndarray], usable: Sequence[np.ndarray], varying: np.ndarray
) -> list[tuple[int, int]]:
    """Find a copy, even rounded or in other units, without comparing every pair."""
    members = np.flatnonzero(varying.sum(axis=1) > 1)
    if len(members) < 2:
        return []
    firsts, lasts = varying.argmax(axis=1), -1 - varying[:, ::-1].argmax(axis=1)
    ends = [tables[i].take((firsts[i], lasts[i]), axis=1) for i in members]
    prints = np.empty((len(members), 2 * limits.MIN_ROWS))
    for some, stack in stacks(ends, [usable[i] for i in members]):
        prints[some] = np.abs(standardised(stack)[:, :, : limits.MIN_ROWS]).reshape(len(some), -1)
    distances, nearest = KDTree(prints).query(prints, k=3, distance_upper_bound=2 * _COPY**0.5)
    near = np.argwhere(np.isfinite(distances) & (nearest != np.arange(len(members))[:, None]))

    def standard(i: int) -> np.ndarray:
        return standardised(tables[i][np.ix_(usable[i], varying[i])].T)

    return [
        (i, j)
        for i, j in sorted({tuple(members[sorted((a, nearest[a, b]))]) for a, b in near})
        if len(usable[i]) == len(usable[j])
        and (varying[i] == varying[j]).all()
        and np.abs(np.einsum("jt,jt->j", standard(i), standard(j))).min() > 1 - _COPY
    ]
