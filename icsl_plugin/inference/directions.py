"""Gives a bootstrap draw's undecided edges a direction at random.

The search breaks a tie in the same way in every draw, and so does a bias such as a coarse
scale's. Left alone, that would pass for certainty.
"""

from __future__ import annotations

import numpy as np

from ..core.dags import reachability
from ..core.model.constraints import Constraints
from ..results.fit import Fit
from ..results.graph import order_around_loops


def doubted_pairs(fit: Fit) -> np.ndarray:
    """(p, p) symmetric: the pairs whose direction most of their holders doubt."""
    held = fit.estimate.adjacency != 0
    one_way = held & ~held.swapaxes(1, 2)
    doubts, holders = (fit.estimate.undecided & one_way).sum(axis=0), held.sum(axis=0)
    return (2 * (doubts + doubts.T) > holders + holders.T) & _reversible(fit)


def open_pairs(fit: Fit) -> np.ndarray:
    """(m, p, p) symmetric: undecided in the individual's graph or, if not in it, in most others."""
    held, undecided = fit.estimate.adjacency != 0, fit.estimate.undecided
    unlinked = ~held & ~held.swapaxes(1, 2)
    own = (undecided | undecided.swapaxes(1, 2)) & _reversible(fit)
    return own | (unlinked & doubted_pairs(fit))


def _reversible(fit: Fit) -> np.ndarray:
    allowed = fit.options.constraints.with_roots(fit.estimate.common_columns).allowed
    return allowed & allowed.T


def redirected(
    edges: np.ndarray, undecided: np.ndarray, rank: np.ndarray, constraints: Constraints
) -> np.ndarray:
    """Point the undecided edges along an order that fits the other edges, and else `rank`."""
    in_loop = np.diag(reachability(edges))
    loose = edges & undecided & ~in_loop & ~in_loop[:, None]
    place = np.argsort(order_around_loops(edges & ~loose, rank))
    turned = (edges & ~loose) | ((loose | loose.T) & (place[:, None] > place))
    return edges if constraints.has_paths and not constraints.paths_hold_in(turned) else turned


def with_directions(strengths: np.ndarray, edges: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(1 + lags, p, p) strengths with these same-row edges; changed equations are fitted again.

    `columns` holds the drawn rows beside their lags.
    """
    used = columns[~np.isnan(columns).any(axis=1)]
    spreads = np.where(np.ptp(used, axis=0), used.std(axis=0), 1)
    used = (used - used.mean(axis=0)) / spreads
    slopes = np.hstack(list(strengths))
    for effect in np.flatnonzero((edges != (strengths[0] != 0)).any(axis=1)):
        causes = np.concatenate([edges[effect], slopes[effect, len(edges) :] != 0])
        fitted = np.linalg.lstsq(used[:, causes], used[:, effect], rcond=None)[0]
        slopes[effect] = 0
        slopes[effect, causes] = fitted * spreads[effect] / spreads[causes]
    return np.array(np.hsplit(slopes, len(strengths)))
