import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL, Knowledge, load
from icsl_plugin.errors import ICSLError
from icsl_plugin.inference.mixed_model import Panel, fit_slopes
from icsl_plugin.inference.prevalence import estimated_prevalence


def diaries(seed=0, people=80, rows=50):
    """Inertia of 0.3, x0 → x1 of 0.08 at lag 1, and x2 → x3 of 0.6 ± 0.15 within a row."""
    rng = np.random.default_rng(seed)
    values, strengths = rng.laplace(size=(people, rows + 20, 4)), rng.normal(0.6, 0.15, people)
    for t in range(1, rows + 20):
        values[:, t] += 0.3 * values[:, t - 1]
        values[:, t, 1] += 0.08 * values[:, t - 1, 0]
        values[:, t, 3] += strengths * values[:, t, 2]
    return values[:, 20:] + 3 * rng.normal(size=(people, 1, 4))


def by_edge(model):
    return model.population_effects().set_index(["cause", "effect", "lag"])


@pytest.fixture(scope="module")
def fitted():
    return ICSL(lags=1, progress=False).fit(diaries())


def test_a_cross_lag_under_the_floor_is_found_and_nothing_else(fitted):
    table = by_edge(fitted)
    assert len(table) == 4 * 4 + 1
    inertia = {(name, name, 1) for name in fitted.feature_names_in_}
    assert set(table.query("p_value <= 0.05").index) == inertia | {("x0", "x1", 1), ("x2", "x3", 0)}
    assert table.low["x0", "x1", 1] < 0.08 < table.high["x0", "x1", 1]
    assert table.prevalence["x2", "x3", 0] == 1 and table.prevalence["x1", "x0", 1] < 0.2


def test_it_agrees_with_statsmodels(fitted):
    from statsmodels.regression.mixed_linear_model import MixedLM

    values = diaries()
    columns = np.concatenate([values[:, 1:, 2:], values[:, :-1]], axis=2)
    columns = (columns - columns.mean(axis=1, keepdims=True)).reshape(-1, 6)
    causes, person = np.delete(columns, 1, axis=1), np.arange(80).repeat(49)
    theirs = MixedLM(columns[:, 1], causes, person, exog_re=causes[:, :1]).fit()
    ours = by_edge(fitted).xs("x3", level="effect")
    # Theirs keeps the bias of centring, which falls on the effect's own past.
    np.testing.assert_allclose(ours["mean"][:3], theirs.fe_params[:3], atol=0.008)
    assert 0 < ours["mean"].iloc[-1] - theirs.fe_params[-1] < 0.035
    np.testing.assert_allclose((ours.high - ours.low) / 4, theirs.bse_fe, rtol=0.2)
    assert ours.spread.iloc[0] == pytest.approx(np.sqrt(theirs.cov_re[0, 0]), abs=0.02)


def test_short_series_lose_no_inertia():
    series = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(2000, 1, 80)))[:, :, 49:]
    past, now = (x - x.mean(axis=2, keepdims=True) for x in (series[:, :, :-1], series[:, :, 1:]))
    assert (past * now).sum() / (past**2).sum() < 0.55
    ones = np.ones(len(now))
    slopes = fit_slopes(Panel(now[:, 0], past, past, now[:, 0] != 0, ones, ones, False))
    assert slopes.means[0] == pytest.approx(0.6, abs=0.015) and slopes.spreads[0] < 0.04


def test_an_accident_of_a_shared_environment_is_no_effect():
    covered = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(60, 3)) + 0.5 * rng.normal(size=(20, 60, 3))
        table = ICSL(lags=1).fit(values).population_effects()
        covered += list((table.low < 0) & (table.high > 0))
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize("signs", [[1], [1, -1]], ids=["one sign", "both"])
@pytest.mark.parametrize("share", [0, 0.2, 0.8, 1])
def test_prevalence_is_the_share_with_an_effect(share, signs):
    estimates = 4 * (np.arange(100) < 100 * share) * np.resize(signs, 100)
    estimates = estimates + np.random.default_rng(0).normal(size=100)
    found, low, high = estimated_prevalence(estimates, np.ones(100))
    assert found == pytest.approx(share, abs=0.06) and low <= share <= high
    assert high - low < 0.25 or not share


def test_units_scale_the_table_and_a_loaded_model_has_it(fitted, tmp_path):
    table, scaled = by_edge(fitted), by_edge(ICSL(lags=1).fit(diaries() * [1e-4, 1e3, 1, 1]))
    np.testing.assert_allclose(scaled.p_value, table.p_value, rtol=1e-3, atol=1e-12)
    assert scaled["mean"]["x0", "x1", 1] == pytest.approx(1e7 * table["mean"]["x0", "x1", 1], 1e-4)
    fitted.save(tmp_path / "model.icsl")
    pd.testing.assert_frame_equal(by_edge(load(tmp_path / "model.icsl")), table)


def test_forbidden_pairs_are_left_out_and_skipped_columns_count_for_nothing():
    values = diaries(people=20)
    values[:5, :, 2] = 1.0
    knowledge = Knowledge(forbidden=[("x1", "x0", 1)])
    table = by_edge(ICSL(lags=1, constant="skip", prior_knowledge=knowledge).fit(values))
    assert ("x1", "x0", 1) not in table.index and table.notna().all(axis=None)
    assert table.low["x2", "x3", 0] < 0.6 < table.high["x2", "x3", 0]


def test_an_undecided_pair_stands_once_and_levels_have_no_slope():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 1200))
    place = rng.integers(3, size=1200)
    columns = {"a": a, "b": a + b, "c": c + 2 * (place == 1), "place": place}
    table = pd.DataFrame(columns | {"who": np.arange(1200) // 100})
    found = ICSL().fit(table, individual="who", categorical=["place"]).population_effects()
    line, levels = found.sort_values("p_value").itertuples()
    assert {line.cause, line.effect} == {"a", "b"} and line.undecided
    assert np.isnan(levels.mean) and levels.prevalence == 1


def test_no_shared_edge_gives_an_empty_table_and_one_table_an_error(fitted):
    noise = np.random.default_rng(0).normal(size=(4, 100, 3))
    table = ICSL().fit(noise).population_effects()
    assert table.empty and list(table) == list(fitted.population_effects())
    with pytest.raises(ICSLError, match="only one"):
        ICSL().fit(noise[0]).population_effects()
