"""The arrays that the compiled kernels work on.

A variable's *candidates* are numbered: first the p variables of the same row, then the lagged
ones, and last that variable's own environment. Scores are -2 log likelihood plus penalties, so
lower is better. A penalty q is held as the factor exp(q / rows): comparing two parent sets then
takes a product of ratios and no logarithm.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .shape import DENSITIES, KNOTS


class Problem(NamedTuple):
    """One individual's search, with everybody else held fixed."""

    columns: np.ndarray  # (candidates - 1, n) unit-variance data, zero in unused rows
    environment: np.ndarray  # (p, n) likewise; zero where a variable has none
    gram: np.ndarray  # (candidates, candidates) correlations; the last row and column are scratch
    cross: np.ndarray  # (p, candidates) that last row, for each variable
    cost: np.ndarray  # (p, candidates) penalty factor of each edge; inf forbids it
    size_cost: np.ndarray  # (most parents + 1,) further factor for the k-th parent
    required: np.ndarray  # (p, candidates) bool
    precedes: np.ndarray  # (p, p) bool, [later, earlier]
    rows: float
    shapes: np.ndarray  # weights of the non-Gaussian term's densities; empty to leave it out


class Families(NamedTuple):
    """A parent set for every variable."""

    parents: np.ndarray  # (p, candidates) bool
    score: np.ndarray  # (p,)
    promising: np.ndarray  # (p, candidates) bool: worth trying, should the order allow it

    @classmethod
    def of(cls, parents: np.ndarray) -> Families:
        return cls(parents.copy(), np.zeros(len(parents)), np.zeros(parents.shape, dtype=bool))


class Regression(NamedTuple):
    """Scratch space for one regression, built up a parent at a time."""

    chosen: np.ndarray  # (k,) the parents
    basis: np.ndarray  # (k, candidates) Cholesky rows
    inverse: np.ndarray  # (k, k) inverse of the parents' Cholesky factor
    variance: np.ndarray  # (candidates,) given the parents
    covariance: np.ndarray  # (candidates,) with the effect, given the parents
    coefficient: np.ndarray  # (k,)
    inflation: np.ndarray  # (k,) diagonal of the parents' inverse correlation matrix
    residual: np.ndarray  # (n,)
    counts: np.ndarray  # these two are for the non-Gaussian term
    ratios: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> Regression:
        width = len(problem.gram)
        return cls(
            np.empty(width, dtype=np.int64),
            np.empty((width, width)),
            np.empty((width, width)),
            *map(
                np.empty, (width, width, width, width, problem.columns.shape[1], KNOTS, DENSITIES)
            ),
        )
