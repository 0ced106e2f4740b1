"""What goes into the core, and what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .model.constraints import Constraints

# `Estimate.levels`, `doubts` `artefacts` and `shapes` hold positions in these.
LEVELS = ("individual", "subgroup", "population")
DOUBTS = ("", "direction", "loop", "hidden cause", "coarse scale", "conflict", "shared cause")
ARTEFACTS = ("spike", "artefact row")
SHAPES = ("linear", "curved", "levels", "changing")
SHIFTS = ("slopes", "intercept", "variance")
WITNESSES = (
    "knowledge",
    "intervention",
    "environment",
    "collider",
    "shape",
    "skew",
    "memory",
    "variance",
    "curve",
)
VERDICTS = ("", "against", "unclear", "for", "decides")  # the first: it had nothing to go on


@dataclass(frozen=True, eq=False)
class Recording:
    """One individual's rows, and what is known about how they were taken."""

    values: np.ndarray  # (rows, p); a gap is a row of NaN
    breaks: np.ndarray | None = None  # (rows,) bool: this row takes no lag from earlier ones
    runs: np.ndarray | None = None  # (rows,) from 0: each run has its own offset, and is a break
    confounds: np.ndarray | None = None  # (rows, k), finite wherever `values` is
    skipped: np.ndarray | None = None  # (p,) bool: columns left out; they hold a constant
    targets: np.ndarray | None = None  # (p,) bool: acted on. None: no experiment was declared
    levels: np.ndarray | None = None  # (p,) int: a category's, with codes from 0; 0 for a number
    holes: np.ndarray | None = None  # (rows, p) bool: not seen; `values` has placeholders there


@dataclass(frozen=True)
class Options:
    """Everything besides the data that decides the result."""

    constraints: Constraints
    method: str = "search"
    aligned: bool | None = None  # None: test for a shared environment
    lags: int = 0
    auto_lags: bool = False  # that number was chosen from the data
    sparsity: float = 1.0
    share_structure: bool = True  # False: no edge is favoured for being common
    artefacts: str = "auto"  # or "drop", "keep"
    detrend: bool | None = None  # None: where there is drift
    skew: str = "auto"  # or "positive", "negative"
    feedback: bool = False
    seasons: bool | tuple[float, ...] = True  # True: look for them. Or their periods, in rows.
    calendar: tuple[float, ...] | None = None  # a day, week and year in rows; None: no stamps
    regimes: bool = True  # whether a mechanism may change within a recording
    curves: bool = True  # whether an edge may bend
    incomplete_rows: bool = False  # whether they are completed, and count for what they hold


