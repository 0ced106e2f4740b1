"""Kernels for one variable's least-squares regression, in each of some blocks.

The regression is built a parent at a time, by extending a Cholesky factor. That also gives what
every other candidate would add, which is what a search asks next.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..compiled import inlined, inner, kernel
from ..model.blocks import Blocks
from ..references import by_reference

COLLINEAR = 1e-7  # a candidate with less variance left adds nothing to the parents
EXACT = 1e-12  # the least variance that a regression is believed to leave


class Regression(NamedTuple):
    """Space for the regressions in b blocks. Entry k belongs to the k-th parent."""

    chosen: np.ndarray  # (k,) the parents
    basis: np.ndarray  # (b, k, candidates) Cholesky rows
    inverse: np.ndarray  # (b, k, k) inverse of the parents' Cholesky factor
    variance: np.ndarray  # (b, candidates) given the parents
    covariance: np.ndarray  # (b, candidates) with the effect, given the parents
    coefficient: np.ndarray  # (b, k)
    inflation: np.ndarray  # (b, k) diagonal of the parents' inverse correlation matrix

    @classmethod
    def for_blocks(cls, count: int, candidates: int) -> Regression:
        square, flat = (
            np.empty((2, count, candidates, candidates)),
            np.empty((4, count, candidates)),
        )
        return cls(np.empty(candidates, dtype=np.int64), *square, *flat)


@inner
def add_parent(
    blocks: Blocks, members: np.ndarray, fit: Regression, effect: int, size: int, parent: int
) -> None:
    """Make `parent` regressor number `size`, in each of the `members` of the blocks."""
    basis, inverse, cross = fit.basis, fit.inverse, blocks.cross
    variance, covariance = fit.variance, fit.covariance
    candidates = cross.shape[2]
    fit.chosen[size] = parent
    for b in range(len(members)):
        block, scale = members[b], 1.0 / np.sqrt(max(variance[b, parent], EXACT))
        # The parent's correlation with each candidate, less what the earlier parents explain.
        row = blocks.grams[block, parent] if parent < candidates - 1 else cross[block, effect]
        for c in range(candidates - 1):
            basis[b, size, c] = row[c]
        basis[b, size, candidates - 1] = cross[block, effect, parent]
        for k in range(size):
            overlap = basis[b, k, parent]
            for c in range(candidates):
                basis[b, size, c] -= overlap * basis[b, k, c]
        explained = basis[b, size, effect] * scale
        for c in range(candidates):
            value = basis[b, size, c] * scale
            basis[b, size, c] = value
            variance[b, c] -= value * value
            covariance[b, c] -= value * explained

        inverse[b, size, size] = scale
        fit.coefficient[b, size] = scale * explained
        fit.inflation[b, size] = scale * scale
        for k in range(size):
            entry = 0.0
            for between in range(k, size):
                entry -= basis[b, between, parent] * inverse[b, between, k]
            entry *= scale
            inverse[b, size, k] = entry
            fit.coefficient[b, k] += entry * explained
            fit.inflation[b, k] += entry * entry


@inner
def regress(
    blocks: Blocks, members: np.ndarray, fit: Regression, effect: int, parents: np.ndarray
) -> int:
    """Regress `effect` on the candidates masked by `parents`, and return the number of columns."""
    variance, covariance, last = fit.variance, fit.covariance, len(parents) - 1
    variances, grams = blocks.variances, blocks.grams
    for b in range(len(members)):
        block = members[b]
        for c in range(last):
            variance[b, c] = variances[block, c]
            covariance[b, c] = grams[block, effect, c]
        variance[b, last] = blocks.cross[block, effect, last]
        covariance[b, last] = blocks.cross[block, effect, effect]
    size: Any = np.int64(0)  # a literal 0 would make numba compile `add_parent` twice
    for c in range(last + 1):
        if parents[c]:
            start, stop = blocks.companions[c, 0], blocks.companions[c, 1]
            for k in range(1 + stop - start):
                add_parent(blocks, members, fit, effect, size, start + k - 1 if k else c)
                size += 1
    return size


@inner
def further_contrasts(
    blocks: Blocks, members: np.ndarray, fit: Regression, effect: int, size: int
) -> float:
    """For a category: Σ rows × log of what is left of each further contrast, given those before.

    This extends the regression, whose coefficients are then no longer the effect's.
    """
    total, latest = 0.0, effect
    for contrast in range(blocks.companions[effect, 0], blocks.companions[effect, 1]):
        add_parent(blocks, members, fit, effect, size, latest)
        size, latest = size + 1, contrast
        for b in range(len(members)):
            if blocks.variances[members[b], contrast] > COLLINEAR:  # or the level never shows there
                total += blocks.rows[members[b]] * np.log(max(fit.variance[b, contrast], COLLINEAR))
    return total


@inlined
def gain_of_parent(fit: Regression, b: int, effect: int, k: int) -> float:
    """The variance that the k-th parent explains, over the variance that all leave."""
    return fit.coefficient[b, k] ** 2 / (fit.inflation[b, k] * max(fit.variance[b, effect], EXACT))


@inlined
def gain_of_candidate(variance: float, covariance: float, left: float) -> float:
    """The same for a candidate, were it added, where the parents have `left` this of the effect."""
    whole, squared = variance * max(left, EXACT), covariance**2
    return squared / max(whole - squared, EXACT * whole) if variance >= COLLINEAR else 0.0


@inner
def write_residual(
    blocks: Blocks, block: int, fit: Regression, b: int, effect: int, size: int, into: np.ndarray
) -> None:
    """What the first `size` parents leave in one block, which is number `b` of the regression."""
    length = blocks.lengths[block]
    rows = slice(blocks.starts[block], blocks.starts[block] + length)
    values = blocks.series[effect, rows]
    for t in range(length):
        into[t] = values[t]
    for k in range(size):
        parent, coefficient = fit.chosen[k], fit.coefficient[b, k]
        if parent < len(blocks.series):
            values = blocks.series[parent, rows]
        else:
            values = blocks.environment[block, effect]
        for t in range(len(values)):
            into[t] -= coefficient * values[t]


class Fitted(NamedTuple):
    """Several regressions, a line for each. The fields are as in `Graphs`."""

    coefficients: np.ndarray  # (lines, candidates)
    gains: np.ndarray  # (lines, candidates)
    unexplained: np.ndarray  # (lines,)
    further: np.ndarray  # (lines,)
    residuals: np.ndarray  # (lines, n); n is 0 if they are not wanted


def fit_families(
    blocks: Blocks,
    block: np.ndarray,
    effects: np.ndarray,
    parents: np.ndarray,
    residuals: np.ndarray | None = None,
    private: bool = False,
) -> Fitted:
    """Regress `effects` on their `parents`, each within its `block`.

    `parents` is (..., candidates), and the other arrays broadcast to its leading axes, as do the
    results. The (..., n) `residuals` are filled if given; `private` ones lose the environment too.
    """
    shape, candidates = parents.shape[:-1], parents.shape[-1]
    lines = np.empty((2, *shape), dtype=np.int64)
    lines[0], lines[1] = block, effects
    residuals = np.empty((*shape, 0)) if residuals is None else residuals
    fitted = Fitted(
        np.empty(parents.shape),
        np.empty(parents.shape),
        np.empty(shape),
        np.empty(shape),
        residuals,
    )
    count = fitted.unexplained.size
    flat = Fitted(*(each.reshape(count, *each.shape[len(shape) :]) for each in fitted))
    masks = np.ascontiguousarray(parents).reshape(count, candidates)
    fit = Regression.for_blocks(1, candidates)
    _fit_lines(blocks, fit, *lines.reshape(2, count), masks, private, flat)
    return fitted


@kernel
def _fit_lines(
    blocks: Blocks,
    fit: Regression,
    block: np.ndarray,
    effects: np.ndarray,
    parents: np.ndarray,
    private: bool,
    fitted: Fitted,
) -> None:
    only: Any = np.int64(0)
    blocks, fit = by_reference(blocks), by_reference(fit)
    for line in range(len(effects)):
        effect, mask = effects[line], parents[line]
        size = regress(blocks, block[line : line + 1], fit, effect, mask)
        write_coefficients(fit, effect, size, fitted.coefficients[line], fitted.gains[line])
        fitted.unexplained[line] = max(fit.variance[0, effect], EXACT)
        if fitted.residuals.shape[1]:
            taken = size - (mask[len(mask) - 1] and not private)
            write_residual(blocks, block[line], fit, only, effect, taken, fitted.residuals[line])
        further = further_contrasts(blocks, block[line : line + 1], fit, effect, size)
        fitted.further[line] = further / blocks.rows[block[line]]


@inner
def write_coefficients(
    fit: Regression, effect: int, size: int, coefficients: np.ndarray, gains: np.ndarray
) -> None:
    """Those of a regression in one block, with every candidate's gain."""
    variance, covariance, left = fit.variance[0], fit.covariance[0], fit.variance[0, effect]
    for c in range(len(gains)):
        coefficients[c] = 0.0
        gains[c] = np.copysign(gain_of_candidate(variance[c], covariance[c], left), covariance[c])
    gains[effect] = 0.0
    for k in range(size):
        slope = coefficients[fit.chosen[k]] = fit.coefficient[0, k]
        gains[fit.chosen[k]] = np.copysign(gain_of_parent(fit, 0, effect, k), slope)
