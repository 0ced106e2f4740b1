"""How hard a placement of nodes is to read, judged with straight edges."""

from __future__ import annotations

import numpy as np

_EDGES_JUDGED = 200


def clutter(centres: np.ndarray, sizes: np.ndarray, frequency: np.ndarray) -> float:
    """Crossings, blocked or upward edges and length, each weighted by how often it is seen."""
    effects, causes = np.nonzero(frequency)
    judged = np.argsort(-frequency[effects, causes], kind="stable")[:_EDGES_JUDGED]
    effects, causes = effects[judged], causes[judged]
    shares = frequency[effects, causes]
    weights = shares + (shares > 0.5)  # the consensus is the picture that everyone sees

    # As complex numbers, [edge, node]: how far along an edge a node lies, and how far beside it.
    points = centres @ [1, 1j]
    spans = points[effects] - points[causes]
    lengths = np.abs(spans)
    seen_from_edge = (points - points[causes, None]) * (lengths / spans)[:, None]
    along, beside = seen_from_edge.real, seen_from_edge.imag.round(6)

    straddles = beside[:, causes] * beside[:, effects] < 0
    crossings = weights @ (straddles & straddles.T) @ weights / 2
    is_between = (along > 1) & (along < lengths[:, None] - 1)
    blocked = (is_between & (np.abs(beside) < sizes.mean(axis=1) / 2)).sum(axis=1)
    upward = spans.imag <= 0
    return float(crossings + weights @ (0.5 * blocked + upward + lengths / 300))
