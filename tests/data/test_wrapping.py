"""Stamps that start again are read in the file's order, or the doubt is named."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import read_population
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
NIGHT = pd.date_range("2024-01-01 18:00", periods=20, freq="30min")
YEARS = pd.date_range("1962-12-31", periods=20, freq="YE")
MONTHS = pd.date_range("2019-06-01", periods=20, freq="MS")
NEW_YEAR = pd.date_range("2023-12-22", periods=20)
READ = {
    "a night": NIGHT.strftime("%H:%M"),
    "a night in am and pm": NIGHT.strftime("%I:%M %p"),
    "a night as objects": NIGHT.time,
    "noon on a dial": (NIGHT - pd.Timedelta(hours=10)).strftime("%I:%M"),
    "1969": YEARS.strftime("%d/%m/%y"),
    "1969, month first": YEARS.strftime("%m/%d/%y"),
    "1969, with month names": YEARS.strftime("%d-%b-%y"),
    "2000": (YEARS + pd.DateOffset(years=30)).strftime("%d.%m.%y"),
    "most of a century": pd.date_range("1925-12-31", periods=20, freq="5YE").strftime("%d/%m/%y"),
    "no year": NEW_YEAR.strftime("%b %d"),
    "months of short years": MONTHS.strftime("%b-%y"),
    "month before year": MONTHS.strftime("%m/%Y"),
    "quarters": [f"Q{k % 4 + 1} {20 + k // 4}" for k in range(20)],
}


def stamped(frames, stamps):
    return {key: frame.assign(when=stamps) for key, frame in frames.items()}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", READ)
def test_the_files_order_decides(kind, step, frames, assert_intact):
    data = {key: table[::step] for key, table in stamped(frames, READ[kind]).items()}
    assert_intact(data, time="when")


def test_short_years_lie_together_even_if_shuffled(frames, assert_intact):
    data = {k: t.sample(frac=1, random_state=0) for k, t in stamped(frames, READ["1969"]).items()}
    assert list(assert_intact(data, time="when").times) == list(YEARS)


def test_a_night_is_read_from_files_and_has_no_gap(frames, assert_intact, tmp_path):
    for key, table in stamped(frames, READ["a night"]).items():
        table.to_csv(tmp_path / f"{key}.csv", index=False)
    assert_intact(read_population(tmp_path, time="when"), lags=1)


def test_someone_who_starts_after_midnight_is_in_the_same_night(frames):
    data = stamped(frames, READ["a night"])
    data["Bo"] = data["Bo"][13:]
    np.testing.assert_array_equal(
        as_population(data, time="when").tables[1][13:], frames["Bo"][13:]
    )


def test_prompts_after_midnight_belong_to_their_evening(frames, assert_intact):
    prompts = ["20:00", "22:00", "00:00", "02:00"] * 5
    data = {key: t.assign(night=np.arange(20) // 4) for key, t in stamped(frames, prompts).items()}
    assert_intact(data, time=["night", "when"])


@pytest.mark.parametrize(
    "stamps",
    [
        (18 + np.arange(20)) % 24,
        [f"week {(44 + k) % 52 + 1}" for k in range(20)],
        pd.to_datetime(READ["a night"], format="%H:%M"),
    ],
)
def test_a_count_that_starts_again_is_named(stamps, frames):
    with pytest.warns(ICSLWarning, match="'Ann' has the time stamp .* after .* start again"):
        population = as_population(stamped(frames, stamps), time="when")
    assert "start again" in population.notes[0]


def test_a_shuffled_night_is_named(frames):
    data = {
        k: t.sample(frac=1, random_state=0) for k, t in stamped(frames, READ["a night"]).items()
    }
    with pytest.warns(ICSLWarning, match="pass midnight"):
        as_population(data, time="when")
