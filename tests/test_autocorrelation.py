"""The estimator of autocorrelation, against its definition."""

import numpy as np
import pytest
from scipy.signal import lfilter

from icsl_plugin.core.autocorrelation import autocorrelations


def by_definition(series, lags, present, breaks, over_pairs):
    stretch, found = np.cumsum(breaks), []
    for lag in range(lags + 1):
        products = [
            series[t] * series[t - lag]
            for t in range(lag, len(series))
            if present[t] and present[t - lag] and stretch[t] == stretch[t - lag]
        ]
        found.append(sum(products) / (max(len(products), 1) if over_pairs else 1))
    return np.array(found[1:]) / found[0]


@pytest.mark.parametrize("over_pairs", [False, True])
@pytest.mark.parametrize("lags", [1, 5, 20, 70])
def test_each_series_has_its_own_gaps_and_breaks(lags, over_pairs):
    rng = np.random.default_rng(0)
    present, breaks = rng.random((3, 1, 60)) > 0.2, rng.random((3, 1, 60)) < 0.05
    series = rng.normal(size=(3, 2, 60)) * present
    found = autocorrelations(series, lags, present=present if over_pairs else None, breaks=breaks)
    for i, j in np.ndindex(3, 2):
        expected = by_definition(series[i, j], lags, present[i, 0], breaks[i, 0], over_pairs)
        np.testing.assert_allclose(found[i, j], expected, atol=1e-10)


def test_gaps_do_not_lower_the_estimate_when_they_are_named():
    rng = np.random.default_rng(0)
    present = rng.random(20_000) > 0.5
    series = lfilter([1], [1, -0.8], rng.normal(size=20_000)) * present
    found = autocorrelations(series, 3, present=present)
    np.testing.assert_allclose(found, [0.8, 0.64, 0.512], atol=0.04)


@pytest.mark.parametrize("lags", [1, 30])
def test_a_series_of_zeros_has_no_memory(lags):
    assert not autocorrelations(np.zeros((2, 40)), lags).any()
