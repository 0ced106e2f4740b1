"""Everything that stays the same while a method looks for graphs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..runtime import Runtime
from ..tuning import TUNING
from ..types import Options
from .columns import CHANGING, CURVED, FORM, KINDS, Columns, Contrasts, Group
from .constraints import Constraints
from .design import Design, batch_size, typical_pair
from .turning import turning_pairs

Members = slice | np.ndarray  # some of the individuals
_LEAST_TOGETHER = 6  # rows that must have seen both ends of an edge: as many as any fit needs


@dataclass(frozen=True, eq=False)
class Study:
    """The m individuals' standardised rows and what is known about them, in canonical order.

    Each individual is one block of rows. The blocks lie end to end, N rows in all.
    """

    series: np.ndarray  # (width, N), zero in unused rows
    present: np.ndarray  # (N,) bool: the rows in use
    borders: np.ndarray  # (m + 1,) where each block starts, and where the last ends
    grams: np.ndarray  # (m, width, width) the correlations within each block
    means: np.ndarray  # (m, plain columns) these two were taken out to standardise
    spreads: np.ndarray
    columns: Columns
    options: Options
    constraints: Constraints  # the options' own, in this order
    worth: np.ndarray  # (m,) the independent observations that one row is worth
    common: np.ndarray  # (p,) bool: the same series in everyone
    coarse: np.ndarray  # (p,) bool: floors, ceilings or ties give its shape
    aligned: bool = False
    resampled: bool = False
    row_numbers: np.ndarray | None = None  # (N,) which row each one was, if they were rearranged
    in_time_order: bool = True  # False: sorted by a column, so neighbouring rows tell nothing
    skipped: np.ndarray | None = None  # (m, p) these two as in `Recording`
    targets: np.ndarray | None = None
    contrasts: dict[int, Contrasts] = field(default_factory=dict)  # by column, for the categories
    moments: dict[Group, np.ndarray] = field(default_factory=dict)  # as in `with_changes`
    runtime: Runtime = field(default_factory=Runtime)
    seen: np.ndarray | None = None  # (plain columns, N) bool: measured. None: nothing is filled in

    @classmethod
    def of(cls, designs: list[Design], options: Options, **known: Any) -> Study:
        """`known` holds the fields from `constraints` on. By default, nothing is known."""
        variables = len(designs[0].columns) // (options.lags + 1)
        nothing: dict[str, Any] = {
            "constraints": options.constraints,
            "worth": np.ones(len(designs)),
            "common": np.zeros(variables, dtype=bool),
            "coarse": np.zeros(variables, dtype=bool),
        }
        if designs[0].filled is not None:
            known["seen"] = np.hstack([design.seen for design in designs])
        return cls(
            np.ascontiguousarray(np.hstack([design.columns for design in designs])),
            np.concatenate([design.present for design in designs]),
            np.cumsum([0, *(len(design.present) for design in designs)]),
            np.array([design.gram for design in designs]),
            np.array([design.means for design in designs]),
            np.array([design.spreads for design in designs]),
            Columns(variables, options.lags),
            options,
            **nothing | known,
        )

    @cached_property
    def count(self) -> int:
        return len(self.grams)

    @cached_property
    def variables(self) -> int:
        return self.columns.variables

    @cached_property
    def width(self) -> int:
        return self.columns.width

    @property
    def skew(self) -> int:
        """The sign of the drives' skew, if the user knows it; otherwise 0."""
        return {"positive": 1, "negative": -1}.get(self.options.skew, 0)

    # The rows

    @cached_property
    def lengths(self) -> np.ndarray:
        """(m,) all rows, gaps included."""
        return np.diff(self.borders)

    @cached_property
    def used(self) -> np.ndarray:
        """(m,) the rows in use."""
        return np.add.reduceat(self.present, self.borders[:-1], dtype=float)

    @cached_property
    def rows(self) -> np.ndarray:
        """(m,) effective rows."""
        return self.worth * self.used

    @cached_property
    def has_rows_to_spare(self) -> bool:
        """Whether all rows together could bear far more parents than a sparse graph has."""
        return bool(self.rows.sum() > TUNING.spare_rows * self.variables)

    @cached_property
    def is_wide(self) -> bool:
        """Whether the variables are many, and more than the typical individual's effective rows.

        Its own rows can then find neither an order nor loops, and searching for them takes longest.
        """
        return bool(self.variables > max(self.rows.mean(), TUNING.many_variables))

    @cached_property
    def shape_worth(self) -> np.ndarray:
        """(m,) `worth` for the non-Gaussian term, without the discount for holes.

        Their values are Gaussian draws, so they have already diluted the residuals' shapes.
        """
        return self.worth if self.seen is None else self.worth * self.used / self.typical_pair

    @cached_property
    def rows_seen(self) -> np.ndarray:
        """(m,) the rows in use, less the blank ones that were filled in to serve as lags."""
        seen = self.present if self.seen is None else self.seen[: self.variables].any(axis=0)
        return np.add.reduceat(seen, self.borders[:-1], dtype=int)

    def saw_both(
        self, who: np.ndarray, first: np.ndarray, second: np.ndarray, length: int
    ) -> np.ndarray | None:
        """(k, length) each individual's rows that saw both its columns; None if all did."""
        if self.seen is None:
            return None
        rows = self.rows_of(who, length)
        return self.seen[first[:, None], rows] & self.seen[second[:, None], rows]

    def rows_of(self, who: np.ndarray, length: int) -> np.ndarray:
        """(k, length) where these individuals' rows are. Beyond their end, the last repeats."""
        return self.borders[who, None] + np.minimum(np.arange(length), self.lengths[who, None] - 1)

    def by_individual(self, mask: np.ndarray, who: np.ndarray, length: int) -> np.ndarray:
        """(k, length) an (N,) mask of rows, and False beyond each individual's end."""
        return mask[self.rows_of(who, length)] & (np.arange(length) < self.lengths[who, None])

    @cached_property
    def follows(self) -> np.ndarray:
        """(N,) the rows in use that come right after another in time."""
        follows = np.append(False, self.present[1:] & self.present[:-1]) & self.in_time_order
        follows[self.borders[:-1]] = False
        if self.row_numbers is not None:
            follows[1:] &= np.diff(self.row_numbers) == 1
        return follows

    def block(self, i: int) -> slice:
        """Where individual i's rows are."""
        return slice(self.borders[i], self.borders[i + 1])

    @cached_property
    def paired_series(self) -> np.ndarray:
        """(m, width, n) `series` by individual, for blocks of one length."""
        return self.series.reshape(self.width, self.count, -1).swapaxes(0, 1)

    @cached_property
    def paired_present(self) -> np.ndarray:
        """(m, n) likewise: 1 in the rows in use, and 0 elsewhere."""
        return self.present.reshape(self.count, -1).astype(float)

    @cached_property
    def summed_series(self) -> np.ndarray:
        """(p, n) the sum of everyone's paired variables, each scaled to length 1."""
        return np.einsum("i,ijt->jt", self.used**-0.5, self.paired_series[:, : self.variables])

    @cached_property
    def batches(self) -> list[slice]:
        """The individuals, in sets that are best handled at once."""
        size = batch_size(self.width, self.lengths.max())
        return [slice(k, min(k + size, self.count)) for k in range(0, self.count, size)]

    def over_batches(self, work: Callable[[slice], Any]) -> list[Any]:
        return self.runtime.map(work, self.batches)

    # The columns

    @cached_property
    def variances(self) -> np.ndarray:
        """(m, width) the diagonals of `grams`."""
        return self.grams.diagonal(0, 1, 2).copy()

    @cached_property
    def varying(self) -> np.ndarray:
        """(m, width) False where a column is skipped or clamped."""
        return self.variances > 1e-6

    @cached_property
    def coarse_candidates(self) -> np.ndarray:
        """(width + 1,) `coarse`, for the candidates that come from a variable of the same row."""
        source = self.columns.sources
        return self.coarse[source % self.variables] & (source < self.variables)

    @cached_property
    def hidden_covariances(self) -> np.ndarray:
        """(m, k, k) the posterior covariance of everyone's hidden causes."""
        first = self.columns.observed
        means = self.series[first:]
        known = np.add.reduceat(means[:, None] * means, self.borders[:-1], axis=2) / self.used
        return self.grams[:, first:, first:] - known.T

    @cached_property
    def seen_together(self) -> np.ndarray:
        """(m, p, width) how many rows saw both a variable and a column, if some did not."""
        assert self.seen is not None
        counts = np.empty((self.count, self.variables, self.width))
        for i in range(self.count):
            seen = np.tile(self.present[self.block(i)], (self.width, 1)).astype(float)
            sources = self.columns.sources[: self.columns.observed]
            seen[: len(sources)] = self.seen[sources, self.block(i)]
            counts[i] = seen[: self.variables] @ seen.T
        return counts

    @cached_property
    def typical_pair(self) -> np.ndarray:
        """(m,) the mean of `seen_together` over the pairs of variables."""
        size = self.variables
        return typical_pair(self.seen_together[:, :, :size], self.varying[:, :size])

    @cached_property
    def overstatement(self) -> np.ndarray:
        """(m, p, width) by how much `rows`, which suit the typical pair, overstate each edge's."""
        if self.seen is None:
            return np.broadcast_to(1.0, (self.count, self.variables, self.width))
        return self.typical_pair[:, None, None] / np.maximum(self.seen_together, 1)

    # The edges

    @cached_property
    def allowed(self) -> np.ndarray:
        """(p, width) the edges that the knowledge allows."""
        columns = self.columns
        plain = self.constraints.candidates(columns.lags, self.common)
        if self.options.feedback:
            plain[:, : self.variables] = self.constraints.allowed_in_loops
        hidden = np.repeat(~self.common[:, None], columns.hidden, axis=1)
        allowed = np.hstack([plain[:, columns.sources[: columns.observed]], hidden])
        for group, own in columns.placed(CURVED):
            allowed[:, own[0]] &= self.may_bend[:, group.source]
        for group, own in columns.placed(CHANGING):
            allowed[:, own[0]] &= np.arange(self.variables) == group.effect
        return allowed & (columns.heads[:-1] == np.arange(self.width))

    @cached_property
    def turns_back(self) -> np.ndarray:
        """(p, p) whether a variable is U-shaped in another, or an inverted U."""
        blocks = map(self.block, range(self.count))
        tables = [self.series[: self.variables, rows][:, self.present[rows]] for rows in blocks]
        return turning_pairs(tables, self.worth)

    @cached_property
    def may_bend(self) -> np.ndarray:
        """(p, plain columns) False where a bend would decide a direction by the scale alone.

        Any cause of a variable with a floor or few steps bends, and so does any effect of one.
        But neither turns back.
        """
        may_bend = np.ones((self.variables, self.columns.plain), dtype=bool)
        by_scale = self.constraints.allowed.T & (self.coarse[:, None] | self.coarse)
        if by_scale.any():
            may_bend[:, : self.variables] = ~by_scale | self.turns_back
        may_bend[[column for column in self.contrasts if column < self.variables]] = False
        return may_bend

    @cached_property
    def usable(self) -> np.ndarray:
        """(m, p, width) those that each individual's data can show."""
        usable = self.allowed & self.varying[:, : self.variables, None] & self.varying[:, None, :]
        return usable if self.seen is None else usable & (self.seen_together >= _LEAST_TOGETHER)

    @cached_property
    def required(self) -> np.ndarray:
        """(p, width) the edges that the knowledge requires."""
        required = np.zeros((self.variables, self.width), dtype=bool)
        required[:, : self.columns.plain] = self.constraints.requirements(self.columns.lags)
        return required

    @cached_property
    def possible_edges(self) -> np.ndarray:
        """(KINDS,) how many edges of each kind one individual could have."""
        kinds = self.columns.kinds[self.allowed]
        return np.bincount(kinds[kinds != FORM], minlength=KINDS)
