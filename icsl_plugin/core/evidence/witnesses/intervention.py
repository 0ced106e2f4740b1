"""The evidence of an experiment: in the right direction, fewer mechanisms need to shift."""

from __future__ import annotations

import numpy as np

from ...model.graphs import LEVEL, Graphs
from ...model.moments import Moments, median_where
from ...tuning import TUNING
from ...types import SHIFTS
from ..case import Case
from ..reversals import TURNED, Reversals
from ..testimony import Testimony

_RIDGE = 1e-9  # of a typical variance, so that copies and constants can be inverted


def testify(case: Case, firm: np.ndarray) -> Testimony:
    """Given the (m, p, width) edges whose direction is `firm`."""
    claims, reversals = case.claims, case.reversals
    heard = case.free & claims.of_population & (case.score.conditions is not None)
    margins = np.maximum(_margins(reversals, None), _margins(reversals, firm))
    no_losses = np.zeros((len(claims.who), reversals.starts.shape[1]))
    strength = np.where(heard, TUNING.clear * margins, np.nan)
    return Testimony(strength, heard, no_losses, strength)


def _margins(reversals: Reversals, firm: np.ndarray | None) -> np.ndarray:
    """(claims,) what sharing the mechanisms would cost more, were the edge turned round.

    The unit is the margin that decides a direction. It is zero for all but the shared edges.
    """
    graphs, claims, conditions = reversals.graphs, reversals.claims, reversals.score.conditions
    margins = np.zeros(len(claims))
    if conditions is None or graphs.levels is None:
        return margins
    study, shared = graphs.study, np.pad(graphs.levels.edges[0], ((0, 0), (0, 1)))
    chosen = np.flatnonzero(claims.of_population)
    effects, causes = claims.effects[chosen], claims.causes[chosen]
    # Each is judged in the holder whose families at both ends are most like the shared ones.
    departures = (graphs.edges != shared[:, :-1]).sum(axis=2)
    lacks = study.width * ~graphs.edges[:, effects, causes]
    who = (departures[:, effects] + departures[:, causes] + 2 * lacks).argmin(axis=0)
    variables, parents = reversals.families(who, effects, causes, firm)
    fitted = conditions.fitted(
        graphs.acts_on, variables.ravel(), parents.reshape(-1, study.width + 1)
    )
    fitted = fitted.reshape(len(chosen), 4, study.count)
    by_condition = TURNED @ fitted["misfit"]
    losses = by_condition.sum(axis=1)
    # An activity that only one effect has a use for was chosen for that edge, and goes with it.
    moved = conditions.shifts_that_count(graphs.acts_on, shared)[:, :, SHIFTS.index("intercept")]
    users = moved.astype(int) @ shared[:, : study.variables]
    for_one_edge = ((graphs.acts_on != LEVEL) & (users <= 1)).sum(axis=0)[causes]
    losses -= np.clip(losses, 0, for_one_edge * conditions.price_of_activity)
    # Chance has a say through each shift that nobody aimed for, and through the ordinary scatter.
    strays = (conditions.off_target_prices(graphs.acts_on, shared) ** 2).sum(axis=(0, 2))
    ordinary = ~(fitted["state"] | fitted["expected"]).any(axis=1)
    scatter = TUNING.clear**2 * (by_condition**2 * ordinary).sum(axis=1)
    chance = np.sqrt(
        (conditions.price_of_intercept / 2) ** 2 + strays[effects] + strays[causes] + scatter
    )
    margins[chosen] = losses / chance
    return margins


def open_to_doubt(reversals: Reversals) -> np.ndarray:
    """(claims,) the shared edges that may not be there at all, whatever their margin.

    One that the typical condition does not show may be a side effect of an intervention. One whose
    slope would vanish, were another parent measured with noise, may stand in for that parent.
    """
    graphs, claims, conditions = reversals.graphs, reversals.claims, reversals.score.conditions
    if conditions is None or graphs.levels is None:
        return np.zeros(len(claims), dtype=bool)
    study, shared = graphs.study, graphs.levels.edges[0]
    doubted = shared & ~shown_within(graphs)
    for effect in np.flatnonzero(shared.any(axis=1)):
        causes = np.flatnonzero(shared[effect])
        precision = _precision_within(conditions.moments, study.rows, np.append(causes, effect))
        slopes, among = precision[-1, :-1], precision[:-1, :-1]
        # Noise cannot exceed what the other columns leave unexplained. Taking a share of that out
        # of parent k changes the precision by rank one, and the slopes to line k of `denoised`.
        odds = TUNING.noise_share / (1 - TUNING.noise_share)
        denoised = slopes + odds * (slopes / among.diagonal())[:, None] * among
        doubted[effect, causes] |= (denoised * slopes < 0).any(axis=0)
    return doubted[claims.effects, claims.causes] & claims.of_population


def shown_within(graphs: Graphs) -> np.ndarray:
    """(p, width) whether an edge explains enough within the median condition that can show it."""
    gains, usable = np.abs(graphs.gains[:, :, :-1]), graphs.study.usable
    median = median_where(gains.reshape(len(gains), -1), usable.reshape(len(gains), -1))
    return median.reshape(usable.shape[1:]) > TUNING.least_effect


def _precision_within(moments: Moments, rows: np.ndarray, family: np.ndarray) -> np.ndarray:
    rows = rows * moments.varying[:, family[-1]]
    blocks = moments.covariances[:, family[:, None], family]
    pooled = np.tensordot(rows / max(rows.sum(), 1.0), blocks, axes=1)
    return np.linalg.inv(pooled + _RIDGE * np.eye(len(family)))
