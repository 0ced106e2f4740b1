"""In the right direction, fewer edges suffice.

If z → y ← x, then x needs no edge from z, but would with y → x. If z → x is decided, then x → y
needs no edge from z to y, but the reverse would. It fails when paths cancel.
"""

from __future__ import annotations

import numpy as np

from ...model.design import BATCH
from ...model.study import Study
from ...tuning import TUNING
from ..case import Case, padded
from ..testimony import Testimony

_CAUSE, _EFFECT = range(2)


class Colliders:
    """How much each end needs each other parent of either, in both directions."""

    def __init__(self, case: Case) -> None:
        self.case, study, (who, effects, causes) = case, case.study, case.claims.at
        self.columns, real = padded(case.other_parents)
        spared = np.zeros((3, *real.shape))
        # Where edges are faint, the search has picked those that chance favours.
        typical = case.graphs.typical_evidence(case.graphs.same_row)
        share = np.clip(typical / (2 * TUNING.faint), TUNING.faint_collider, 1.0)
        remembering = case.exact & (case.short_memory and not study.resampled)
        ways = [(~remembering, study.grams, study.rows)]
        if remembering.any():
            ways.append((remembering, *_without_memory(study)))
        for chosen, grams, rows in ways:
            for lot in case.lots(case.free & chosen, BATCH // (2 + real.shape[1]) ** 2 + 1):
                used = lot, slice(real[lot].sum(axis=1).max())
                ends = np.column_stack([causes[lot], effects[lot]])
                precision = _precision(grams, who[lot], ends, self.columns[used], real[used])
                spared[:, lot, used[1]] = _spared_edges(precision, rows[who[lot]], share)
        self.spared_at_cause, self.spared_at_effect, self.spared_by_reverse = spared

        # Lagged edges are sparse for many reasons, such as a market that leaves nothing to predict.
        lagged = (self.columns >= study.variables) & (self.columns < study.columns.plain)
        lagged &= ~np.take_along_axis(case.past_of_the_ends, self.columns, axis=1)
        lagged &= case.exact[case.claims.claim, None]
        counted = real & (lagged | (self.columns < study.variables)) & case.claims.holds[:, None]
        self.of_cause = case.graphs.edges[who[:, None], causes[:, None], self.columns] & counted
        self.of_effect = case.graphs.edges[who[:, None], effects[:, None], self.columns] & counted

    def testify(self, firm: np.ndarray) -> Testimony:
        """Given the (m, p, width) edges whose direction is `firm`."""
        case, (who, _, causes) = self.case, self.case.claims.at
        collides = self.of_effect & ~self.of_cause
        passes_on = self.of_cause & ~self.of_effect
        passes_on &= firm[who[:, None], causes[:, None], self.columns]
        # A parent of both, which only the cause would need with the edge turned round.
        objects = self.of_cause & self.of_effect & (self.spared_by_reverse > TUNING.clear)
        support = (collides * self.spared_at_cause + passes_on * self.spared_at_effect).sum(axis=1)
        # An edge that is not clearly absent takes away support, but gives the reverse none.
        support *= (case.claims.total(support) > 0)[case.claims.claim]
        evidence = support - (objects * self.spared_by_reverse).sum(axis=1)
        heard = case.free & (case.claims.total((collides | passes_on | objects).any(axis=1)) > 0)
        return Testimony.of(case.claims, case.evenly(evidence), heard, case.model_holds)


def _without_memory(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Everyone's correlations and rows, with the typical memory taken out of every column.

    One filter for all columns leaves the graph as it is, and makes every row count.
    """

    def of_block(i: int) -> tuple[np.ndarray, float]:
        series = study.series[:, study.block(i)]
        later = np.flatnonzero(study.follows[study.block(i)])
        now, before = series[:, later], series[:, later - 1]
        new = now - before * np.vdot(now, before) / (np.vdot(before, before) + 1e-9)
        new /= np.sqrt((new**2).sum(axis=1, keepdims=True) + 1e-12)
        return new @ new.T, len(later)

    grams, rows = zip(*map(of_block, range(study.count)), strict=True)
    return np.array(grams), np.array(rows)


def _spared_edges(precision: np.ndarray, rows: np.ndarray, share: float) -> list[np.ndarray]:
    """(k, q) each: that the cause needs no such parent; the effect; and the reversed effect."""
    effect_needs = _squared_t(precision, _EFFECT, rows)
    cause_needs = _squared_t(_without(precision, _EFFECT), _CAUSE, rows)
    cause_would_need = _squared_t(precision, _CAUSE, rows)
    effect_would_need = _squared_t(_without(precision, _CAUSE), _EFFECT, rows)
    return [
        _absence(cause_needs, cause_would_need, share),
        _absence(effect_needs, effect_would_need, share),
        _absence(effect_would_need, effect_needs, share),
    ]


def _absence(needed: np.ndarray, otherwise: np.ndarray, share: float) -> np.ndarray:
    """The evidence that an edge is absent, from its t², and its t² in the other direction.

    It counts only as far as the rows could have shown the edge, and never for more than the odds
    that paths cancel. Chance adds 1 to each t².
    """
    could_show = np.minimum(share * (otherwise - 1), TUNING.cancelling)
    return could_show - np.minimum(needed - 1, TUNING.cancelling)


def _precision(
    grams: np.ndarray, who: np.ndarray, ends: np.ndarray, others: np.ndarray, real: np.ndarray
) -> np.ndarray:
    """(k, 2 + q, 2 + q) the inverse correlations of cause, effect and the other parents."""
    columns, real = np.hstack([ends, others]), np.hstack([np.ones(ends.shape, dtype=bool), real])
    grams = grams[who[:, None, None], columns[:, :, None], columns[:, None]]
    grams = grams * real[:, :, None] * real[:, None]
    return np.linalg.inv(grams + (1e-6 + ~real[:, :, None]) * np.eye(columns.shape[1]))


def _without(precision: np.ndarray, end: int) -> np.ndarray:
    """The precision of all but one end."""
    line = precision[:, end]
    return precision - line[:, :, None] * line[:, None] / line[:, end, None, None]


def _squared_t(precision: np.ndarray, end: int, rows: np.ndarray) -> np.ndarray:
    """(entries, q) what each other parent gains in the regression of one end on all the rest."""
    diagonal = precision.diagonal(0, 1, 2)
    partial = precision[:, end, 2:] ** 2 / (diagonal[:, end, None] * diagonal[:, 2:])
    return -rows[:, None] * np.log(np.maximum(1 - partial, 1e-12))
