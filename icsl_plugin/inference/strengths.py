"""Every common edge, estimated in everyone.

Each value is a regression on that individual's cleaned rows, corrected for autocorrelation, short
series, the environment and loops. NaN means that those rows cannot give an estimate.
"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from ..errors import ICSLError
from ..results.fit import Fit
from .directions import doubted_pairs
from .lookup import COMMON_ENOUGH
from .regression import regress

_LARGEST_ERROR = 1.0  # in standard deviations; beyond it the causes are too alike to tell apart


@dataclass(frozen=True, eq=False)
class CommonStrengths:
    edges: pd.MultiIndex  # cause, effect, lag
    values: np.ndarray  # (m, edges); NaN where the individual's rows cannot tell
    errors: np.ndarray
    undecided: np.ndarray  # (edges,) bool: the pair is here both ways


def strengths_table(
    fit: Fit, threshold: float = COMMON_ENOUGH, standardised: bool = False
) -> pd.DataFrame:
    found = common_strengths(fit, threshold, standardised)
    return pd.DataFrame(found.values, index=individual_index(fit), columns=found.edges)


def common_strengths(fit: Fit, threshold: float, standardised: bool) -> CommonStrengths:
    common = common_edges(fit, threshold)
    undecided = doubted_pairs(fit) & (common[0] | common[0].T)
    found = regress(fit, common, undecided)
    common[0] |= undecided
    cause, effect, lag = np.nonzero(common.transpose(2, 1, 0))
    units = 1.0 if standardised else found.units[:, lag, effect, cause]
    errors = found.errors[:, lag, effect, cause]
    units = np.where(errors <= _LARGEST_ERROR, units, np.nan)
    # Levels in the columns' order make the codes sorted, which pandas wants for lookups.
    edges = pd.MultiIndex(
        levels=[fit.names, fit.names, range(len(common))],
        codes=[cause, effect, lag],
        names=["cause", "effect", "lag"],
    )
    return CommonStrengths(
        edges,
        found.strengths[:, lag, effect, cause] * units,
        errors * units,
        undecided[effect, cause] & (lag == 0),
    )


def common_edges(fit: Fit, threshold: float = COMMON_ENOUGH) -> np.ndarray:
    """(1 + lags, p, p): the edges of more than `threshold` of the individuals (of all, at 1).

    A pair stands in its commoner direction, and in the other too if enough are sure of that.
    """
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ICSLError(f"threshold is a share between 0 and 1; got {threshold!r}.")
    varies = fit.spreads > 0
    voters = np.maximum(varies.T @ varies.astype(float), 1)

    def enough(holders: np.ndarray) -> np.ndarray:
        share = holders.sum(axis=0) / voters
        return (share > threshold) | (share >= 1)

    held = fit.estimate.strengths_by_lag() != 0
    same_row, reverse = held[:, 0], held[:, 0].swapaxes(1, 2)
    sure = same_row & (~fit.estimate.undecided | reverse)
    consensus = fit.consensus(warn=False)
    elected, place = consensus.adjacency_matrix_ != 0, np.argsort(consensus.causal_order_)
    lead = (len(held) + 1) * sure.sum(axis=0) + same_row.sum(axis=0) + (place[:, None] > place) / 2
    commoner = np.where(elected | elected.T, elected, lead > lead.T)
    common = enough(held)
    common[0] = enough(same_row | reverse) & commoner | enough(sure)
    return common


def individual_index(fit: Fit) -> pd.Index:
    return pd.Index(fit.population.individuals, name="individual", tupleize_cols=False)
