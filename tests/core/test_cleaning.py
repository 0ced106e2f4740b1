"""Artefacts, drift, run offsets, confounds and coarse scales."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from icsl_plugin.core.cleaning import adjusted_tables, clean
from icsl_plugin.core.model.design import lagged_columns, make_design
from icsl_plugin.core.types import ARTEFACTS, Options, Recording
from icsl_plugin.data.intake import as_population
from icsl_plugin.datasets import make_population

RAMP = np.linspace(-1, 1, 200)[:, None]


def population(seed=0, **settings):
    return np.array(make_population(**{"n_samples": 200, **settings}, random_state=seed).data)


def cleaned(tables, **options):
    recordings = [each if isinstance(each, Recording) else Recording(each) for each in tables]
    return clean(recordings, Options(None, **options))


def noise(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape)


def test_no_lag_crosses_a_break():
    table = np.arange(5.0)[:, None]
    breaks = np.array([0, 0, 0, 1, 0], dtype=bool)
    nan = np.nan
    expected = [[0, nan, nan], [1, 0, nan], [2, 1, 0], [3, nan, nan], [4, 3, nan]]
    np.testing.assert_array_equal(lagged_columns(table, 2, breaks), expected)
    assert make_design(table, 1, breaks).present.tolist() == [False, True, True, False, True]
    assert np.isnan(lagged_columns(table, 7)[:, 5:]).all()


def test_the_borders_of_runs_are_breaks():
    declared = np.arange(200) == 20
    recordings = [Recording(x, declared, np.arange(200) // 120) for x in population()]
    assert np.flatnonzero(cleaned(recordings).breaks[0]).tolist() == [20, 120]


def test_spikes_and_artefact_rows_are_listed_and_left_out():
    X = population()
    X[1, 30, 4] -= 12
    X[2, 70] += 9 * noise(10)
    X[3, 5, 0] = 1e9
    result = cleaned(X)
    assert result.artefacts[:, :2].tolist() == [[1, 30], [2, 70], [3, 5]]
    assert [ARTEFACTS[k] for k in result.artefacts[:, 3]] == ["spike", "artefact row", "spike"]
    assert result.artefacts[0, 2] == 4
    assert result.artefact_sizes[0] < -10
    X[[1, 2, 3], [30, 70, 5]] = np.nan
    np.testing.assert_array_equal(result.tables, X)


def test_a_shock_that_reaches_its_effects_stays():
    drawn = make_population(n_samples=200)
    X, B = np.array(drawn.data), drawn.adjacency_matrices[0]
    X[0, 50] += 12 * np.linalg.inv(np.eye(10) - B)[:, np.abs(B).sum(axis=0).argmax()]
    assert [0, 50] not in cleaned(X).artefacts[:, :2].tolist()
    assert [0, 50] in cleaned(X, artefacts="drop").artefacts[:, :2].tolist()


def events(delay, quiet=1.0, effects=2, size=4):
    """Column 0 jumps by 5 to 10 in 3% of the rows, and reaches the next columns."""
    rng = np.random.default_rng(2)
    X = rng.normal(size=(9, 200, size))
    X[..., 0] = quiet * X[..., 0] + (rng.random((9, 200)) < 0.03) * rng.uniform(5, 10, (9, 200))
    X[:, delay:, 1 : 1 + effects] += 0.8 * X[:, : 200 - delay, :1]
    return X


@pytest.mark.parametrize("delay", [0, 1])
@pytest.mark.parametrize("quiet", [1.0, 0.3])
@pytest.mark.parametrize(("effects", "size"), [(1, 2), (2, 4), (5, 10)])
def test_events_that_reach_their_effects_stay(delay, quiet, effects, size):
    X = events(delay, quiet, effects, size)
    extreme = len(cleaned(X, artefacts="drop").artefacts)
    assert extreme > 30 and len(cleaned(X).artefacts) < 0.05 * extreme


@pytest.mark.parametrize("delay", [0, 1])
def test_events_excuse_no_spikes_in_other_columns(delay):
    X = events(delay, size=7)
    spikes = np.random.default_rng(3).random((9, 200, 4)) < 0.005
    X[..., 3:] += 8 * spikes
    assert np.isnan(np.array(cleaned(X).tables)[spikes.any(axis=2), 0]).mean() > 0.8


def test_an_artefact_of_two_rows_does_not_vouch_for_itself():
    found = 0
    for seed in range(6):
        X = population(seed)
        X[:, [30, 31, 120, 121]] += 12 * noise(9, 1, 10, seed=seed + 1)
        found += len(cleaned(X).artefacts)
    assert found >= 0.85 * 6 * 36


def test_a_jolt_to_variables_that_rise_together_is_no_crash():
    X = noise(9, 200, 6) + noise(9, 200, 1, seed=2)
    X[:, 0] += 15
    assert cleaned(X).artefacts[:, 1].tolist() == [0] * 9


@pytest.mark.parametrize("settings", [{"noise": "student"}, {"environment": "student"}])
def test_heavy_tails_stay(settings):
    drawn = [population(seed, **settings) for seed in range(8)]
    extreme = sum(len(cleaned(X, artefacts="drop").artefacts) for X in drawn)
    assert extreme > 30
    assert sum(len(cleaned(X).artefacts) for X in drawn) < extreme / 6


@pytest.mark.parametrize("rows", [5, 10, 20])
def test_nothing_is_extreme_by_chance_in_few_rows(rows):
    for seed in range(10):
        assert not len(cleaned(population(seed, n_samples=rows), artefacts="drop").artefacts)


def test_rare_events_and_their_effects_stay():
    X = noise(9, 200, 3)
    X[:, :, 0] = noise(9, 200, seed=2) > 2
    X[:, :, 1] += 10 * X[:, :, 0]
    assert not len(cleaned(X).artefacts)


def test_auto_leaves_the_papers_methods_alone_and_settings_override_it():
    X = population() + RAMP * noise(9, 1, 10)
    X[0, 3, 3] = 50
    for options in ({"method": "j"}, {"artefacts": "keep", "detrend": False}):
        np.testing.assert_array_equal(cleaned(X, **options).tables, X)
    forced = cleaned(X, method="j", artefacts="drop", detrend=True)
    assert forced.trend_degrees.all()
    assert np.isnan(forced.tables[0][3]).all()
    assert cleaned(population(), detrend=True).trend_degrees.tolist() == [1] * 9


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_drift_is_removed_at_its_degree(degree):
    X = population()
    result = cleaned(X + 2 * RAMP**degree * noise(9, 1, 10))
    assert result.trend_degrees.tolist() == result.spent.tolist() == [degree] * 9
    assert np.nanstd(result.tables - X, axis=1).max() < 0.3


def test_one_individuals_drift_is_their_own():
    X = population()
    X[4] += 3 * RAMP * noise(10)
    assert np.flatnonzero(cleaned(X).trend_degrees).tolist() == [4]


@pytest.mark.parametrize("seed", range(8))
def test_stationary_series_are_not_detrended(seed):
    spectrum = np.fft.rfft(population(seed), axis=1)
    spectrum[:, 25:] = 0
    slow = population(seed, autocorrelation=0.8, n_samples=60)
    for X in (population(seed), slow, np.fft.irfft(spectrum, axis=1)):
        assert not cleaned(X).trend_degrees.any()


def troubled():
    X, runs, confounds = population(), np.arange(200) // 100, noise(9, 200, 2)
    X += confounds @ noise(2, 10) + 30 * noise(2, 10, seed=3)[runs]
    X += np.tile(RAMP[::2], (2, 1)) * noise(9, 2, 10, seed=4)[:, runs]
    X[2, 17, 5] += 40
    X[:, 60] = confounds[:, 60] = np.nan
    return [Recording(x, None, runs, c) for x, c in zip(X, confounds, strict=True)]


def test_runs_confounds_and_trends_are_one_regression():
    recordings = troubled()
    result = cleaned(recordings)
    assert result.artefacts[:, :3].tolist() == [[2, 17, 5]]
    assert result.spent.tolist() == [5] * 9
    own, kept = recordings[2], ~np.isnan(result.tables[2][:, 0])
    offsets = np.eye(2)[own.runs]
    regressors = np.hstack([offsets, offsets * RAMP, own.confounds])[kept]
    values = own.values[kept]
    rest = values - regressors @ np.linalg.lstsq(regressors, values, rcond=None)[0]
    np.testing.assert_allclose(result.tables[2][kept], rest + values.mean(axis=0), atol=1e-9)
    np.testing.assert_array_equal(adjusted_tables(recordings, result), result.tables)


def test_many_runs_need_no_matrix_of_rows_by_runs():
    runs, X = np.arange(5000) // 5, noise(2, 5000, 3)
    tables = [np.c_[x + 9 * noise(1000, 3, seed=2)[runs], runs, noise(5000, seed=3)] for x in X]
    frames = [pd.DataFrame(table, columns=[*"abc", "run", "motion"]) for table in tables]
    tracemalloc.start()
    recordings = as_population(frames, runs="run", confounds=["motion"]).recordings
    result = cleaned(recordings, detrend=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 1000 * 8 / 4
    assert result.spent.tolist() == [2000, 2000]
    np.testing.assert_allclose(np.nanstd(result.tables, axis=1), np.sqrt(3 / 5), rtol=0.05)


def test_order_units_and_offsets_change_nothing():
    recordings = troubled()
    units = 10.0 ** np.linspace(-100, 100, 10) * np.resize([1, -1], 10)
    moved = [
        replace(r, values=((r.values + 100) * units)[:, ::-1], confounds=r.confounds * [1e9, 1e-9])
        for r in recordings[::-1]
    ]
    back = np.array(cleaned(moved).tables)[::-1, :, ::-1] / units - 100
    np.testing.assert_allclose(back, cleaned(recordings).tables, atol=1e-8)


def test_constants_stimuli_and_clocks_are_untouched_and_keep_their_effects():
    X = population() + RAMP**2 * 3 * noise(9, 1, 10)
    X[:, :, 0], X[:, :, 1], X[3, :, 2] = RAMP[:, 0], np.arange(200) % 50 == 7, 0.1
    X[:, :, 3] += 4 * X[:, :, 0] + 20 * X[:, :, 1]
    result = cleaned([Recording(x, confounds=noise(200, 2, seed=i)) for i, x in enumerate(X)])
    tables = np.array(result.tables)
    assert result.trend_degrees.min() == 2
    assert not result.coarse_columns.any()
    np.testing.assert_array_equal(tables[:, :, :2], X[:, :, :2])
    assert (tables[3, :, 2] == 0.1).all()
    slopes = np.linalg.lstsq(np.c_[X[0, :, :2], np.ones(200)], tables[:, :, 3].T, rcond=None)[0]
    np.testing.assert_allclose(slopes[:2].mean(axis=1), [4, 20], rtol=0.1)


def test_rows_sorted_by_a_variable_are_no_drift():
    assert not cleaned([x[np.argsort(x[:, 0])] for x in population()]).trend_degrees.any()


def test_a_column_that_is_a_confound_becomes_exactly_constant():
    result = cleaned([Recording(x, confounds=3 * x[:, :1] + 1) for x in population()])
    assert np.ptp(result.tables[0][:, 0]) == 0


def test_coarse_columns_are_those_with_floors_ceilings_or_few_steps():
    z = noise(9, 200, 6)
    columns = [
        np.clip(np.round(4 + 1.3 * z[..., 0]), 1, 7),
        np.maximum(np.round(15 + 20 * z[..., 1]), 0),
        np.minimum(z[..., 2], 1),
        np.round(z[..., 3], 2),
        np.round(50 + 12 * z[..., 4]),
        z[..., 5],
    ]
    assert cleaned(np.stack(columns, axis=2)).coarse_columns.tolist() == [True] * 3 + [False] * 3
