"""Does the model hold? If so, each variable's residual is independent of its cause's.

Curves that it has missed, a spread that follows the cause, calm and lively times that both ends
share, and a past that acts on both, all show as dependence. The check looks within a row and one
row apart. It also pools all edges, since a fault of the whole study can be faint on each.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from ..model.stretches import sum_by_stretch
from ..tuning import TUNING
from .dependence import Dependence, products, waves
from .reversals import Reversals

_SAME_ROW, _A_ROW_APART = slice(0, 9), slice(9, 11)


def model_holds(reversals: Reversals, coarse: np.ndarray) -> np.ndarray:
    """(claims,) by the claim's own residuals and, since few rows show little, by all others'."""
    claims, study = reversals.claims, reversals.graphs.study
    sums, rows = _summed_products(reversals), claims.total(study.used[claims.who] * claims.holds)
    holds = np.ones(len(claims), dtype=bool)
    # The steps of a coarse scale always show within a row, but not between rows.
    for part, telling in ((_SAME_ROW, ~coarse), (_A_ROW_APART, np.ones_like(coarse))):
        found = Dependence.of(sums[:, part], rows)
        own = found.size / np.hypot(found.error, TUNING.least_dependence)
        own, weights = np.minimum(own, 2 * TUNING.clear), claims.holders * telling
        overall = own @ weights / max(weights.sum(), 1)
        holds &= overall + TUNING.own_check * telling * (own - overall) < TUNING.failing
    return holds


def _summed_products(reversals: Reversals) -> np.ndarray:
    """(claims, 11, stretches) of the residuals of both ends, over those who hold the edge."""
    graphs, claims, study = reversals.graphs, reversals.claims, reversals.graphs.study
    who, effects, causes = claims.at

    def of_batch(batch: slice) -> tuple[np.ndarray, np.ndarray]:
        entries = np.flatnonzero((who >= batch.start) & (who < batch.stop) & claims.holds)
        lines, starts = who[entries] - batch.start, reversals.starts[who[entries]]
        residuals = graphs.residuals(batch)
        spreads = np.sqrt((residuals**2).sum(axis=2) / study.used[batch, None] + 1e-12)
        # A Gaussian's ranks stand in for the true ones, which would take a sort.
        found = waves(ndtr(residuals / spreads[:, :, None]), residuals != 0)
        cause, effect = found[lines, causes[entries]], found[lines, effects[entries]]
        levels = np.stack([cause[:, 0], effect[:, 0]], axis=1)
        follows = study.by_individual(study.follows, who[entries], residuals.shape[2])
        apart = levels * np.roll(levels[:, ::-1], 1, axis=2) * follows[:, None]
        return entries, np.hstack([products(cause, effect, starts), sum_by_stretch(apart, starts)])

    sums = np.zeros((len(claims), _A_ROW_APART.stop, reversals.starts.shape[1]))
    for entries, found in study.over_batches(of_batch):
        np.add.at(sums, claims.claim[entries], found)
    return sums
