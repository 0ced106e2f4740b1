"""The witnesses' kernels, each against a naive numpy version."""

import numpy as np
import pytest

from icsl_plugin.core.evidence.dependence import products
from icsl_plugin.core.evidence.pairs import Pairs
from icsl_plugin.core.evidence.witnesses import memory, variance

STARTS = np.array([[0, 20, 45], [0, 12, 30]])


@pytest.fixture
def pairs():
    """Two entries of 60 rows. The first has a gap, and the second is short and has one parent."""
    rng, present = np.random.default_rng(0), np.ones((2, 1, 60))
    present[0, 0, 25:28] = present[1, 0, 48:] = 0
    ends, others = rng.laplace(size=(2, 2, 60)), rng.normal(size=(2, 1, 2, 60))
    ends[:, 1] += ends[:, 0] + others[:, 0, 0]
    others[1, 0, 1] = 0
    follows = present * np.pad(present[:, :, :-1], [(0, 0), (0, 0), (1, 0)])
    return Pairs(ends * present, others * present[:, None], present, follows)


def test_products_of_waves_by_stretch():
    first, second = np.random.default_rng(0).normal(size=(2, 2, 4, 3, 60))
    found = products(first, second, STARTS)
    for k, starts in enumerate(STARTS):
        by_row = np.einsum("iat,ibt->iabt", first[k], second[k]).reshape(4, 9, 60)
        np.testing.assert_allclose(found[k], np.add.reduceat(by_row, starts, axis=2))


def test_covariances_with_the_last_two_rows(pairs):
    found, rows = memory._covariances(pairs)
    for k, parents in enumerate([2, 1]):
        now = np.array([t for t in range(2, 60) if pairs.present[k, 0, t - 2 : t + 1].all()])
        series = np.vstack([pairs.causes[k][:, now - lag] for lag in range(3)]).T
        others = [pairs.others[k, 0][:, now - lag] for lag in range(2)]
        design = np.vstack([*others, np.ones(len(now))]).T
        left = series - design @ np.linalg.lstsq(design, series, rcond=None)[0]
        np.testing.assert_allclose(found[k], left.T @ left, atol=1e-4)
        assert rows[k] == len(now) - 4 - 2 * parents


def precisions(residual, present):
    distances = np.abs(np.arange(60) - np.arange(60)[:, None])
    nearby = (distances > 0) & (distances <= variance._WINDOW // 2)
    overall = variance._STEADYING * (residual**2).sum() / present.sum()
    return (nearby @ present + variance._STEADYING) / (nearby @ residual**2 + overall)


@pytest.mark.parametrize("way", [0, 1])
def test_costs_and_misfits_under_changing_variances(pairs, way):
    found, ends = variance._costs_and_misfits(pairs, STARTS), pairs.left(pairs.causes)
    for k, starts in enumerate(STARTS):
        cause, effect, present = ends[k, way], ends[k, 1 - way], pairs.present[k, 0]
        weights = precisions(effect - (cause @ effect) / (cause @ cause) * cause, present)
        noise = effect - (weights * cause @ effect) / (weights * cause @ cause) * cause
        of_cause, of_noise = precisions(cause, present), precisions(noise, present)
        costs = cause**2 * of_cause + noise**2 * of_noise - np.log(of_cause * of_noise)
        by_row = [costs * present, cause * noise * of_noise, cause**2 * of_noise]
        costs, departures, information = np.add.reduceat(by_row, starts, axis=1)
        np.testing.assert_allclose(found[k, way], [costs, departures**2 / information], rtol=1e-6)
