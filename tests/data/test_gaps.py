"""An absent row equals a blank one."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, load
from icsl_plugin.data.intake import as_population
from icsl_plugin.data.row_times import row_duration, row_times
from icsl_plugin.errors import ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
ROWS, PEOPLE = 120, 12
COUNT = np.arange(1600)
DAYS = pd.date_range("2023-01-02", periods=len(COUNT))
CLOCKS = {
    "integers": COUNT,
    "floats": COUNT * 0.72,
    "labels": [f"scan{k}" for k in COUNT],
    "days": DAYS,
    "days as text": DAYS.strftime("%d/%m/%Y"),
    "days in a zone": DAYS.tz_localize("Europe/Paris"),
    "hours": pd.date_range("2024-03-29", periods=len(COUNT), freq="h", tz="Europe/Paris"),
    "durations": pd.to_timedelta(COUNT * 500, unit="ms"),
    "weeks": pd.date_range("2000-01-01", periods=len(COUNT), freq="W"),
    "months": pd.date_range("1901-01-01", periods=len(COUNT), freq="MS"),
    "month ends": pd.date_range("1901-01-01", periods=len(COUNT), freq="ME"),
    "compact months": 190101 + COUNT // 12 * 100 + COUNT % 12,
    "working days": pd.bdate_range("2023-01-02", periods=len(COUNT)),
}


def study(rate, stagger=0, **clock):
    """The same answers twice: with the unanswered rows absent, and with them blank."""
    rng, absent, blank = np.random.default_rng(0), [], []
    for person in range(PEOPLE):
        x, y = rng.normal(size=(2, ROWS))
        y[1:] += 0.6 * x[:-1]
        stamps = {name: own[person * stagger :][:ROWS] for name, own in clock.items()}
        table, answered = pd.DataFrame({"x": x, "y": y, **stamps}), rng.random(ROWS) < rate
        answered[[0, -1]] = True
        absent.append(table[answered])
        blank.append(table.assign(x=table["x"].where(answered)))
    return absent, blank


def assert_same_rows(absent, blank, **options):
    ours, theirs = (as_population(data, missing="drop", **options) for data in (absent, blank))
    for own, other in zip(ours.tables, theirs.tables, strict=True):
        np.testing.assert_array_equal(own, other)
    assert ours.pairable == theirs.pairable
    assert options.get("aligned") is False or (ours.times is None) == (theirs.times is None)
    assert list(map(list, row_times(ours))) == [
        pytest.approx(list(own)) if own.dtype.kind == "f" else list(own)
        for own in row_times(theirs)
    ]
    return ours, theirs


@pytest.mark.parametrize("stagger", [0, 4, 30])
@pytest.mark.parametrize("rate", [0.3, 0.95])
@pytest.mark.parametrize("kind", CLOCKS)
def test_an_absent_row_is_a_blank_one(kind, rate, stagger):
    ours, _ = assert_same_rows(*study(rate, stagger, t=CLOCKS[kind]), time="t")
    assert ours.breaks is None


@pytest.mark.parametrize("aligned", [None, False])
@pytest.mark.parametrize("stagger", [0, 6, 126])
@pytest.mark.parametrize("rate", [0.3, 0.7])
@pytest.mark.parametrize("beeps", [np.arange(1, 7), np.array([8, 9, 12, 15, 17, 21])])
def test_a_missed_prompt_or_day_is_a_blank_one(beeps, rate, stagger, aligned):
    data = study(rate, stagger, day=DAYS[COUNT // 6], beep=beeps[COUNT % 6])
    ours, _ = assert_same_rows(*data, time=["day", "beep"], aligned=aligned)
    assert row_duration(ours) == (pd.Timedelta(hours=4), "second", 6)


@pytest.mark.parametrize("rate", [0.4, 0.7])
def test_the_whole_fit_is_the_same(rate):
    fits = [
        ICSL(lags=1, missing="drop", detrend=True).fit(data, time="t")
        for data in study(rate, 30, t=DAYS)
    ]
    ours, theirs = (fit._fitted.estimate for fit in fits)
    for field in ("lagged", "adjacency", "effective_rows"):
        np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))
    assert "aligned=False" not in fits[0].summary()
    assert "share too few time stamps" in fits[0].summary()


def test_aligned_false_is_named_only_if_it_was_given():
    data = study(1, 30, t=DAYS)[0]
    assert "looked for: aligned=False" in ICSL(aligned=False).fit(data, time="t").summary()


def test_the_step_is_the_populations():
    data = study(1, 130, t=DAYS)[0]
    data[3] = data[3][::2]
    table = as_population(data, time="t").tables[3]
    assert np.isnan(table[1::2]).all() and not np.isnan(table[::2]).any()


def test_a_diary_filled_in_at_any_time_of_the_evening_is_daily():
    hours = pd.to_timedelta(np.random.default_rng(0).uniform(18, 23, len(DAYS)), unit="h")
    absent, blank = study(0.5, 130, t=DAYS + hours)
    population = as_population(absent, time="t")
    np.testing.assert_array_equal(
        np.array(population.tables)[..., 0], [table["x"] for table in blank]
    )
    assert row_duration(population).length == pd.Timedelta(days=1)


def test_individuals_may_keep_steps_of_their_own():
    data = [
        t.assign(t=t["t"] * (0.72, 2)[k % 2] + 1000 * k)
        for k, t in enumerate(study(0.9, t=COUNT)[0])
    ]
    with pytest.warns(ICSLWarning, match="different steps"):
        population = as_population(data, time="t", lags=1, missing="drop")
    assert {len(table) for table in population.tables} == {ROWS}
    assert row_duration(population) is None


def test_a_holiday_is_no_gap_but_three_months_are():
    days = CLOCKS["working days"].delete([20, 21, *range(60, 125)])
    with pytest.warns(ICSLWarning, match="No lag was taken across"):
        population = as_population(study(1, t=days)[0], time="t", lags=1)
    assert np.flatnonzero(np.isnan(population.tables[0][:, 0])).tolist() == [*range(58, 123)]


def test_a_very_long_gap_is_a_break():
    times = COUNT + 10**12 * (COUNT >= 50) + (COUNT >= 10)
    population = as_population(study(1, t=times)[0], time="t")
    assert np.flatnonzero(np.isnan(population.tables[0][:, 0])).tolist() == [10]
    assert np.flatnonzero(population.breaks[0]).tolist() == [51]


def test_tables_that_must_pair_by_position_keep_their_length():
    data = [table[:60] for table in study(0.8, 130, t=DAYS)[0]]
    population = as_population(data, time="t", method="j")
    assert {len(table) for table in population.tables} == {60} and population.breaks[0].any()
    assert list(row_times(population)[5]) == list(data[5]["t"])


def test_the_row_numbers_of_a_shuffled_long_table_are_no_clock():
    long = pd.concat(table.assign(who=k) for k, table in enumerate(study(1)[0][:3]))
    population = as_population(
        long.sample(frac=1, random_state=0, ignore_index=True), individual="who"
    )
    assert {len(table) for table in population.tables} == {ROWS}


def test_artefacts_are_found_in_the_users_own_rows(tmp_path):
    data = study(0.7, 30, t=DAYS)[0]
    data[2].iloc[40, 1] = 99
    ICSL().fit(data, time="t").save(tmp_path / "model.icsl")
    found = load(tmp_path / "model.icsl").artefacts()
    assert found[["individual", "row", "time"]].values.tolist() == [[2, 40, data[2]["t"].iloc[40]]]


@pytest.mark.parametrize(
    ("kind", "rows", "length"),
    [
        ("floats", 10, pytest.approx(7.2)),
        ("days", 7, pd.Timedelta(days=7)),
        ("hours", 24, pd.Timedelta(days=1)),
        ("working days", 5, pd.Timedelta(days=7)),
        ("months", 12, pd.Timedelta(days=365.25)),
    ],
)
def test_a_row_lasts_one_step(kind, rows, length):
    population = as_population(study(0.5, 30, t=CLOCKS[kind])[0], time="t")
    assert rows * row_duration(population).length == length


def test_a_row_of_a_run_lasts_one_step_and_one_without_stamps_has_no_length():
    data = study(0.9, run=COUNT // 40, t=COUNT % 40 * 2.0)[0]
    assert row_duration(as_population(data, runs="run", time="t")).length == 2
    assert row_duration(as_population(study(1)[0])) is None
