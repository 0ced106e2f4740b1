"""What an edge costs: a price for its strength, and its prior odds in this population.

Penalties are in units of -2 log likelihood. docs/method.md gives the reasons for their form.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

_LARGEST_GAIN = 10.0  # so that one near-exact relation does not set the price of all
_PANEL = 512  # individuals compared with each one, so that the time stays linear
_HALF_KIN = 0.45  # graphs this alike count as half a vote
_KIN_SHARPNESS = 15.0
_STRANGERS = 0.3  # the votes' worth of the population's base rate
_MOST_SURCHARGE = 5.0  # on an edge that none of an individual's kin have


class Kinship(NamedTuple):
    """Whose graphs resemble whose."""

    panel: np.ndarray  # the individuals who vote
    weights: np.ndarray  # (m, panel) from 0 to 1; nobody votes for themselves

    @classmethod
    def of(cls, edges: np.ndarray) -> Kinship:
        count, variables, _ = edges.shape
        same_row = edges[:, :, :variables]
        # Half the likeness is the skeleton's, so that a few flipped edges do not part a group.
        directed = same_row.reshape(count, -1).astype(np.float32)
        either = (same_row | same_row.swapaxes(1, 2)).reshape(count, -1).astype(np.float32)
        panel = np.arange(0, count, -(-count // _PANEL))
        sizes = directed.sum(axis=1, dtype=float)
        likeness = directed @ (directed + either)[panel].T / (sizes[:, None] + sizes[panel] + 1)
        weights = expit(_KIN_SHARPNESS * (likeness - _HALF_KIN))
        weights[panel, np.arange(len(panel))] = 0.0
        return cls(panel, weights)

    def nearest(self, i: int) -> list[int]:
        """Individual i's closest kin, if there is anyone worth copying."""
        best = self.weights[i].argmax()
        return [self.panel[best]] if self.weights[i, best] > 0.2 else []


class Prior(NamedTuple):
    """How common and how strong edges are in this population."""

    rates: np.ndarray  # (p, columns) the probability of an edge
    gain: float  # the variance that a typical edge explains, over the variance that it leaves

    @classmethod
    def guess(cls, allowed: np.ndarray) -> Prior:
        return cls(np.full(allowed.shape, min(0.2, 1.5 / len(allowed))), 1.0)

    @classmethod
    def of(cls, edges: np.ndarray, gains: np.ndarray, allowed: np.ndarray) -> Prior:
        """Estimate it from the graphs so far, with the guess counting for a few edges."""
        variables, width = allowed.shape
        rates, gain = cls.guess(allowed)
        lagged = np.arange(width) >= variables
        own_past = lagged & (np.arange(width) % variables == np.arange(variables)[:, None])
        counts, made_up = edges.sum(axis=0), 1 / rates[0, 0]
        for kind in (~lagged & allowed, own_past, lagged & ~own_past):
            rates[kind] = min((counts[kind].sum() + 1) / (len(edges) * kind.sum() + made_up), 0.5)
        found = np.minimum(gains[edges], _LARGEST_GAIN)
        return cls(rates, (found.sum() + 5 * gain) / (len(found) + 5))


def edge_penalties(
    rows: np.ndarray, prior: Prior, edges: np.ndarray, kin: Kinship | None
) -> np.ndarray:
    """(m, p, columns) the penalty on each edge of each individual."""
    rows, rates = rows[:, None, None], prior.rates
    price = np.log1p(rows * prior.gain)
    alone = price + 2 * np.log(1 / rates - 1)
    if kin is None:
        return alone
    votes = (kin.weights @ edges[kin.panel].reshape(len(kin.panel), -1)).reshape(edges.shape)
    voters = kin.weights.sum(axis=1)[:, None, None]
    shared = (votes + _STRANGERS * rates) / (voters + _STRANGERS)
    # However common an edge is, the individual's own rows must show it this clearly.
    least = np.minimum(np.clip(2.5 * np.log(rows) - 5.5, 1.0, 7.0), alone)
    return np.clip(price + 2 * np.log(1 / shared - 1), least, alone + _MOST_SURCHARGE)


def size_factors(rows: float, width: int) -> np.ndarray:
    """The further penalty factor on a k-th parent: with few rows left, chance alone fits well."""
    spare = rows - 2.5 - np.arange(1, width + 2)
    penalty = (rows / np.maximum(spare, 1) - 1) * np.log(rows)
    return np.where(spare >= 2, np.exp(penalty / rows), 1e20)
