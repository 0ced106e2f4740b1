import numpy as np
import pandas as pd
import pytest

from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.date_range("2023-12-25", periods=20)
MONTHS = pd.date_range("2023-01-01", periods=20, freq="MS")
HOURS = pd.date_range("2024-03-30 20:00", periods=20, freq="h", tz="Europe/Paris")

STAMPS = {
    "integers": range(20),
    "floats": np.arange(20) * 0.72,
    "numbers as text": [str(k) for k in range(20)],
    "numbered labels": [f"scan{k}" for k in range(20)],
    "dates": DAYS,
    "date objects": DAYS.date,
    "periods": MONTHS.to_period(),
    "durations": pd.to_timedelta(range(20), unit="s"),
    "ISO": DAYS.strftime("%Y-%m-%d"),
    "compact": DAYS.strftime("%Y%m%d").astype(int),
    "day first": DAYS.strftime("%d/%m/%Y"),
    "month first": DAYS.strftime("%m/%d/%y"),
    "dotted": DAYS.strftime("%d.%m.%Y %H:%M"),
    "short years": pd.date_range("1970-01-13", periods=20, freq="900D").strftime("%d/%m/%y"),
    "day first in a zone": DAYS.strftime("%d/%m/%Y 00:30+01:00"),
    "month names": DAYS.strftime("%d %b %Y"),
    "one order either way": MONTHS.strftime("%d/%m/%Y"),
    "clocks change": HOURS.astype(str),
    "times of day": pd.date_range("2024-01-01 11:00", periods=20, freq="10min").strftime(
        "%I:%M %p"
    ),
    "ordered categories": pd.Categorical(
        list("qwertyuiopasdfghjklz"), list("qwertyuiopasdfghjklz"), True
    ),
}


def shuffled(frames):
    return {
        key: t.sample(frac=1, random_state=seed) for seed, (key, t) in enumerate(frames.items())
    }


def stamped(frames, stamps):
    return {key: frame.assign(when=stamps) for key, frame in frames.items()}


def empty_rows(population):
    return [np.flatnonzero(np.isnan(table[:, 0])).tolist() for table in population.tables]


@pytest.mark.parametrize("kind", STAMPS)
def test_rows_are_put_in_order_of_time(kind, frames, assert_intact):
    data = shuffled(stamped(frames, STAMPS[kind]))
    assert len(assert_intact(data, time="when").times) == 20
    assert_intact({key: frame.set_index("when") for key, frame in data.items()})


def test_shuffled_rows_are_restored_by_their_index(frames, assert_intact):
    assert_intact(shuffled(frames))


def test_an_index_of_two_levels_is_an_order(frames, assert_intact):
    runs = pd.MultiIndex.from_product([[1, 2], range(10)], names=["run", "scan"])
    assert_intact(shuffled({key: frame.set_axis(runs) for key, frame in frames.items()}))


def test_the_same_moments_match_however_they_are_written(frames, assert_intact):
    for spellings in (
        [np.arange(20) * 0.1, np.arange(20) / 10, np.cumsum([0] + [0.1] * 19)],
        [HOURS, HOURS.tz_convert("Asia/Tokyo"), HOURS.astype(str)],
        [DAYS, DAYS.strftime("%Y-%m-%d"), DAYS.strftime("%d/%m/%Y")],
    ):
        data = {
            key: frames[key].assign(when=own) for key, own in zip(frames, spellings, strict=True)
        }
        assert len(assert_intact(data, time="when").times) == 20


def test_dates_that_sort_in_two_ways_are_refused(frames, refusal):
    dates = [f"{day:02}/{month:02}/2024" for month in (1, 2) for day in range(1, 11)]
    message = refusal(stamped(frames, dates), time="when")
    assert "'02/01/2024'" in message and "day first or month first" in message


@pytest.mark.parametrize(
    ("stamp", "words"),
    [
        ("2023-12-26", "duplicate time stamp 2023-12-26"),
        (None, "no time stamp"),
        ("soon", "'soon'"),
        ("2024-13-01", "'2024-13-01'"),
        ("65/01/05", "'65/01/05', which cannot be read"),
        ("2024-02-01 10:00+01:00", "time zone"),
    ],
)
def test_a_bad_stamp_is_named(stamp, words, frames, refusal):
    data = stamped(frames, STAMPS["ISO"])
    data["Bo"].loc[5, "when"] = stamp
    assert words in refusal(data, time="when")


def test_stamps_for_some_individuals_only_are_refused(frames, refusal):
    assert "'Bo' have time stamps" in refusal(frames | {"Bo": frames["Bo"].set_axis(DAYS)})