@dataclass(frozen=True, eq=False)
class Estimate:
    """The graphs of m individuals over p variables, in the user's units."""

    method: str
    adjacency: np.ndarray  # (m, p, p)
    standard_errors: np.ndarray  # (m, p, p), zero where there is no edge
    undecided: np.ndarray  # (m, p, p) bool: edges that fit about as well reversed
    orders: np.ndarray  # (m, p)
    lagged: np.ndarray  # (m, lags, p, p)
    lagged_errors: np.ndarray  # (m, lags, p, p)
    rows_used: np.ndarray  # (m,)
    common_columns: np.ndarray  # (p,) bool: identical in everyone, so treated as roots
    aligned: bool  # a shared environment was used, and was found or vouched for
    alignment_p_value: float | None  # None when the rows could not be paired
    alignment_correlation: float | None  # mean correlation between individuals
    # The next three are None if unaligned. Residual j of individual i is
    # loadings[i, j] * (environment[:, j] + noise of variance noise_variances[i, j]).
    environment: np.ndarray | None  # (n, p); zero, the prior mean, in rows nobody has
    loadings: np.ndarray | None  # (m, p)
    noise_variances: np.ndarray | None  # (m, p)
    # The rest are None where a method, or the release that saved the model, did not make them.
    score: float | None = None  # -2 log likelihood plus penalties, on standardised data
    converged: bool | None = None
    effective_rows: np.ndarray | None = None  # (m,) independent rows that would tell as much
    artefacts: np.ndarray | None = None  # (k, 4) int: individual, row, worst column, ARTEFACTS
    artefact_sizes: np.ndarray | None = None  # (k,) that column's value in robust deviations
    fills: np.ndarray | None = None  # as in `Completed`: what stood in the holes
    trend_degrees: np.ndarray | None = None  # (m,) int: the polynomial taken out; 0 for none
    seasons: np.ndarray | None = None  # (k, 2) the period in rows and the harmonics taken out
    sorted_by: np.ndarray | None = None  # (p,) bool: the columns that give the rows their order
    coarse_columns: np.ndarray | None = None  # (p,) bool: floors, ceilings or many ties
    levels: np.ndarray | None = None  # (m, 1 + lags, p, p) int8 LEVELS; only from saved format 2
    doubts: np.ndarray | None = None  # (m, p, p) int8 DOUBTS; not 0 exactly where `undecided`
    skew: int | None = None  # the drives' skew that was relied on: 1, -1, or 0 for none
    stimulus_groups: np.ndarray | None = None  # (m,) int: who shares an environment; 0 the most
    hidden_loadings: np.ndarray | None = None  # (m, p, factors) on the residuals, standardised
    shifts: np.ndarray | None = None  # (m, p, SHIFTS) bool; None unless mechanisms were shared
    activities: np.ndarray | None = None  # (m, p) bool: targets set in activity, not in level
    shapes: np.ndarray | None = None  # (m, 1 + lags, p, p) int8 SHAPES; None if all are linear
    # A line for each curved edge, and each edge from a category. The last axes are padded with NaN.
    curve_edges: np.ndarray | None = None  # (c, 4) int: individual, lag, effect, cause
    curve_knots: np.ndarray | None = None  # (c, k) of a natural cubic spline; or the levels' codes
    curve_values: np.ndarray | None = None  # (c, k) the effect there, up to a constant
    curve_covariances: np.ndarray | None = None  # (c, k, k)
    # (p, k) the number that stands for each level, where a category is the effect. Padded likewise.
    level_scores: np.ndarray | None = None
    # A line for each change of an edge's strength. The matrices hold the strength after the last.
    changes: np.ndarray | None = None  # (h, 5) int: individual, lag, effect, cause, first row after
    change_strengths: np.ndarray | None = None  # (h, 2) before and after
    steps: np.ndarray | None = None  # (g, 2) int: individual, and first row after a step in a mean
    heard_edges: np.ndarray | None = None  # these three as in `Record`
    evidence: np.ndarray | None = None
    verdicts: np.ndarray | None = None

    def listed_changes(self) -> tuple[np.ndarray, np.ndarray]:
        """`changes` and `change_strengths`, with no lines in place of None."""
        if self.changes is None or self.change_strengths is None:
            return np.zeros((0, 5), dtype=np.int64), np.zeros((0, 2))
        return self.changes, self.change_strengths

    @property
    def in_time_order(self) -> bool:
        """False for tables that are sorted by a column."""
        return self.sorted_by is None or not self.sorted_by.any()

    def strengths_by_lag(self) -> np.ndarray:
        """(m, 1 + lags, p, p), with the same-row edges at lag 0."""
        return np.concatenate([self.adjacency[:, None], self.lagged], axis=1)


class Record(NamedTuple):
    """What the witnesses said. A claim is an edge whose direction is judged for several at once."""

    edges: np.ndarray  # (e, 4) int: individual, effect, cause, and the number of its claim
    evidence: np.ndarray  # (claims, WITNESSES) positive for this direction; NaN if it has no number
    verdicts: np.ndarray  # (claims, WITNESSES) int8 VERDICTS


class Curve(NamedTuple):
    """One individual's edge, in standard deviations of the effect."""

    individual: int
    effect: int
    column: int  # of the cause
    at: np.ndarray  # (k,) the knots of a natural cubic spline, standardised; or the levels' codes
    values: np.ndarray  # (k,) up to a constant
    covariance: np.ndarray  # (k, k)


class Change(NamedTuple):
    """Of one individual's edge, with standardised strengths."""

    individual: int
    effect: int
    column: int  # of the cause
    row: int  # the first with the new strength
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Solution:
    """What a method returns: as `Estimate`, but standardised, and with lags side by side."""

    method: str
    coefficients: np.ndarray  # (m, p, (lags + 1) * p)
    errors: np.ndarray
    doubts: np.ndarray
    orders: np.ndarray
    rows: np.ndarray
    environment: np.ndarray | None = None
    loadings: np.ndarray | None = None
    noise: np.ndarray | None = None
    score: float | None = None
    converged: bool | None = None
    skew: int | None = None
    stimulus: np.ndarray | None = None
    hidden_loadings: np.ndarray | None = None
    shifts: np.ndarray | None = None
    activities: np.ndarray | None = None
    shapes: np.ndarray | None = None
    curves: Sequence[Curve] = ()
    changes: Sequence[Change] = ()
    record: Record | None = None
