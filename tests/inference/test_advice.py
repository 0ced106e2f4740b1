"""Each piece of advice in summary() and diagnose() is followed, and the graphs get better."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, Knowledge
from icsl_plugin.benchmark.simulated_bold import simulate_bold
from icsl_plugin.datasets import make_population
from icsl_plugin.inference.diagnostics import diagnose

pytestmark = pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")


def draw(seed=0, **knobs):
    knobs = {"n_variables": 6, "n_samples": 200, "n_individuals": 6, "n_structures": 3, **knobs}
    population = make_population(**knobs, random_state=seed)
    return np.array(population.data), population.adjacency_matrices


def quality(model, truth):
    """F1, in which an undecided edge counts as half an edge each way."""
    found = np.array(model.adjacency_matrices_) != 0
    halves = np.array([model[name].undecided_ for name in model.individuals_]) / 2
    found = found - halves + halves.swapaxes(1, 2)
    truth = np.broadcast_to(truth != 0, found.shape)
    return 2 * (found * truth).sum() / (found.sum() + truth.sum())


def advice(model, check):
    found = next(each for each in model.diagnose().findings if each.check == check)
    return found.advice if found.raised else ""


def advises_a_lag(model):
    return "lags=1" in model.summary() or "lags=1" in repr(model.diagnose())


def assert_better(before, after, truth, by=0.03):
    assert quality(after, truth) > quality(before, truth) + by


def order_of(truth):
    """The true causal order as tiers."""
    depth = np.linalg.matrix_power(np.eye(len(truth)) + (truth != 0), len(truth)).astype(bool)
    return Knowledge(tiers=[[f"x{j}"] for j in np.argsort(depth.sum(axis=1))])


def band_passed(data):
    spectrum = np.fft.rfft(data, axis=1)
    spectrum[:, data.shape[1] // 8 :] = 0
    return np.fft.irfft(spectrum, axis=1)


def test_a_lag_where_rows_act_on_the_next():
    drives, _ = draw(edges_per_variable=0, aligned=False)
    truth = np.diag([0.6, 0, -0.6, 0, 0.6], -1)
    lagged = 0.4 * np.eye(6) + 0.4 * np.roll(np.eye(6), 2, axis=0)
    mixing = np.linalg.inv(np.eye(6) - truth)
    for row in range(1, 200):
        drives[:, row] = (drives[:, row] + 0.8 * drives[:, row - 1] @ lagged.T) @ mixing.T
    before, after = ICSL().fit(drives), ICSL(lags=1).fit(drives)
    assert "try lags=1" in before.summary()
    assert "lags=1" in advice(before, "autocorrelation")
    assert_better(before, after, truth)
    assert "try lags" not in after.summary()


def test_no_lags_for_filtered_series():
    data, truth = draw()
    before, after = (ICSL(lags=lags).fit(band_passed(data)) for lags in (1, 0))
    assert "try lags=0" in before.summary()
    assert "lags=0" in advice(before, "autocorrelation")
    assert_better(before, after, truth)
    assert not advises_a_lag(after)


@pytest.mark.parametrize("knobs", [{}, {"tr": 1.0}, {"tr": 3.0}, {"noise": 1.0}])
def test_no_lag_is_advised_for_bold(knobs):
    assert not advises_a_lag(ICSL().fit(simulate_bold(5, **knobs, random_state=0)[0]))


@pytest.mark.parametrize("settings", [{"detrend": False}, {"method": "j"}])
def test_detrending_and_no_lag_for_drift(settings):
    data, truth = draw()
    data += np.linspace(-2, 2, 200)[:, None] * np.random.default_rng(0).normal(size=(6, 1, 6))
    before, after = ICSL(**settings).fit(data), ICSL(**settings | {"detrend": True}).fit(data)
    assert "try detrend=True" in before.summary()
    assert "detrend=True" in advice(before, "drift")
    assert not advises_a_lag(before)
    assert_better(before, after, truth)
    assert not advice(after, "drift")


@pytest.mark.parametrize(("method", "setting"), [("search", "auto"), ("j", "drop")])
def test_leaving_artefacts_out(method, setting):
    data, truth = draw()
    data[:, 7::50] += 10 * np.random.default_rng(0).normal(size=(6, 4, 6))
    before, after = (ICSL(method, artefacts=each).fit(data) for each in ("keep", setting))
    assert f"try artefacts={setting!r}" in before.summary()
    assert f"artefacts={setting!r}" in advice(before, "artefacts")
    assert_better(before, after, truth)
    assert not advice(after, "artefacts")


@pytest.mark.parametrize(
    ("check", "knobs"),
    [
        ("shared_environment", {"aligned": False, "noise_std": 0.2}),
        ("gaussianity", {"environment": "gaussian", "noise_std": 0.6}),
    ],
)
def test_the_search_where_the_papers_conditions_fail(check, knobs):
    data, truth = draw(**knobs)
    before = ICSL("ml").fit(data)
    assert "method='search'" in advice(before, check)
    assert ("method='search'" in before.summary()) == (check == "shared_environment")
    assert_better(before, ICSL().fit(data), truth)


def test_the_search_for_filtered_series():
    data, truth = draw()
    before = ICSL("j").fit(band_passed(data))
    assert "method='search'" in advice(before, "autocorrelation")
    assert_better(before, ICSL().fit(band_passed(data)), truth)


def stamped(data, starts):
    """Tables that begin at different moments, and say so in a column."""
    return [
        pd.DataFrame(table).add_prefix("x").assign(t=range(len(table)))[start : start + 150]
        for table, start in zip(data, starts, strict=True)
    ]


def test_time_for_rows_that_are_out_of_step():
    data, truth = draw(environment="gaussian")
    tables = stamped(data, range(0, 30, 5))
    before = ICSL().fit([table.drop(columns="t").to_numpy() for table in tables])
    assert "time=" in advice(before, "shared_environment")
    assert_better(before, ICSL(missing="drop").fit(tables, time="t"), truth)


def test_more_rows_without_an_environment():
    data, truth = draw(aligned=False, n_samples=500)
    before = ICSL().fit(data[:, :40])
    assert "more rows" in advice(before, "shared_environment")
    assert_better(before, ICSL().fit(data), truth)


def test_more_individuals():
    data, truth = draw(environment="gaussian", n_samples=30, n_individuals=12)
    before = ICSL().fit(data[:2])
    assert "Add individuals" in advice(before, "population_size")
    assert quality(ICSL().fit(data), truth) > quality(before, truth[:2]) + 0.03


@pytest.mark.parametrize(
    ("check", "knobs"),
    [
        ("gaussianity", {"aligned": False}),
        ("shared_environment", {"n_unshared": 5}),
        ("coarse_scale", {"aligned": False}),
    ],
)
def test_prior_knowledge_where_directions_are_open(check, knobs):
    data, truth = draw(environment="gaussian", edges_per_variable=1, n_structures=1, **knobs)
    if check == "coarse_scale":
        data = np.clip(np.round(2 * data + 3), 1, 7)
    before = ICSL().fit(data)
    assert "prior_knowledge" in advice(before, check)
    assert_better(before, ICSL(prior_knowledge=order_of(truth[0])).fit(data), truth)


@pytest.mark.parametrize("check", ["coarse_scale", "gaussianity"])
@pytest.mark.parametrize("marked", [0, 2, 10**6])
def test_advice_on_directions_goes_by_the_marks(check, marked):
    data, _ = draw(environment="gaussian", aligned=False, n_individuals=3, n_samples=100)
    fit = ICSL().fit(np.round(data) if check == "coarse_scale" else data)._fitted
    edges = np.flatnonzero(fit.estimate.adjacency)
    doubts = np.zeros_like(fit.doubts)
    doubts.flat[edges[:marked]] = 1
    fit = replace(fit, estimate=replace(fit.estimate, doubts=doubts, undecided=doubts > 0))
    said = next(each.advice for each in diagnose(fit).findings if each.check == check)
    assert ("without a direction" in said) == bool(marked)
    assert (f"{doubts.sum()} are marked" in said) == bool(marked)
    assert ("evidence decides" in said) == (marked < len(edges))


def test_a_finding_carries_the_settings_that_mend_it():
    data = draw()[0] + np.linspace(-2, 2, 200)[:, None]
    model = ICSL(detrend=False).fit(data)
    drift = next(each for each in model.diagnose().findings if each.check == "drift")
    assert drift.settings == {"detrend": True}
    assert not advice(model.set_params(**drift.settings).fit(data), "drift")


def test_logarithms_where_effects_multiply():
    data, truth = draw()
    before = ICSL().fit(np.exp(data))
    assert "logarithms" in advice(before, "residual_dependence")
    assert_better(before, ICSL().fit(data), truth)


def test_mending_an_individuals_table():
    gains = []
    for seed in range(4):  # one table of six moves the score by less than chance does
        data, truth = draw(seed, environment="gaussian", n_structures=6, n_samples=100)
        spoilt = data.copy()
        spoilt[2] = np.roll(data[2], 9, axis=0)
        before = ICSL().fit(spoilt)
        assert "shifted rows" in advice(before, "misfit")
        gains.append(quality(ICSL().fit(data), truth) - quality(before, truth))
    assert np.mean(gains) > 0.03


def test_a_recorded_common_cause():
    whole = np.zeros((7, 7))
    whole[[1, 3, 5], [0, 1, 4]], whole[[1, 3, 5], 6] = 0.7, 1.0
    drives, _ = draw(n_variables=7, n_samples=400, edges_per_variable=0)
    drives[:, :, 6] = 0.7 * np.random.default_rng(0).laplace(size=(6, 400))
    data, truth = drives @ np.linalg.inv(np.eye(7) - whole).T, whole[:6, :6]
    before = ICSL().fit(data[:, :, :6])
    for check in ("hidden_causes", "residual_dependence"):
        assert "add it as a column or pass it as confounds" in advice(before, check)
    assert_better(before, ICSL().fit(data[:, :, :6], confounds=list(data[:, :, 6:])), truth)
    assert quality(ICSL().fit(data), whole) > quality(before, truth)


def test_feedback_for_a_loop():
    truth = np.diag([0.8] * 7, -1) + np.diag([0, -0.5, 0, -0.5, 0, -0.5, 0], 1)
    drives, _ = draw(n_variables=8, n_samples=300, edges_per_variable=0)
    data = drives @ np.linalg.inv(np.eye(8) - truth).T
    before, after = ICSL().fit(data), ICSL(feedback=True).fit(data)
    assert "feedback=True" in advice(before, "loops")
    assert_better(before, after, truth)
    assert "Two-way links" in after.summary()
    assert not advice(after, "loops")


def test_time_for_groups_that_are_out_of_step():
    data, truth = draw(environment="gaussian", n_samples=180)
    tables = [table[:30] for table in stamped(data, [0, 0, 0, 4, 4, 4])]
    before = ICSL().fit([table.drop(columns="t").to_numpy() for table in tables])
    assert "(0, 1, 2)" in before.summary()
    assert "time=" in advice(before, "stimulus_groups")
    assert_better(before, ICSL(missing="drop").fit(tables, time="t"), truth, by=0.0)


def test_time_is_advised_only_to_those_who_gave_none():
    tables = [pd.DataFrame(x, columns=list("abcdef")) for x in draw(aligned=False)[0]]
    assert "time=" in str(ICSL().fit(tables).diagnose())
    timed = ICSL().fit([table.assign(t=range(len(table))) for table in tables], time="t")
    assert "time=" not in str(timed.diagnose()) and "same event" in str(timed.diagnose())


def test_taking_out_a_season_removes_its_false_edges():
    population = make_population(6, 200)
    weekend = (np.arange(200) % 7 > 4)[:, None]
    data = np.array(population.data) + 2 * weekend
    before, after = ICSL(seasons=False).fit(data), ICSL().fit(data)
    assert "seasons='auto'" in advice(before, "seasons")
    assert not advice(after, "seasons")
    absent = population.adjacency_matrices == 0
    false = [np.count_nonzero(np.array(m.adjacency_matrices_)[absent]) for m in (before, after)]
    assert false[1] < false[0] / 2
