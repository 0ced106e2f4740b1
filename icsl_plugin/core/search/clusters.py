"""Clusters of individuals: by average linkage up to a distance, or Ward's of a given number."""

from __future__ import annotations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage


def ward_clusters(features: np.ndarray, most: int) -> np.ndarray:
    """Labels of clusters of like sizes. Average linkage would spend most of them on outliers."""
    return fcluster(linkage(features, "ward"), most, "maxclust")


def clusters(distances: np.ndarray, *, limit: float) -> np.ndarray:
    """Label each by the first member of its cluster. No merge is over a longer distance."""
    count = len(distances)
    upper = np.arange(count)[:, None] < np.arange(count)
    sets, labels = [[k] for k in range(count)], np.arange(count)
    merges = linkage(np.maximum(distances[upper], 0), "average")
    # `fcluster` would spend ten times as long on checking the tree.
    for first, second, height, _ in merges.tolist():
        if height > limit:
            break
        sets.append(sets[int(first)] + sets[int(second)])
        labels[sets[-1]] = min(sets[-1])
    return labels


def likeness(edges: np.ndarray, panel: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The F1 between each of the (k, p, width) graphs and each on the panel."""
    # Half of it is the skeleton's, so that a few flipped edges do not part a group.
    either, size, used = edges.copy(), edges.shape[1], edges.any(axis=0)
    either[:, :, :size] |= edges[:, :, :size].swapaxes(1, 2)
    directed, either = (each[:, used].astype(np.float32) for each in (edges, either))
    sizes = directed.sum(axis=1, dtype=float)
    return directed @ (directed + either)[panel].T / (sizes[:, None] + sizes[panel] + 1)


def agreement(edges: np.ndarray, others: np.ndarray) -> float:
    """The F1 between two masks of edges, which is 1 if both are empty."""
    total = np.count_nonzero(edges) + np.count_nonzero(others)
    return 2 * np.count_nonzero(edges & others) / total if total else 1.0
