"""Each individual's regressors: standardised, with their lags, and with the gaps marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

_RIDGE = 1e-10  # keeps a correlation matrix positive definite with fewer rows than columns
BATCH = 1 << 17  # values handled in one call: enough to spare Python, few enough for the cache


@dataclass(frozen=True, eq=False)
class Design:
    """One individual's data. Unused rows are zero, so that sums may run over all rows."""

    columns: np.ndarray  # ((lags + 1) * p, n): this row's variables, then lag 1's, and so on
    present: np.ndarray  # (n,) bool
    spreads: np.ndarray  # ((lags + 1) * p,) the standard deviations that were divided out
    means: np.ndarray  # likewise
    filled: np.ndarray | None = None  # bool, like `columns`: filled in, and not seen

    @cached_property
    def rows(self) -> int:
        return int(self.present.sum())

    @cached_property
    def seen(self) -> np.ndarray:
        """Bool, like `columns`: the measured values of the rows in use."""
        filled = np.zeros(self.columns.shape, dtype=bool) if self.filled is None else self.filled
        return self.present & ~filled

    @cached_property
    def gram(self) -> np.ndarray:
        return self.columns @ self.columns.T / self.rows + _RIDGE * np.eye(len(self.columns))

    def permuted(self, columns: np.ndarray) -> Design:
        """Reorder the variables, in the same way at every lag."""
        lags = np.arange(0, len(self.columns), len(columns))
        moved = (lags[:, None] + columns).ravel()
        filled = None if self.filled is None else self.filled[moved]
        design = Design(
            self.columns[moved], self.present, self.spreads[moved], self.means[moved], filled
        )
        vars(design)["gram"] = self.gram[moved[:, None], moved]
        return design

    def restricted(self, rows: np.ndarray) -> Design:
        """Keep only these rows, standardised afresh."""
        kept = _standardise(self.columns[:, rows], self.present[rows])
        means = self.means + kept.means * self.spreads
        filled = None if self.filled is None else self.filled[:, rows]
        return Design(kept.columns, kept.present, kept.spreads * self.spreads, means, filled)


def lagged_columns(table: np.ndarray, lags: int, breaks: np.ndarray | None = None) -> np.ndarray:
    """(rows, (lags + 1) * p): each row beside the rows before it, the nearest first.

    A lag is NaN where it would reach before the first row or across a break.
    """
    if not lags:
        return np.array(table, dtype=float)
    rows, variables = table.shape
    stretch = np.zeros(rows, dtype=int) if breaks is None else np.cumsum(breaks)
    columns = np.full((rows, lags + 1, variables), np.nan)
    columns[:, 0] = table
    for lag in range(1, lags + 1):
        joined = np.flatnonzero(stretch[lag:] == stretch[:-lag])
        columns[joined + lag, lag] = table[joined]
    return columns.reshape(rows, -1)


def make_design(
    table: np.ndarray, lags: int, breaks: np.ndarray | None = None, filled: np.ndarray | None = None
) -> Design:
    """A row is usable if it and the `lags` rows before it are complete, with no break between."""
    columns = np.ascontiguousarray(lagged_columns(table, lags, breaks).T)
    design = _standardise(columns, ~np.isnan(columns).any(axis=0))
    if filled is None:
        return design
    return replace(design, filled=lagged_columns(filled, lags, breaks).T == 1)


def _standardise(columns: np.ndarray, present: np.ndarray) -> Design:
    used = columns.compress(present, axis=1)
    spans, means = used.max(axis=1) - used.min(axis=1), used.sum(axis=1) / used.shape[1]
    flat = spans == 0
    # Dividing by the range first keeps the squares from overflowing.
    used = (used - means[:, None]) / np.where(flat, np.inf, spans)[:, None]
    spreads = np.sqrt(np.einsum("jt,jt->j", used, used) / used.shape[1]) + flat
    standardised = used / spreads[:, None]
    if used.shape != columns.shape:
        standardised, used = np.zeros(columns.shape), standardised
        standardised[:, present] = used
    return Design(standardised, present, (spans + flat) * spreads, means)


def typical_pair(together: np.ndarray, varying: np.ndarray) -> np.ndarray:
    """The mean of (..., p, p) counts of rows, over the pairs of (..., p) `varying` variables."""
    pairs = varying[..., None] & varying[..., None, :] & ~np.eye(varying.shape[-1], dtype=bool)
    total = (together * pairs).sum(axis=(-2, -1))
    return np.maximum(total / np.maximum(pairs.sum(axis=(-2, -1)), 1), 1)


def batch_size(width: int, length: int) -> int:
    """How many individuals with this many columns and rows are best handled at once."""
    return max(BATCH // (width * max(length, width)), 1)


def equal_batches(designs: list[Design]) -> list[np.ndarray]:
    """The individuals, in sets with equally many rows that are best handled at once."""
    by_shape, batches = defaultdict(list), []
    for i, design in enumerate(designs):
        by_shape[design.columns.shape].append(i)
    for (width, length), members in by_shape.items():
        size = batch_size(width, length)
        batches += [np.array(members[k : k + size]) for k in range(0, len(members), size)]
    return batches


def common_columns(designs: Iterable[Design], variables: int) -> np.ndarray:
    """Mask the variables that are the same series in everyone, up to units and offset."""
    common = np.ones(variables, dtype=bool)
    others = iter(designs)
    first = next(others)
    for design in others:
        shared = first.present & design.present
        if shared.sum() < 4:
            return np.zeros(variables, dtype=bool)
        ours, theirs = (
            _standardise(each.columns[:variables], shared).columns for each in (first, design)
        )
        common &= np.abs((ours * theirs).sum(axis=1)) > (1 - 1e-8) * shared.sum()
        if not common.any():
            break
    return common


def canonical_orders(designs: list[Design], variables: int) -> tuple[np.ndarray, np.ndarray]:
    """Orders of the individuals and of the variables that depend on the values alone.

    A heuristic search depends on the order in which it meets things. Sorting by a moment of
    the standardised data makes that order the same however the user arranged the input.
    """
    keys = np.empty((len(designs), variables))
    for i, design in enumerate(designs):
        values = design.columns[:variables]
        keys[i] = np.abs(values) @ np.sqrt((values**2).sum(axis=0)) / design.rows
        # These differ more between variables, so that rounding the data seldom changes the order.
        keys[i] += (design.gram[:variables, :variables] ** 2).sum(axis=1)
    return np.argsort(keys.sum(axis=1), kind="stable"), np.argsort(keys.sum(axis=0), kind="stable")
