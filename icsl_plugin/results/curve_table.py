"""An edge's effect over the range or the levels of its cause, with a band.

The band includes an estimate of what five knots cannot follow. Its coverage in the manual was
measured with a standard normal cause and Laplace noise of variance 1, on effects that were the same
in everyone or differed in size by 30%.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from ..core.model.bends import basis
from ..data.categories import as_labels
from .curves import Edge

if TYPE_CHECKING:
    from .fit import Fit

_POINTS = 50
_MOST_POOLED = 30  # individuals; more would only take longer
_FINER_KNOTS = np.array([0.01, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.99])  # quantiles


def curve_table(
    fit: Fit, voters: Sequence[int], strengths: np.ndarray, edge: Edge, confidence: float
) -> pd.DataFrame:
    """`strengths` (1 + lags, p, p) are those of the voters' graph, which has this edge."""
    curves, categories = fit.curves, fit.population.categories or ((),) * len(fit.names)
    holders = curves.holders(voters, edge) or [i for i in voters if fit.spreads[i, edge.effect]]
    causes = [curves.causes(i, edge) for i in holders]
    if categories[edge.cause]:
        at = np.unique(np.concatenate([own[~np.isnan(own)] for own in causes]))
    else:
        ends = np.median([[np.nanmin(own), np.nanmax(own)] for own in causes], axis=0)
        at = np.linspace(ends[0], ends[1], _POINTS)
    estimate = fit.estimate
    rows = (estimate.rows_used if estimate.effective_rows is None else estimate.effective_rows)[
        holders
    ]
    freedom = len(holders) - 1 or max(rows[0] - 1 - np.count_nonzero(strengths[:, edge.effect]), 1)
    multiple = stdtrit(freedom, (1 + confidence) / 2)

    def shown(values: np.ndarray, variable: int) -> np.ndarray | pd.Categorical:
        return as_labels(values, categories[variable]) if categories[variable] else values

    if count := len(categories[edge.effect]):
        chances = curves.chances(voters, strengths, edge.effect)
        value, variance = map(np.ravel, chances.when_set(edge.column(len(fit.names)), at))
        errors = np.sqrt(np.maximum(variance, 0) * estimate.rows_used[holders].sum() / rows.sum())
        # In log odds, so that the band stays between 0 and 1.
        margin = multiple * errors / np.maximum(value * (1 - value), 1e-12)
        table = {
            "cause": shown(at.repeat(count), edge.cause),
            "level": shown(np.tile(np.arange(count), len(at)), edge.effect),
        }
        low, high = expit(logit(value) - margin), expit(logit(value) + margin)
    else:
        curve = curves.typical(voters, edge, strengths[edge])
        average = np.median([curves.baseline(i, edge, curve) for i in holders])
        noise = np.mean([np.nanvar(fit.residuals(i)[:, edge.effect]) for i in holders])
        value, table = average + curve(at), {"cause": shown(at, edge.cause)}
        variances = curve.variances(at) + noise / rows.sum()
        if len(curve.knots) > 2 and not curve.of_levels:
            mean, spread = np.median([[np.nanmean(x), np.nanstd(x)] for x in causes], axis=0)
            unit = np.median(fit.spreads[holders, edge.effect])
            variances += unit**2 * _lack_of_fit(fit, edge, (at - mean) / spread)
        margin = multiple * np.sqrt(variances)
        low, high = value - margin, value + margin
    return pd.DataFrame(table | {"effect": value, "low": low, "high": high})


def _lack_of_fit(fit: Fit, edge: Edge, at: np.ndarray) -> np.ndarray:
    """The square of what a finer spline would add to the curve, less what noise accounts for.

    Five knots cannot follow a sharp bend or a curved tail, and with many rows that error is
    larger than the one from noise. It is much the same for all who have the curve, so they are
    pooled, in standard deviations.
    """
    pooled = []
    bent = np.flatnonzero(fit.looks.shapes[:, edge.lag, edge.effect, edge.cause]).tolist()
    for i in bent[:_MOST_POOLED]:
        x, left = fit.curves.causes(i, edge), fit.residuals(i)[:, edge.effect]
        both = np.array([(x - np.nanmean(x)) / np.nanstd(x), left / fit.spreads[i, edge.effect]])
        pooled.append(both[:, ~np.isnan(x)])
    causes, residuals = np.hstack(pooled)
    knots = np.unique(np.quantile(causes, _FINER_KNOTS))
    known, wanted = (np.vstack([np.ones(len(x)), basis(x, knots)]).T for x in (causes, at))
    inverse = np.linalg.pinv(known)
    from_noise = residuals.var() * ((wanted @ (inverse @ inverse.T)) * wanted).sum(axis=1)
    return np.maximum((wanted @ (inverse @ residuals)) ** 2 - from_noise, 0)


def rows_behind(fit: Fit, holders: Sequence[int], edge: Edge) -> tuple[np.ndarray, np.ndarray]:
    """The cause, and the effect less what its other causes add, moved as for a typical holder."""
    curves, is_category = fit.curves, fit.population.level_counts > 0
    typical = curves.typical(holders, edge, 0)
    baselines = np.array([curves.baseline(i, edge, typical) for i in holders])
    causes, effects = [], []
    for i, move in zip(holders, np.median(baselines) - baselines, strict=True):
        own = curves.causes(i, edge)
        used = ~np.isnan(fit.seen_residuals(i)[:, edge.effect])
        used = used if used.sum() > 1 else ~np.isnan(own)  # never seen with all its causes
        causes.append(own[used])
        if is_category[edge.effect]:
            effects.append(curves.columns(i)[used, edge.effect])
        else:
            added = curves.own(i, edge)(own[used])
            average = curves.columns(i)[used, edge.effect].mean()
            effects.append(average + move + added + fit.residuals(i)[used, edge.effect])
    if not is_category[edge.cause]:
        mean, spread = np.median([[own.mean(), own.std()] for own in causes], axis=0)
        causes = [mean + spread * (own - own.mean()) / (own.std() or 1) for own in causes]
    return np.concatenate(causes), np.concatenate(effects)
