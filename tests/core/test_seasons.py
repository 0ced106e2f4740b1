"""Cycles are found, named and taken out; memory, filters and stimuli are left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL, datasets, explore, icsl, load
from icsl_plugin.cli import main
from icsl_plugin.core.cleaning import clean
from icsl_plugin.core.types import Options, Recording
from icsl_plugin.errors import DataError, ICSLError

CHAIN = np.diag([0.7, -0.7, 0.0, 0.7], -1)  # x0 -> x1 -> x2, and x3 -> x4


def drives(people=8, rows=200, seed=0):
    return np.random.default_rng(seed).laplace(scale=0.7, size=(people, rows, len(CHAIN)))


def cycle(like, period, size=1.5, square=False, own_phase=True, seed=1):
    rng = np.random.default_rng(seed)
    people, rows, variables = like.shape
    starts = rng.integers(0, 1000, (people, 1, 1)) * own_phase
    turn = (np.arange(rows)[:, None] + starts) / period % 1
    wave = 2.0 * (turn > 0.71) if square else np.sin(2 * np.pi * turn)
    return size * rng.uniform(0.6, 1.4, variables) * rng.choice([-1, 1], variables) * wave


def observed(drive):
    return drive @ np.linalg.inv(np.eye(len(CHAIN)) - CHAIN).T


def with_cycle(period=7, people=8, rows=200, **kind):
    noise = drives(people, rows)
    return observed(noise + cycle(noise, period, **kind))


def found(X, **options):
    return clean([Recording(table) for table in X], Options(None, **options)).seasons


def dated(X, step="D"):
    dates = pd.date_range("2021-01-04", periods=X.shape[1], freq=step)
    return [pd.DataFrame(table, index=dates).add_prefix("x") for table in X]


def words(model):
    return " ".join(str(model.summary()).split())


def errors(model):
    return ((np.array(model.adjacency_matrices_) != 0) != (CHAIN != 0)).sum(axis=(1, 2)).mean()


@pytest.mark.parametrize("own_phase", [False, True])
@pytest.mark.parametrize(("period", "square"), [(7, True), (12, False), (30.4, False)])
def test_a_cycle_makes_no_edges_and_costs_few_rows(period, square, own_phase):
    X = with_cycle(period, square=square, own_phase=own_phase)
    model = ICSL().fit(X)
    assert f"cycles of {period} rows" in words(model)
    assert errors(model) == 0
    assert (model.effective_rows_ > 180).all() and (model.effective_rows_ < 199).all()
    assert errors(ICSL(seasons=False).fit(X)) >= 1


def test_one_table_with_gaps_has_its_cycle_found():
    X = with_cycle(13.4, people=1, rows=400)
    X[:, np.random.default_rng(0).random(400) < 0.3] = np.nan
    assert found(X)[:, 0] == pytest.approx([13.4], abs=0.03)


def test_four_weeks_of_a_diary_show_the_weekend():
    assert found(with_cycle(7, people=20, rows=28, square=True, size=0.7))[:, 0].tolist() == [7]


@pytest.mark.parametrize("calendar", [None, (24.0, 168.0, 8766.0)])
def test_a_day_and_a_week_are_told_apart(calendar):
    noise = drives(3, 1200)
    X = observed(noise + cycle(noise, 24) + cycle(noise, 168, 0.4, square=True, seed=2))
    assert found(X, calendar=calendar)[:, 0].tolist() == [24, 168]


def test_cycles_are_named_in_the_units_of_the_stamps():
    noise = drives(2, 1100)
    X = observed(noise + cycle(noise, 7) + cycle(noise, 365.25, seed=2))
    assert "cycles of 1 week (7 rows), 1 year (365.25 rows)" in words(ICSL().fit(dated(X)))
    assert "cycles of 6 hours (12 rows)" in words(ICSL().fit(dated(with_cycle(12), "30min")))


def test_a_diary_of_days_and_prompts_has_a_day_and_a_week():
    noise = drives(8, 168)
    X = observed(noise + cycle(noise, 6) + cycle(noise, 42, seed=2))
    stamps = {"day": np.arange(168) // 6 + 1, "beep": np.arange(168) % 6 + 1}
    tables = [pd.DataFrame(table).add_prefix("x").assign(**stamps) for table in X]
    model = ICSL().fit(tables, time=["day", "beep"])
    assert "cycles of 1 day (6 rows), 1 week (42 rows)" in words(model)


def test_each_long_run_has_its_own_phase():
    model = ICSL().fit(list(map(list, with_cycle(11, 12, 100).reshape(4, 3, 100, -1))))
    assert "cycles of 11 rows" in words(model)
    assert errors(model) == 0


def band_passed(noise):
    lines = np.fft.rfftfreq(noise.shape[1])
    return np.fft.irfft(
        np.fft.rfft(noise, axis=1) * ((lines > 0.02) & (lines < 0.16))[:, None], axis=1
    )


@pytest.mark.parametrize(
    "process",
    [
        lambda noise: noise,
        lambda noise: lfilter([1], [1, -0.8], noise, axis=1),
        lambda noise: lfilter([1], [1, -1.58, 0.81], noise, axis=1),
        lambda noise: noise.cumsum(axis=1),
        band_passed,
    ],
    ids=["white", "memory", "damped oscillation", "random walk", "band-passed"],
)
@pytest.mark.parametrize(("people", "shared"), [(1, 0), (8, 0), (8, 1)])
def test_series_without_a_cycle_get_none(process, people, shared):
    for seed in range(5):
        noise = drives(people, 240, seed) + shared * drives(1, 240, 100 + seed)
        assert not len(found(observed(process(noise))[:, 40:]))


def test_a_stimulus_stays_as_the_shared_environment():
    noise, blocks = drives(), np.arange(200) // 10 % 2
    noise[:, :, 0] += 3 * blocks
    model = ICSL().fit(observed(noise))
    assert model.aligned_
    assert abs(np.corrcoef(model.environment_[:, 0], blocks)[0, 1]) > 0.9
    assert "Left in as a stimulus, such as a task's blocks: a cycle of 20 rows" in words(model)


@pytest.mark.parametrize("dropped", [[], ["I"]])
def test_the_rhyming_task_is_fitted_as_if_no_season_had_been_looked_for(real_data, dropped):
    real_data("fmri_rhyming")
    scans = [table.drop(columns=dropped) for table in datasets.fetch_fmri_rhyming().data.values()]
    default, plain = ICSL().fit(scans), ICSL(seasons=False).fit(scans)
    np.testing.assert_array_equal(default.adjacency_matrices_, plain.adjacency_matrices_)


def test_one_subject_keeps_the_blocks_that_its_stimulus_column_shows(real_data):
    real_data("fmri_rhyming")
    scan = next(iter(datasets.fetch_fmri_rhyming().data.values()))
    assert not len(found([scan.to_numpy()]))


@pytest.mark.parametrize("seed", range(5))
def test_a_season_that_raises_a_whole_chain_is_no_stimulus(seed):
    noise = drives(seed=seed) + np.sin(2 * np.pi * np.arange(200) / 12)[:, None]
    X = noise @ np.linalg.inv(np.eye(5) - 0.8 * np.eye(5, k=1))
    assert found(X).tolist() == [[12, 1]]


def test_a_marker_of_weekends_keeps_its_effect():
    noise, weekend = drives(1, 280), np.arange(280) % 7 > 4
    noise[:, :, 3] += 2 * weekend
    table = pd.DataFrame(observed(noise)[0]).add_prefix("x").assign(weekend=weekend * 1.0)
    edges = ICSL(seasons=7).fit(table).edges()
    assert {"weekend", "x3"} in map(set, zip(edges.cause, edges.effect, strict=True))


@pytest.mark.parametrize(
    "seasons", [7, [7.0], np.array([7]), "7D", "1W", "week", "168h", pd.Timedelta(days=7)]
)
def test_a_given_period_is_used_and_saved(seasons, tmp_path):
    tables = dated(with_cycle(people=3, square=True))
    model = ICSL(seasons=seasons).fit(tables)
    model.save(tmp_path / "model.icsl")
    loaded = load(tmp_path / "model.icsl")
    assert "Seasons given" in words(loaded) and "1 week (7 rows)" in words(loaded)
    assert loaded.score(tables) == model.score(tables)
    assert errors(loaded.fit(tables)) == 0


@pytest.mark.parametrize("seasons", [1, -7, "7", "often", None, [7, "auto"], np.nan, "0D", {7: 1}])
def test_what_is_no_period_is_refused(seasons):
    with pytest.raises(ICSLError, match="seasons must be"):
        ICSL(seasons=seasons).fit(drives())


def test_a_duration_needs_stamps_that_can_show_it():
    with pytest.raises(DataError, match="time=, or give the period as a number of rows"):
        ICSL(seasons="7D").fit(drives())
    with pytest.raises(DataError, match="lasts 1 rows"):
        ICSL(seasons="1D").fit(dated(drives()))


@pytest.mark.parametrize("seasons", [False, 5])
def test_a_cycle_that_was_left_in_is_named(seasons):
    model = ICSL(seasons=seasons).fit(dated(with_cycle()))
    assert "A cycle of 1 week (7 rows) was left in" in words(model)
    assert "lags=" not in words(model)
    assert model.diagnose().tables["seasons"].query("not removed").period.tolist() == [7]


def test_what_follows_a_fit_sees_no_cycle():
    X = with_cycle(rows=280, square=True)
    model = ICSL().fit(X[:6, :200])
    assert model.score(X[:6, 200:]) == pytest.approx(model.score(X[:6, :200]), abs=0.4)
    for graph in model.graphs_for({"a": X[6], "b": X[7]}).values():
        np.testing.assert_array_equal(graph.adjacency_matrix_ != 0, CHAIN != 0)
    edges = model.bootstrap(n_sampling=4)[0].get_probabilities()
    assert edges[CHAIN != 0].min() > 0.7 and edges[CHAIN == 0].max() < 0.3
    assert np.count_nonzero(icsl(list(X), seasons=7).G.graph) == 6


def test_the_command_and_the_explorer_take_periods(tmp_path):
    tables = dated(with_cycle(people=3))
    long = pd.concat(dict(enumerate(tables)), names=["id", "date"])
    long.to_csv(tmp_path / "days.csv")
    options = ["--individual", "id", "--time", "date", "--seasons", "7D", "30", "--quiet"]
    main(["fit", str(tmp_path / "days.csv"), "--out", str(tmp_path / "out"), *options])
    report = (tmp_path / "out" / "report.html").read_text()
    assert "--seasons 7D 30" in report and "1 week (7 rows), 4.29 weeks (30 rows)" in report

    explorer = explore(ICSL().fit(tables))
    assert explorer.controls.seasons.value == "auto"
    explorer.controls.seasons.value = "7D, 30"
    explorer.controls.refit.click()
    assert explorer.model.seasons == ["7D", 30]
    assert "seasons=['7D', 30]" in explorer.code


def test_the_environment_has_no_rows_for_gaps_in_time():
    X = observed(drives() + drives(1, seed=5))
    tables = [table.drop(table.index[50:60]) for table in dated(X)]
    assert ICSL().fit(tables).environment_.shape == (190, 5)


def test_the_conditions_of_an_experiment_lose_their_cycle_too():
    X = list(with_cycle())
    model = ICSL().fit(X, interventions={})
    assert "cycles of 7 rows" in words(model)
    assert errors(model) <= errors(ICSL().fit(list(observed(drives())), interventions={})) + 1
