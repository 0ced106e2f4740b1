"""The subgroups of a fit, and the level of each edge, which says whom it is common to."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..core.types import LEVELS
from .latent_classes import count_classes, edge_profiles, pair_states
from .ward import by_size, cut_into, distances_between

if TYPE_CHECKING:
    from .fit import Fit

_SUBGROUP, _POPULATION = LEVELS.index("subgroup"), LEVELS.index("population")
_PANEL = 1024  # individuals who are clustered; the rest join the nearest, so time stays linear
_NOTABLE = 0.1  # a smaller share of the individuals does not deny an edge to the population


def edge_states(fit: Fit) -> np.ndarray:
    """(m, 3, pairs) as `pair_states`, and then a pair for each lagged edge."""
    held, could_show = fit.estimate.strengths_by_lag() != 0, _could_show(fit)
    # A skipped column must not found a group, so its edges follow the majority.
    edges = np.where(could_show, held, _of_most(held, could_show))
    lagged = edges[:, 1:].reshape(len(edges), -1)
    of_lags = np.stack([~lagged, lagged, np.zeros_like(lagged)], axis=1)
    return np.concatenate([pair_states(edges[:, 0], fit.estimate.undecided), of_lags], axis=2)


def find_groups(fit: Fit) -> np.ndarray:
    """(m,) each individual's subgroup, from the largest down."""
    states = edge_states(fit)
    profiles, panel = edge_profiles(states), slice(None, None, -(-len(states) // _PANEL))
    labels = cut_into(distances_between(profiles[panel]), count_classes(states[panel]))
    if len(labels) == len(states):
        return labels
    nearness = 2 * profiles @ profiles[panel].T - profiles[panel].sum(axis=1)
    return by_size(labels[nearness.argmax(axis=1)])


def edge_levels(fit: Fit) -> np.ndarray:
    """(m, 1 + lags, p, p) positions in LEVELS.

    An edge is the population's if most individuals have it, and no subgroup stands apart by
    lacking it. Otherwise it is a subgroup's for the members of each in which most have it.
    """
    held, could_show = fit.estimate.strengths_by_lag() != 0, _could_show(fit)
    # Where its direction is open, an edge that stands the other way is the same edge.
    linked = held.copy()
    linked[:, 0] |= fit.estimate.undecided.swapaxes(1, 2)
    of_population = _of_most(held, could_show)
    levels, sizes = np.zeros(held.shape, np.int8), np.bincount(fit.groups)
    for group in np.flatnonzero((sizes > 1) & (sizes < len(held))):
        members = fit.groups == group
        levels[members] = _SUBGROUP * _of_most(held[members], could_show[members])
        if sizes[group] >= _NOTABLE * len(held):
            of_population &= ~_of_most(~linked[members] & could_show[members], could_show[members])
    levels[:, of_population] = _POPULATION
    return levels * held


def _could_show(fit: Fit) -> np.ndarray:
    """(m, 1, p, p)"""
    varies = fit.spreads > 0
    return (varies[:, :, None] & varies[:, None, :])[:, None]


def _of_most(in_favour: np.ndarray, could_show: np.ndarray) -> np.ndarray:
    return 2 * in_favour.sum(axis=0) > could_show.sum(axis=0)
