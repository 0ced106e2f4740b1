"""Ward's tree over the individuals' profiles. Every partition that is reported is a cut of it.

A profile is a row of numbers: an individual's edges, or its strengths.
"""

from __future__ import annotations

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform


def by_size(labels: np.ndarray) -> np.ndarray:
    """Renumber 0, 1, ..., from the largest group down."""
    _, first, labels, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[labels]


def distances_between(profiles: np.ndarray) -> np.ndarray:
    """(m, m) Euclidean distances."""
    return squareform(pdist(profiles)) if profiles.size else np.zeros((len(profiles),) * 2)


def ward_tree(distances: np.ndarray) -> np.ndarray:
    """scipy's linkage matrix, from an (m, m) matrix of distances."""
    return linkage(squareform(distances, checks=False), "ward")


def cut_into(distances: np.ndarray, n_groups: int) -> np.ndarray:
    """Labels 0, 1, ..., from the largest group down."""
    return by_size(cut_tree(ward_tree(distances), n_groups)[:, 0])
