"""What an edge costs: a price for its strength, and its prior odds in this population."""

from __future__ import annotations

import numpy as np

T = dict(
    occam=1.0,
    extra=0.0,
    alpha=0.3,
    mid=0.45,
    slope=15.0,
    floor_a=2.5,
    floor_b=5.5,
    top=5.0,
    soft=0.0,
    env=1.0,
    size=1.5,
)
_PANEL = 1024  # individuals compared with each one, so that the time stays linear


def base_rates(parents: np.ndarray | None, allowed: np.ndarray) -> np.ndarray:
    """(p, columns) prior probability of an edge: the density so far, lagged edges apart."""
    variables, width = allowed.shape
    own_past = np.tile(np.eye(variables, dtype=bool), width // variables)
    same_row = np.broadcast_to(np.arange(width) < variables, allowed.shape)
    guess = min(0.2, 1.5 / variables)
    rates = np.full(allowed.shape, guess)
    if parents is not None:
        counts = parents.sum(axis=0)
        for kind in (same_row & allowed, ~same_row & own_past, ~same_row & ~own_past):
            rate = (counts[kind].sum() + 1) / (len(parents) * kind.sum() + 1 / guess)
            rates[kind] = min(rate, 0.5)
    return rates


def shared_rates(parents: np.ndarray, rates: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """(m, p, columns) probability of each edge among the individuals with a similar graph."""
    count, variables, _ = parents.shape
    edges = parents[:, :, :variables]
    # Half the likeness is the skeleton's, so that a few flipped edges do not part a group.
    directed = edges.reshape(count, -1).astype(np.float32)
    either = (edges | edges.swapaxes(1, 2)).reshape(count, -1).astype(np.float32)
    panel = np.arange(0, count, -(-count // _PANEL))
    sizes = directed.sum(axis=1, dtype=float)
    overlap = directed @ (directed + either)[panel].T
    likeness = overlap / (sizes[:, None] + sizes[panel] + 1)
    weights = 1 / (1 + np.exp(-T["slope"] * (likeness - T["mid"])))
    weights[panel, np.arange(len(panel))] = 0.0
    support = (weights @ votes[panel].reshape(len(panel), -1)).reshape(parents.shape)
    return (support + T["alpha"] * rates) / (weights.sum(axis=1) + T["alpha"])[:, None, None]


def edge_penalties(rows: np.ndarray, rates: np.ndarray, shared: np.ndarray | None) -> np.ndarray:
    """(m, p, columns) penalties, in units of -2 log likelihood."""
    price = T["occam"] * np.log(rows)[:, None, None] + T["extra"]
    alone = price + 2 * np.log((1 - rates) / rates)
    if shared is None:
        return alone
    least = np.clip(T["floor_a"] * np.log(rows) - T["floor_b"], 1.0, 7.0)[:, None, None]
    return np.clip(
        price + 2 * np.log((1 - shared) / shared), np.minimum(least, alone), alone + T["top"]
    )


def size_penalties(rows: int, width: int) -> np.ndarray:
    """The further penalty on a k-th parent: with few rows left, chance alone fits well."""
    spare = rows - T["size"] - 1.0 - np.arange(1, width + 2)
    inflation = np.where(spare >= 2, rows / np.maximum(spare, 1), np.inf)
    return (inflation - 1) * np.log(rows)
