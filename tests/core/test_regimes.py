"""Strengths that change within a recording, and steps in a mean."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.signal import butter, filtfilt, lfilter

from icsl_plugin import ICSL, explore, load
from icsl_plugin.cli import main
from icsl_plugin.widgets.recipe import Origin, Recipe
from icsl_plugin.widgets.report import render_report

ROWS = 300
ROW = np.arange(ROWS)
CHAIN = {("x0", "x1"), ("x1", "x2")}
FLIP = np.where(ROW < 150, 0.8, -0.8)


def chain(strength=0.8, people=6, seed=0, drives=None):
    """x0 acts on x1 with this strength, which may vary by person and row, and x1 on x2."""
    X = np.random.default_rng(seed).laplace(size=(people, ROWS, 4)) if drives is None else drives
    X[:, :, 1] += strength * X[:, :, 0]
    X[:, :, 2] += 0.7 * X[:, :, 1]
    return X


def graphs(model):
    return [set(model[name].to_networkx().edges) for name in model.individuals_]


@pytest.fixture(scope="module")
def flipped():
    dates = pd.date_range("2020-01-01", periods=ROWS, name="date")
    tables = [pd.DataFrame(x * [1, 10, 1, 1] + 5, dates).add_prefix("x") for x in chain(FLIP)]
    return ICSL().fit(dict(zip("abcdef", tables, strict=True)))


@pytest.mark.parametrize(("before", "after"), [(0.8, -0.8), (1, 0.3), (0.9, 0), (0, 0.9)])
def test_a_change_keeps_its_edge_and_is_dated(before, after):
    model = ICSL().fit(chain(np.where(ROW < 170, before, after)))
    changes = model.changes()
    assert graphs(model) == [CHAIN] * 6
    assert changes.individual.tolist() == list(range(6))
    assert set(zip(changes.cause, changes.effect, strict=True)) == {("x0", "x1")}
    assert (changes.time - 170).abs().max() <= 10
    assert changes[["before", "after"]].mean().tolist() == pytest.approx([before, after], abs=0.1)
    assert changes.after.tolist() == pytest.approx([B[1, 0] for B in model.adjacency_matrices_])
    assert model.edges()["shape"].tolist() == ["changing", "linear"] * 6


def test_each_changes_at_their_own_moment_and_some_never():
    moments = np.array([60, 110, 150, 200, 240, ROWS, ROWS])
    changes = ICSL().fit(chain(np.where(moments[:, None] > ROW, 1, -1), people=7)).changes()
    assert changes.individual.tolist() == list(range(5))
    assert np.abs(changes.time - moments[:5]).max() <= 10


@pytest.mark.parametrize("people", [1, 6])
def test_a_strength_changes_and_comes_back(people):
    model = ICSL().fit(list(chain(np.where((ROW >= 90) & (ROW < 200), -1, 1), people)))
    changes = model.changes()
    assert graphs(model) == [CHAIN] * people
    assert np.abs(changes.time - [90, 200] * people).max() <= 10
    assert np.sign(changes.after).tolist() == [-1, 1] * people


def test_a_lagged_edge_changes_in_tables_of_unequal_length():
    X = chain(0)
    X[:, 1:, 3] += FLIP[1:] * X[:, :-1, 0]
    changes = ICSL(lags=1).fit([x[: ROWS - 15 * k] for k, x in enumerate(X)]).changes()
    assert changes[["cause", "effect", "lag"]].values.tolist() == [["x0", "x3", 1]] * 6
    assert (changes.time - 150).abs().max() <= 10


def test_a_change_is_found_in_a_shared_environment():
    rng = np.random.default_rng(0)
    drives = 0.5 * rng.laplace(size=(6, ROWS, 4)) + rng.laplace(size=(ROWS, 4))
    model = ICSL().fit(chain(FLIP, drives=drives))
    assert model.aligned_ and graphs(model) == [CHAIN] * 6
    assert (model.changes().time - 150).abs().tolist() == pytest.approx([0] * 6, abs=10)


def test_changes_and_steps_are_found_among_holes():
    X = chain(FLIP) + (ROW >= 80)[:, None] * np.array([0, 0, 5.0, 5.0])
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    model = ICSL(missing="use").fit(X)
    assert graphs(model) == [CHAIN] * 6 and "Steps in a mean" in model.summary()
    assert (model.changes().time - 150).abs().tolist() == pytest.approx([0] * 6, abs=10)


STEADY = {
    "white": lambda rng, x: x,
    "memory": lambda rng, x: lfilter([1], [1, -0.7], x, axis=1),
    "heavy tails": lambda rng, x: rng.standard_t(3, x.shape),
    "bursts": lambda rng, x: x * rng.lognormal(0, 0.6, (len(x), 10, 4)).repeat(30, axis=1),
    "aligned": lambda rng, x: 0.5 * x + rng.laplace(size=x.shape[1:]),
    "band-passed": lambda rng, x: filtfilt(*butter(2, [0.03, 0.3], "band"), x, axis=1).copy(),
}


@pytest.mark.parametrize("kind", STEADY)
def test_steady_data_get_no_change(kind):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        drives = STEADY[kind](rng, rng.laplace(size=(4, ROWS, 4)))
        model = ICSL().fit(chain(drives=drives))
        assert model.changes().empty and "Steps" not in model.summary()


@pytest.mark.parametrize("passed_on", [False, True])
def test_steps_in_means_make_no_edges(passed_on):
    steps = (np.arange(60, 240, 30)[:, None] <= ROW)[:, :, None] * np.array([4.0, 0, 3, -5])
    drives = np.random.default_rng(0).laplace(size=steps.shape)
    X = chain(drives=drives + steps) if passed_on else chain(drives=drives) + steps
    model = ICSL().fit(X)
    assert graphs(model) == [CHAIN] * 6 and model.changes().empty
    assert "Steps in a mean were taken out, in 6 individuals" in model.summary()
    assert np.abs(np.corrcoef(model._fitted.residuals(0).T) - np.eye(4)).max() < 0.2
    assert graphs(ICSL(regimes=False).fit(X)) != [CHAIN] * 6


def test_a_recorded_treatment_stays_the_cause_of_its_step():
    X = chain()
    X[:, :, 3] = (np.arange(60, 180, 20)[:, None] <= ROW) & (ROW < 250)
    X[:, :, 2] += 4 * X[:, :, 3]
    assert graphs(ICSL().fit(X)) == [CHAIN | {("x3", "x2")}] * 6


def test_sorted_tables_and_the_setting_stop_the_search():
    assert ICSL(regimes=False).fit(chain(FLIP)).changes().empty
    model = ICSL(lags="auto").fit([x[x[:, 1].argsort()] for x in chain()])
    assert model.changes().empty and model.lags_ == 0 and "Steps" not in model.summary()


def test_changes_are_in_the_users_terms_and_survive_saving(flipped, tmp_path):
    changes = flipped.changes()
    assert changes.individual.tolist() == list("abcdef")
    assert (changes.time - pd.Timestamp("2020-05-30")).abs().max() <= pd.Timedelta(days=10)
    assert changes.before.mean() == pytest.approx(8, abs=1)
    assert "x0 → x1 (in 6 individuals, at 2020-0" in flipped.summary()
    flipped.save(tmp_path / "model.icsl")
    pd.testing.assert_frame_equal(load(tmp_path / "model.icsl").changes(), changes)


def test_residuals_follow_each_regime_and_new_rows_the_last(flipped):
    noise = 10 * np.sqrt(2)
    assert flipped._fitted.residuals(0)[:, 1].std() == pytest.approx(noise, rel=0.15)
    findings = {each.check: each for each in flipped.diagnose().findings}
    assert not findings["residual_dependence"].raised
    drawn = flipped["a"].simulate(4000, random_state=0)
    slope = np.polyfit(drawn.x0, drawn.x1, 1)[0]
    assert slope == pytest.approx(-8, abs=2)
    assert (drawn.x1 - slope * drawn.x0).std() == pytest.approx(noise, rel=0.15)
    later, earlier = (chain(each, seed=1) * [1, 10, 1, 1] + 5 for each in (-0.8, 0.8))
    assert flipped.score(later) > flipped.score(earlier) + 0.5


def test_resampled_rows_keep_their_place_in_time(flipped):
    drawn = flipped.bootstrap(n_sampling=8).edges().query("cause == 'x0' and effect == 'x1'")
    assert len(drawn) == 6 and drawn.probability.min() > 0.8 and drawn.high.max() < -5


def test_the_pictures_show_the_strength_over_time(flipped):
    ax = flipped.plot_edge("x0", "x1", Figure().add_subplot())
    assert ax.get_ylabel() == "strength" and ax.get_xticklabels()[0].get_text().startswith("2020")
    assert flipped.plot_edge("x1", "x2", Figure().add_subplot()).get_xlabel().startswith("strength")
    scatter = flipped.plot_residuals("x0", "x1", Figure().add_subplot(), individual="a")
    assert "since the last change" in scatter.get_title()
    report = render_report(flipped)
    assert "Changing strengths" in report and "icsl-time" in report


def test_the_explorer_and_the_command_take_the_setting(flipped, tmp_path):
    explorer = explore(flipped)
    explorer.controls.regimes.value = False
    explorer.controls.refit.click()
    assert explorer.model.changes().empty
    assert "regimes=False" in Recipe.of(explorer.model).code(Origin())
    assert "regimes" not in Recipe.of(flipped).code(Origin())

    pd.DataFrame(chain(FLIP)[0], columns=list("abcd")).to_csv(tmp_path / "one.csv", index=False)
    command = ["fit", str(tmp_path / "one.csv"), "--out", str(tmp_path / "out"), "--overwrite"]
    assert main(command) == 0
    assert pd.read_csv(tmp_path / "out/changes.csv").effect.tolist() == ["b"]
    assert main([*command, "--no-regimes"]) == 0
    assert not (tmp_path / "out/changes.csv").exists()


@pytest.mark.parametrize("dated", [False, True])
def test_a_change_in_a_later_run_has_its_stamp_or_its_row(dated):
    X = np.random.default_rng(0).laplace(size=(4, 200, 2))
    X[:, :, 1] += np.where(np.arange(200) < 130, 1.0, -1.0) * X[:, :, 0]
    days = pd.date_range("2020-01-01", periods=200)
    tables = [pd.DataFrame(x, columns=["a", "b"]).assign(run=np.arange(200) // 100) for x in X]
    if dated:
        model = ICSL().fit([each.assign(day=days) for each in tables], runs="run", time="day")
        rows = days.get_indexer(model.changes().time)
    else:
        rows = ICSL().fit(tables, runs="run").changes().time
    assert len(rows) == 4 and (abs(rows - 130) <= 10).all()
