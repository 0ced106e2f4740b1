"""How far two residuals are from independent, though they are uncorrelated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import kernel


def waves(shares: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(..., 3, n) standardised functions of (..., n) ranks: their level, size and lopsidedness."""
    level = np.cos(np.pi * shares)
    square = level * level
    found = np.stack([level, square, (4 * square - 3) * level], axis=-2)
    present = present[..., None, :]
    rows = np.maximum(present.sum(axis=-1, keepdims=True), 1)
    found = (found - (found * present).sum(axis=-1, keepdims=True) / rows) * present
    return found / np.sqrt((found * found).sum(axis=-1, keepdims=True) / rows + 1e-12)


def products(first: np.ndarray, second: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(k, ..., 9, stretches) the sums of products between two residuals' (k, ..., 3, n) waves."""
    lines = [np.ascontiguousarray(each).reshape(-1, *each.shape[-2:]) for each in (first, second)]
    sums = np.zeros((len(lines[0]), 9, starts.shape[1]))
    if len(sums):
        _add_products(*lines, starts.repeat(len(sums) // len(starts), axis=0), sums)
    return sums.reshape(*first.shape[:-2], *sums.shape[1:])


@kernel
def _add_products(
    first: np.ndarray, second: np.ndarray, starts: np.ndarray, sums: np.ndarray
) -> None:
    stretches = starts.shape[1]
    for line in range(len(sums)):
        for k in range(stretches):
            end = starts[line, k + 1] if k + 1 < stretches else first.shape[2]
            for t in range(starts[line, k], end):
                for pair in range(9):
                    sums[line, pair, k] += first[line, pair // 3, t] * second[line, pair % 3, t]


class Dependence(NamedTuple):
    size: np.ndarray  # the sum of the squared correlations between the waves, less chance's part
    error: np.ndarray  # its standard error, were it zero

    @classmethod
    def of(cls, sums: np.ndarray, rows: np.ndarray) -> Dependence:
        """From (..., 9, stretches) `products` over so many rows.

        Only what repeats from one stretch to another counts. So neither memory nor an environment
        that the individuals share makes it larger by chance.
        """
        count = sums.shape[-1]
        repeated = (sums.sum(axis=-1) ** 2).sum(axis=-1) - (sums**2).sum(axis=(-2, -1))
        scatter = sums - sums.mean(axis=-1, keepdims=True)
        between = scatter.swapaxes(-2, -1) @ scatter * ~np.eye(count, dtype=bool)
        error = np.sqrt(2 * (between**2).sum(axis=(-2, -1)))
        # So few stretches can make it seem smaller than it is for independent rows.
        error = np.maximum(error, np.sqrt(2 * sums.shape[-2]) * rows)
        return cls(repeated / rows**2, error / rows**2)
