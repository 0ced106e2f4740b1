"""All that the witnesses may look at: the claims, their rows, and whether the model fits them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..autocorrelation import autocorrelations
from ..model.columns import CHANGING, CURVED, LEVELS
from ..model.design import BATCH
from .checks import model_holds
from .pairs import Pairs, normal_scores
from .reversals import Reversals

_FAINT_MEMORY = 0.15  # a partial autocorrelation. At two rows, BOLD lies far beyond it.
_SERIES_PER_PAIR = 8  # that a witness works on at once


class Case:
    """For acyclic graphs, which must not change meanwhile.

    Given an (m, p, p) mask of the links that the environment has `absorbed`, only those are heard.
    The model has no place for them, so it never holds.
    """

    def __init__(self, reversals: Reversals, absorbed: np.ndarray | None = None) -> None:
        self.reversals, self.claims, self.graphs = reversals, reversals.claims, reversals.graphs
        self.study, self.score = reversals.graphs.study, reversals.score
        causes, effects = self.claims.causes, self.claims.effects
        self.known = ~self.study.constraints.allowed[causes, effects]  # the reverse is forbidden
        self.free = ~self.known  # the claims that the witnesses are asked about
        self.absorbed = absorbed is not None
        if absorbed is not None:
            self.free &= self.claims.mean(absorbed[self.claims.at]) > 0
        self.coarse = self.study.coarse[causes] | self.study.coarse[effects]
        # A category's scores have no order, so nothing follows from their ranks.
        levels = [group.source for group, _ in self.study.columns.placed(LEVELS)]
        self.ranked = self.free & ~np.isin(causes, levels) & ~np.isin(effects, levels)

    @cached_property
    def model_holds(self) -> np.ndarray:
        """(claims,) whether the score's own likelihood can be taken at its word."""
        if self.absorbed:
            return np.zeros(len(self.claims), dtype=bool)
        return model_holds(self.reversals, self.coarse)

    @cached_property
    def exact(self) -> np.ndarray:
        """(claims,) whether it holds for the shapes too, which no coarse scale has."""
        return self.model_holds & ~self.coarse

    @cached_property
    def short_memory(self) -> bool:
        """Whether no lag is fitted, and the residuals remember their last row but no more."""
        if self.study.columns.lags or self.study.worth.min() == 1 or not self.study.in_time_order:
            return False
        first, second = autocorrelations(self.graphs.residuals(self.study.batches[0]), 2).T
        beyond = np.mean((second - first**2) / (1 - first**2 + 1e-9))
        return bool(first.mean() > _FAINT_MEMORY > abs(beyond))

    @cached_property
    def curved(self) -> np.ndarray:
        """(claims,) whether the edge bends for most who hold it."""
        return self._has_form(CURVED)

    @cached_property
    def changing(self) -> np.ndarray:
        return self._has_form(CHANGING)

    @cached_property
    def other_parents(self) -> np.ndarray:
        """(entries, width) those of either end, as straight lines."""
        claims, study, (who, effects, causes) = self.claims, self.study, self.claims.at
        others = self.graphs.edges[who, causes] | self.graphs.edges[who, effects]
        # A mediator is no parent once the edge is turned round.
        upstream_end = np.where(claims.holds, causes, effects)
        others[:, : study.variables] &= ~self.reversals.downstream[who, :, upstream_end]
        others[:, study.columns.plain : study.columns.observed] = False
        entries = np.arange(len(who))
        others[entries, causes] = others[entries, effects] = False
        return others

    @cached_property
    def past_of_the_ends(self) -> np.ndarray:
        """(entries, width) the columns that hold the cause or the effect at some lag."""
        (_, effects, causes), columns = self.claims.at, self.study.columns
        numbers = np.arange(columns.width)
        lagged = (numbers >= columns.variables) & (numbers < columns.plain)
        variable = numbers % columns.variables
        return lagged & ((variable == causes[:, None]) | (variable == effects[:, None]))

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """(width, N) the study's series, each made Gaussian within its individual."""
        study = self.study

        def of_block(i: int) -> np.ndarray:
            rows = study.block(i)
            return normal_scores(study.series[:, rows], study.present[rows]).astype(np.float32)

        return np.hstack(study.runtime.map(of_block, range(study.count)))

    def either_end(self, statistics: np.ndarray) -> np.ndarray:
        """(claims,) the greater of its ends' (m, p) z statistics, each pooled over its entries."""
        claims, (who, effects, causes) = self.claims, self.claims.at
        totals = claims.total(statistics[who, causes]), claims.total(statistics[who, effects])
        # Aligned individuals may all show the same accident.
        return np.maximum(*totals) / (claims.sizes if self.study.aligned else claims.sizes**0.5)

    def evenly(self, losses: np.ndarray) -> np.ndarray:
        """(entries, stretches) from (entries,) losses that are not known by stretch."""
        stretches = self.reversals.starts.shape[1]
        return np.tile(losses[:, None] / stretches, stretches)

    def lots(self, chosen: np.ndarray, size: int) -> list[np.ndarray]:
        """The entries of the `chosen` claims, in lots with about equally many other parents."""
        claim = self.claims.claim
        parents = self.claims.mean(self.other_parents.sum(axis=1))[claim]
        entries = np.flatnonzero(chosen[claim])
        entries = entries[parents[entries].argsort(kind="stable")]
        return [entries[k : k + size] for k in range(0, len(entries), size)]

    def ask(
        self,
        question: Callable[[Pairs, np.ndarray], np.ndarray],
        chosen: np.ndarray,
        series: np.ndarray,
        *,
        others: np.ndarray | None = None,
        by_claim: bool = False,
    ) -> np.ndarray:
        """(entries, ...) the answers for the `chosen` claims, of which there must be some.

        The question is put to some entries' pairs at a time, along with their stretches' starts.
        The other entries get zero. `by_claim` adds each claim's answers up, which spares memory.
        """
        others = self.other_parents if others is None else others
        lines = self.claims.claim if by_claim else np.arange(len(self.claims.who))

        # From each row of each column, as many rows as the longest recording has.
        longest = self.study.lengths.max()
        overhang = longest - self.study.lengths[-1]
        windows = sliding_window_view(
            np.pad(series, ((0, 0), (0, overhang))) if overhang else series, longest, axis=1
        )

        def answer(lot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            starts = self.reversals.starts[self.claims.who[lot]]
            found = question(self._pairs(lot, windows, others[lot]), starts)
            firsts = np.flatnonzero(np.diff(lines[lot], prepend=-1))
            return lines[lot][firsts], np.add.reduceat(found, firsts)

        size = max(BATCH // (_SERIES_PER_PAIR * longest), 1)
        found = self.study.runtime.map(answer, self.lots(chosen, size))
        answers = np.zeros((lines[-1] + 1, *found[0][1].shape[1:]))
        for places, values in found:
            answers[places] += values
        return answers

    def _pairs(self, entries: np.ndarray, windows: np.ndarray, others: np.ndarray) -> Pairs:
        study, (who, effects, causes) = self.study, (each[entries] for each in self.claims.at)
        length = study.lengths[who].max()
        rows, present = study.rows_of(who, length), study.by_individual(study.present, who, length)
        # A value that was filled in from the other end would look like its effect.
        if (seen := study.saw_both(who, effects, causes, length)) is not None:
            present &= seen
        columns, real = padded(others)
        firsts, windows = study.borders[who, None], windows[:, :, :length]
        ends = windows[np.column_stack([causes, effects]), firsts]
        parents = windows[columns, firsts]
        parents[~real] = 0.0
        follows = study.follows[rows] & present & np.roll(present, 1, axis=1)
        present, follows = present[:, None].astype(float), follows[:, None].astype(float)
        return Pairs(ends * present, (parents * present)[:, None], present, follows)

    def _has_form(self, shape: int) -> np.ndarray:
        (who, effects, causes), columns = self.claims.at, self.study.columns
        has = np.zeros(len(who), dtype=bool)
        for group, own in columns.placed(shape):
            has |= (causes == group.source) & self.graphs.edges[who, effects, own[0]]
        return self.claims.mean(has) >= 0.5


def padded(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(k, q) the columns that each of these masks picks, and which of those are no padding."""
    counts = masks.sum(axis=1)
    real = np.arange(counts.max(initial=0)) < counts[:, None]
    columns = np.zeros(real.shape, dtype=int)
    columns[real] = np.nonzero(masks)[1]
    return columns, real
