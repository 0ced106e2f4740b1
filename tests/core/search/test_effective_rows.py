"""Slow series count for what they are worth."""

import numpy as np
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL


def band_passed(drives, rng=None):
    spectrum = np.fft.rfft(drives, axis=1)
    spectrum[:, drives.shape[1] // 8 :] = 0  # a quarter of the frequencies are left
    return np.fft.irfft(spectrum, drives.shape[1], axis=1)


def autoregressive(drives, rng=None):
    return lfilter([1], [1, -0.8], drives, axis=1)


SLOW = pytest.mark.parametrize("slow", [band_passed, autoregressive])


def white(seed, shape=(6, 240, 8)):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("shared", [True, False])
def test_white_rows_count_in_full(random_graph, simulate, shared):
    model = ICSL().fit(simulate([random_graph(0)] * 6, 0, 240, shared))
    np.testing.assert_allclose(model.effective_rows_, 240, rtol=0.05)


@pytest.mark.parametrize(
    ("slow", "lags", "worth"),
    [(band_passed, 0, 0.25), (autoregressive, 0, 0.36 / 1.64), (autoregressive, 1, 1)],
)
def test_slow_rows_count_as_bartlett_says(slow, lags, worth):
    model = ICSL(lags=lags).fit(slow(white(0)))
    assert np.median(model.effective_rows_) == pytest.approx(240 * worth, rel=0.2)
    assert "Effective rows" in model.summary()


@SLOW
@pytest.mark.parametrize("lags", [0, 1, 2])
def test_independent_slow_series_get_no_edges(slow, lags):
    tables = [slow(white(seed, (6, 400, 8)))[:, 100:340] for seed in range(3)]
    false = sum(len(ICSL(lags=lags).fit(each).edges().query("cause != effect")) for each in tables)
    assert false / 18 <= 0.5


def test_independent_random_walks_get_few_edges_and_no_direction():
    tables = [ICSL().fit(white(seed).cumsum(axis=1)).edges() for seed in range(3)]
    # Of 28 pairs, on about ten effective rows. A bound of 1 is the aim, and the mean is about 1.3.
    assert sum(map(len, tables)) / 18 <= 2.5
    assert all(edges.undecided.all() for edges in tables)


@SLOW
@pytest.mark.parametrize("shared", [True, False])
def test_standard_errors_allow_for_slow_rows(graph, simulate, slow, shared):
    colliders, errors = graph(6, (0, 2), (1, 2), (3, 5), (4, 5)), []
    for seed in range(3):
        model = ICSL().fit(simulate([colliders] * 10, seed, 400, shared, alter=slow))
        edges = model.edges().query("effect in ['x2', 'x5']")
        errors += list((edges.strength - 0.8) / edges.std_error)
    assert len(errors) > 110
    assert 0.8 < np.std(errors) < 1.25


def test_band_passed_data_give_the_graph(random_graph, simulate, tally):
    truths = map(random_graph, range(12))  # a whole population errs at once, so it takes many
    found = tally(
        (ICSL().fit(simulate([truth] * 8, seed, 200, alter=band_passed)), truth)
        for seed, truth in enumerate(truths)
    )
    # F1 averages 0.94 to 0.95, and ranges from 0.89 to 1 between sets of twelve seeds. A bound of
    # 0.95 would sit at that mean, and fail about every other set.
    assert found.f1 >= 0.9
    assert found.wrong <= 0.05
