"""Where to cut the tree of the individuals' strengths, and how stable a cut is."""

from __future__ import annotations

import numpy as np

from ..results.ward import cut_into, distances_between, ward_tree
from .permutation import LEVEL

_MOST_GROUPS = 10  # unless more are asked for
_REFERENCES = 199
_SUBSAMPLES = 40
_SUBSAMPLE_SHARE = 2 / 3  # larger subsamples overlap so much that any split looks stable


def count_groups(profiles: np.ndarray, rng: np.random.Generator) -> int:
    """The gap statistic (Tibshirani, Walther and Hastie), against one Gaussian cloud.

    The cloud has the profiles' own covariance, so a mere gradient is not cut into groups.
    """
    most = min(_MOST_GROUPS, len(profiles) // 2)
    axes, sizes, _ = np.linalg.svd(profiles - profiles.mean(axis=0), full_matrices=False)
    if most < 2 or not sizes.any():
        return 1
    clouds = (rng.normal(size=axes.shape) * sizes for _ in range(_REFERENCES))
    scatter = np.array([_log_scatter(points, most) for points in (axes * sizes, *clouds)])
    spread = scatter[1:].std(axis=0)
    gaps = scatter[1:].mean(axis=0) - scatter
    clearest = (gaps / spread).max(axis=1)
    if (clearest >= clearest[0]).mean() > LEVEL:
        return 1
    return 2 + int(np.argmax(gaps[0] >= gaps[0].max() - spread))


def stability(distances: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> float:
    """The mean adjusted Rand index between the labels and a fresh split of a subsample."""
    from sklearn.metrics import adjusted_rand_score

    count = len(labels)
    if not 1 < labels.max() + 1 < count:
        return np.nan

    def agreement(members: np.ndarray) -> float:
        own = labels[members]
        again = cut_into(distances[np.ix_(members, members)], len(set(own)))
        return adjusted_rand_score(own, again)

    kept = max(round(_SUBSAMPLE_SHARE * count), 3)
    subsamples = (rng.choice(count, kept, replace=False) for _ in range(_SUBSAMPLES))
    return float(np.mean([agreement(members) for members in subsamples]))


def _log_scatter(points: np.ndarray, most: int) -> np.ndarray:
    """The share of the scatter left within 2, 3, ..., `most` of Ward's groups, as logarithms."""
    within = np.cumsum(ward_tree(distances_between(points))[:, 2] ** 2)[::-1]
    return np.log(np.maximum(within[1:most] / within[0], np.finfo(float).eps))