def test_equal_lengths_do_not_hide_absent_rows(frames, refusal):
    data = {key: frames[key].drop(row) for key, row in zip(frames, (3, 8, 8), strict=True)}
    message = refusal(data)
    assert "'Ann' has no row for time 3" in message and 'missing="drop"' in message
    population = as_population(data, missing="drop")
    assert empty_rows(population) == [[3], [8], [8]]
    np.testing.assert_array_equal(population.tables[0][4:], frames["Ann"][4:])
    assert empty_rows(as_population(data, aligned=False)) == [[3], [8], [8]]


def test_late_starts_and_early_ends_are_no_error(frames):
    data = frames | {"Bo": frames["Bo"][2:], "Cy": frames["Cy"][:-2]}
    population = as_population(data)
    assert empty_rows(population) == [[], [0, 1], [18, 19]]
    assert "'Bo', 'Cy'" in population.notes[0]


def test_separate_periods_are_not_matched(frames, refusal):
    years = {
        key: frame.set_axis(pd.bdate_range(f"{2015 + k}-01-01", periods=20))[k:]
        for k, (key, frame) in enumerate(frames.items())
    }
    population = as_population(years, lags=1)
    assert [len(table) for table in population.tables] == [20, 19, 18]
    assert population.times is None and "working days" in population.notes[0]
    assert "shares 0 time stamps" in refusal(years, aligned=True)


def test_barely_overlapping_stamps_are_never_paired_by_position(frames):
    data = {key: frames[key].set_axis(range(12 * k, 12 * k + 20)) for k, key in enumerate(frames)}
    population = as_population(data)
    assert not population.pairable
    np.testing.assert_array_equal(population.tables, list(frames.values()))
    assert len(as_population(data, aligned=True).times) == 44


@pytest.mark.parametrize("kind", ["integers", "floats", "dates", "compact", "periods"])
def test_no_lag_crosses_a_gap_that_everyone_has(kind, frames, refusal):
    data = {key: t.drop([9, 10]) for key, t in stamped(frames, STAMPS[kind]).items()}
    assert 'missing="drop"' in refusal(data, time="when", lags=1)
    for lags in (0, 2):
        population = as_population(data, time="when", lags=lags, missing="drop")
        assert empty_rows(population) == [[9, 10]] * 3 and len(population.times) == 20


def test_no_lag_crosses_a_gap_in_unaligned_data(frames, refusal):
    data = frames | {"Bo": frames["Bo"].drop(7)}
    assert "'Bo' is missing the rows between the times 6 and 8" in refusal(
        data, aligned=False, lags=1
    )
    for lags in (0, 1):
        population = as_population(data, aligned=False, lags=lags, missing="drop")
        assert empty_rows(population) == [[], [7], []]


def test_lags_over_uneven_times_warn(frames, assert_intact):
    times = np.random.default_rng(0).exponential(size=20).cumsum()
    with pytest.warns(ICSLWarning, match="not evenly spaced"):
        assert_intact(stamped(frames, times), time="when", lags=1)


def test_rows_dropped_from_a_long_table_without_times_warn(long):
    with pytest.warns(ICSLWarning, match="give a time column"):
        as_population(long.drop(columns="t").drop([3, 28, 55]), individual="subject")


@pytest.mark.parametrize(
    ("name", "kind"),
    [("when", "dates"), ("when", "day first"), ("Trial", "integers"), ("time (s)", "floats")],
)
def test_a_date_or_counter_becomes_the_time_with_a_word(name, kind, frames, assert_intact):
    data = {key: frame.assign(**{name: STAMPS[kind]}) for key, frame in frames.items()}
    data = {key: frame.reset_index(drop=True) for key, frame in shuffled(data).items()}
    with pytest.warns(ICSLWarning, match="taken as the time") as caught:
        assert name in assert_intact(data).notes[0]
    assert caught[0].filename.endswith("conftest.py")


def test_further_dates_and_counters_are_left_out_with_a_word(long, assert_intact):
    table = long.assign(day=np.tile(DAYS, 3), row=range(60))
    with pytest.warns(ICSLWarning, match="Left out.*'day', 'row'"):
        assert_intact(table, individual="subject", time="t")


@pytest.mark.parametrize("dose", [range(20), np.arange(20) ** 2, np.arange(20) * 7 % 20])
def test_a_counter_with_another_name_stays_with_a_word(dose, frames):
    with pytest.warns(ICSLWarning, match="'dose' looks like a counter"):
        population = as_population({key: t.assign(dose=dose) for key, t in frames.items()})
    assert population.variables[-1] == "dose"


def test_ranks_are_no_counters(frames):
    assert as_population([frame.rank() for frame in frames.values()]).notes == ()


def test_a_measurement_called_time_is_a_variable(frames, assert_intact):
    data = {key: frame.rename(columns={"mood": "time"}) for key, frame in frames.items()}
    assert "time" in assert_intact(data).variables
