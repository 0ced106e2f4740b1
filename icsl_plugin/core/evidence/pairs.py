"""The rows behind some edges, and regressions on them in both directions at once.

Arrays are (k, 2, ..., n): k entries, the direction as claimed and its reverse, and n rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

_RIDGE = 1e-6  # so that padding and copies can be among the regressors


class Pairs(NamedTuple):
    """Unused rows are zero."""

    causes: np.ndarray  # (k, 2, n)
    others: np.ndarray  # (k, 1, q, n) the other parents of either end, padded with zeros
    present: np.ndarray  # (k, 1, n) 1 in the rows in use
    follows: np.ndarray  # (k, 1, n) 1 in those that come right after another

    @property
    def effects(self) -> np.ndarray:
        return self.causes[:, ::-1]

    def left(
        self, response: np.ndarray, *regressors: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """What is left of a response, given the other parents and (k, 2, r, n) regressors."""
        return residual(response, self.design(*regressors), weights) * self.present

    def design(self, *regressors: np.ndarray) -> np.ndarray:
        """A constant, the other parents and these regressors."""
        present = self.present[:, :, None]
        return side_by_side(present, self.others, *regressors) * present

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(k, 2, 1) over the rows in use."""
        rows = np.maximum(self.present.sum(axis=2, keepdims=True), 1)
        return (values * self.present).sum(axis=2, keepdims=True) / rows


def side_by_side(*regressors: np.ndarray) -> np.ndarray:
    """Join (k, 1 or 2, r, n) regressors."""
    directions = max(each.shape[1] for each in regressors)
    shapes = [(len(each), directions, *each.shape[2:]) for each in regressors]
    return np.concatenate(list(map(np.broadcast_to, regressors, shapes)), axis=2)


def slopes(
    responses: np.ndarray, design: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """(k, 2, s, r) least-squares slopes of (k, 2, s, n) responses on a (k, 2, r, n) design."""
    weighted = design if weights is None else design * weights[:, :, None]
    gram = weighted @ design.swapaxes(2, 3) + _RIDGE * np.eye(design.shape[2])
    return np.linalg.solve(gram, weighted @ responses.swapaxes(2, 3)).swapaxes(2, 3)


def residual(
    response: np.ndarray, design: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Of one (k, 2, n) response."""
    if design.shape[1] == 1 and weights is None:  # one solution serves both directions
        return response - (slopes(response[:, None], design) @ design)[:, 0]
    return response - (slopes(response[:, :, None], design, weights) @ design)[:, :, 0]


def shares_below(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Each value's rank among the rows in use, from 0 to 1. Ties share one."""
    return _as_share(_ranks(values, present, "average") - 0.5, present, 0.5)


def rank_ranges(values: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the rows in use that lie below each value, and that do not lie above it."""
    lowest, highest = (_ranks(values, present, method) for method in ("min", "max"))
    return _as_share(lowest - 1, present, 0.4), _as_share(highest, present, 0.6)


def _ranks(values: np.ndarray, present: np.ndarray, ties: str) -> np.ndarray:
    # Rounded, so that the last digits of a computation break no tie.
    return rankdata(np.where(present, values.round(9), np.inf), ties, axis=-1)


def _as_share(ranks: np.ndarray, present: np.ndarray, unused: float) -> np.ndarray:
    return np.where(present, ranks / np.maximum(present.sum(axis=-1, keepdims=True), 1), unused)


def normal_scores(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The values on the scale that makes them Gaussian, so that the scale they came in is lost."""
    return ndtri(shares_below(values, present))
