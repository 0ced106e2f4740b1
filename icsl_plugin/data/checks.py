"""Find, before fitting, the values that would make the graphs meaningless."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..errors import DataError
from . import limits
from .names import listing, quoted
from .population import Population
from .rows import Request
from .stamps import is_default_index

_ROUNDING = 1e-13  # a range below this share of the values is rounding error
_COLLINEAR = 1e-10  # smallest eigenvalue of a correlation matrix that counts as positive
_COPY = 1e-7  # how far from 1 the correlation between a column and its copy may be


def blank_incomplete_rows(
    table: np.ndarray, index: pd.Index, label: Hashable, variables: Sequence[str], missing: str
) -> int:
    """Refuse infinite values; refuse missing ones or blank their rows. Returns how many rows."""
    if np.isfinite(table).all():
        return 0

    def first_of(marked: np.ndarray) -> str:
        row, column = np.argwhere(marked)[0]
        place = f"row {row} (from 0)"
        if not is_default_index(index):
            place = f"the row with {index.name or 'index'} {quoted(index[row])}"
        return f"column {quoted(variables[column])}, {place}"

    if (infinite := np.isinf(table)).any():
        raise DataError(
            f"Individual {quoted(label)} has an infinite value in {first_of(infinite)}. "
            'Correct it, or make it a missing value and pass missing="drop".'
        )
    absent = np.isnan(table)
    if (empty := np.flatnonzero(absent.all(axis=0))).size:
        raise DataError(
            f"Individual {quoted(label)} has only missing values in column "
            f"{listing(variables[j] for j in empty)}. Leave out the column or the individual."
        )
    if missing == "raise":
        raise DataError(
            f"Individual {quoted(label)} has a missing value in {first_of(absent)}, "
            f'and {absent.sum()} in all. Pass missing="drop" to leave such rows out.'
        )
    incomplete = absent.any(axis=1)
    table[incomplete] = np.nan
    return int(incomplete.sum())


def check_population(population: Population, request: Request) -> None:
    """Check what depends on the rows that the method will really use."""
    labels, variables = population.individuals, population.variables
    usable = _usable_rows(population, request)
    fingerprints = []
    for label, table, rows in zip(labels, population.tables, usable, strict=True):
        for lag in range(request.lags + 1):
            _check_spreads(table[rows - lag], label, variables, len(rows) < len(table))
        standard = _standardised(table[rows])
        _refuse_collinear(standard, label, variables, request.method)
        fingerprints.append(np.abs(standard[: limits.MIN_ROWS, [0, -1]]).ravel())
    _refuse_twins(population, usable, np.array(fingerprints))


def _refuse_twins(
    population: Population, usable: list[np.ndarray], fingerprints: np.ndarray
) -> None:
    """Find a copy, even rounded or in other units, without comparing every pair."""
    distances, neighbours = KDTree(fingerprints).query(
        fingerprints, k=3, distance_upper_bound=2 * np.sqrt(_COPY)
    )
    for one, rank in np.argwhere(np.isfinite(distances)):
        pair = sorted({one, neighbours[one, rank]})
        if len(pair) == 1 or len(usable[pair[0]]) != len(usable[pair[1]]):
            continue
        first, second = (_standardised(population.tables[i][usable[i]]) for i in pair)
        if np.abs(np.einsum("ij,ij->j", first, second)).min() > 1 - _COPY:
            names = " and ".join(quoted(population.individuals[i]) for i in pair)
            raise DataError(
                f"Individuals {names} have identical data, so one was entered twice. "
                "Remove the duplicate."
            )


def _usable_rows(population: Population, request: Request) -> list[np.ndarray]:
    """Per individual, the rows that are complete and have complete lags."""
    tables, labels, lags = population.tables, population.individuals, request.lags
    paper = request.method != "search"
    if (paper or request.aligned) and not population.equal_lengths:
        other = next(i for i, table in enumerate(tables) if len(table) != len(tables[0]))
        setting = f'method="{request.method}"' if paper else "aligned=True"
        remedy = 'method="search"' if paper else 'aligned="auto"'
        raise DataError(
            f"{setting} needs the same number of rows in everyone, but individual "
            f"{quoted(labels[0])} has {len(tables[0])} and {quoted(labels[other])} has "
            f"{len(tables[other])}. Give a time column that they share, cut them to one length, "
            f"or pass {remedy}."
        )
    complete = [~np.isnan(table[:, 0]) for table in tables]
    usable = [_with_complete_lags(own, lags) for own in complete]
    for label, rows in zip(labels, usable, strict=True):
        if len(rows) < limits.MIN_ROWS:
            counting = f" that are complete and have {lags} before them" if lags else ""
            raise DataError(
                f"Individual {quoted(label)} has too few usable rows: {len(rows)}{counting}, "
                f"where at least {limits.MIN_ROWS} are needed. Leave it out, or give it more rows."
            )
    if not paper:
        return usable
    shared = _with_complete_lags(np.logical_and.reduce(complete), lags)
    needed = max(len(population.variables) * (lags + 1) + 2, limits.MIN_ROWS)
    if len(shared) < needed:
        raise DataError(
            f'Too few rows for method="{request.method}": it needs {needed} that every individual '
            f"has, more than the variables and their lags, and there are {len(shared)}. "
            'Pass method="search", which needs fewer, and needs no row to be complete in all.'
        )
    return [shared] * len(tables)


def _with_complete_lags(complete: np.ndarray, lags: int) -> np.ndarray:
    rows = np.flatnonzero(complete)
    return rows[lags:][rows[lags:] - rows[:-lags] == lags] if lags else rows


def _check_spreads(
    values: np.ndarray, label: Hashable, variables: Sequence[str], partial: bool
) -> None:
    low, high = values.min(axis=0), values.max(axis=0)
    size = np.maximum(-low, high)

    def refuse(faulty: np.ndarray, fault: str) -> None:
        if faulty.any():
            name = variables[int(faulty.argmax())]
            raise DataError(f"Column {quoted(name)} of individual {quoted(label)} {fault}")

    refuse(
        size > limits.LARGEST_VALUE,
        f"has values too large to compute with: the limit is {limits.LARGEST_VALUE:g}. "
        "Rescale the column, which changes no edge.",
    )
    refuse(
        high - low <= _ROUNDING * size,
        f"is constant{' in the rows that can be used' if partial else ''}, so it can be neither "
        "cause nor effect. Leave out the column or the individual.",
    )
    refuse(
        high - low < limits.SMALLEST_SPREAD,
        f"has values too small to compute with: its range is below {limits.SMALLEST_SPREAD:g}. "
        "Rescale the column, which changes no edge.",
    )


def _standardised(values: np.ndarray) -> np.ndarray:
    """Centred columns of length one."""
    centred = values - values[0]  # exact for values near a large offset
    centred -= centred.mean(axis=0)
    return centred / np.sqrt(np.einsum("ij,ij->j", centred, centred))


def _refuse_collinear(
    standard: np.ndarray, label: Hashable, variables: Sequence[str], method: str
) -> None:
    rows, width = standard.shape
    correlation = standard.T @ standard
    # With about as few rows as variables, some combination of columns vanishes by necessity.
    combinations_tell = rows > width + 2 or method != "search"
    if combinations_tell and _is_positive_definite(correlation - _COLLINEAR * np.eye(width)):
        return
    if (pairs := np.argwhere(np.triu(np.abs(correlation), 1) > 1 - _COLLINEAR)).size:
        involved = pairs[0]
    elif combinations_tell:
        weights = np.abs(np.linalg.eigh(correlation)[1][:, 0])
        involved = np.flatnonzero(weights > 1e-3 * weights.max())
    else:
        return
    raise DataError(
        f"Columns {listing(variables[j] for j in involved)} of individual {quoted(label)} are "
        "collinear: one is a copy, a multiple or a sum of the rest. Leave one of them out."
    )


def _is_positive_definite(matrix: np.ndarray) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
