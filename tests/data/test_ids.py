"""A long table without `individual=` is noticed, and an ordinary table is left in peace."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import read_population
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import DataError, ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
LAYOUTS = {
    "contiguous": lambda table: table,
    "interleaved": lambda table: table.sort_index(kind="stable"),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
}


def stacked(name, labels=range(1, 7), layout="contiguous", lengths=(40,) * 6):
    rng = np.random.default_rng(0)
    parts = [
        pd.DataFrame(rng.normal(size=(rows, 4)) + rng.normal(size=4), columns=list("abcd"))
        for rows in lengths
    ]
    table = pd.concat(own.assign(**{name: k}) for own, k in zip(parts, labels, strict=True))
    return LAYOUTS[layout](table).reset_index(drop=True)


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    health = rng.normal(size=500)
    noisy = health[:, None] + rng.normal(size=(500, 4))
    return pd.DataFrame(
        {
            "health": health,
            "smoker": 1 * (noisy[:, 0] > 0),
            "visits": rng.poisson(np.exp(noisy[:, 1] / 2)),
            "rating": np.digitize(noisy[:, 2], [-1.2, -0.4, 0.4, 1.2]) + 1,
            "age": (45 + 8 * noisy[:, 3]).round(),
            "lipid": rng.integers(0, 2, 500),
        }
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "labels"),
    [("who", "uvwxyz"), ("subject", range(6)), ("StationID", np.arange(6.0)), ("id", range(6))],
)
def test_a_clear_id_is_an_error_that_names_both_ways_on(name, labels, layout, refusal):
    table = stacked(name, labels, layout)
    message = refusal(table)
    assert f'individual="{name}"' in message and "leave the column out" in message
    assert len(as_population(table, individual=name).tables) == 6
    assert as_population(table.drop(columns=name)).is_single


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numbers_without_a_telling_name_get_a_warning(layout):
    table = stacked("k", layout=layout)
    with pytest.warns(ICSLWarning) as caught:
        assert "k" in as_population(table).variables
    assert 'individual="k"' in str(caught[0].message)


def test_a_list_of_one_settles_the_doubt():
    assert as_population([stacked("k")]).notes == ()


def test_blocks_of_unequal_length_in_an_array_get_a_warning():
    array = stacked("k", lengths=(30, 45, 22, 60, 38, 51)).to_numpy()
    with pytest.warns(ICSLWarning, match="individual=4"):
        as_population(array)
    assert len(as_population(array, individual=4).tables) == 6


def test_the_column_that_tells_repeated_times_apart_is_the_id(refusal):
    table = stacked("k", (3, 8), lengths=(30, 45))
    table["minute"] = table.groupby("k").cumcount()
    assert 'individual="k"' in refusal(table, time="minute")


def test_an_id_in_the_index_is_noticed(frames, long, refusal):
    assert 'individual="subject"' in refusal(long.set_index(["subject", "t"]))
    assert 'individual="subject"' in refusal(long.drop(columns="t").set_index("subject"))
    assert "rename_axis" in refusal(pd.concat(frames))
    assert "rename_axis" in refusal(pd.concat(frames.values(), keys=range(3)))


def test_the_ways_on_for_one_individual_work():
    table = stacked("site")
    assert as_population(table, runs="site").runs[0].max() == 5
    assert as_population(table, confounds="site").variables == tuple("abcd")
    with pytest.warns(ICSLWarning, match="taken as one individual"):
        assert "site" in as_population([table]).variables


def test_a_long_file_is_noticed(tmp_path):
    stacked("participant").to_csv(path := tmp_path / "long.csv", index=False)
    with pytest.raises(DataError, match='individual="participant"'):
        read_population(path)
    assert list(read_population(path, exclude="participant")) == ["long"]


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("key", [[], "health", "smoker", "visits", "rating", "age", "lipid"])
def test_an_ordinary_table_is_left_in_peace_however_it_is_sorted(survey, key, ascending):
    table = survey.sort_values(key, ascending=ascending, ignore_index=True)
    assert as_population(table).notes == ()


def test_balanced_doses_are_no_ids(survey):
    dose = np.repeat(range(5), 100)
    assert as_population(survey.assign(dose=dose, health=survey.health + dose)).notes == ()


def test_one_persons_days_are_no_ids(survey):
    diary = survey.assign(day=np.arange(500) // 10, beep=np.arange(500) % 10)
    assert as_population(diary.set_index(["day", "beep"])).is_single


def test_a_counter_in_one_table_is_still_mentioned(survey):
    with pytest.warns(ICSLWarning, match="'k' looks like a counter"):
        as_population(survey.assign(k=np.arange(500)))
