import copy
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow
import pytest

from icsl_plugin.data import limits
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ("heart rate", "mood", "steps")

FORMS = {
    "list of frames": list,
    "tuple of arrays": lambda tables: tuple(t.to_numpy() for t in tables),
    "3-D array": np.array,
    "generator": iter,
    "nested lists": lambda tables: [t.to_numpy().tolist() for t in tables],
    "objects": lambda tables: [t.astype(object) for t in tables],
    "numbers as text": lambda tables: [t.astype(str) for t in tables],
    "nullable": lambda tables: [t.astype("Float64") for t in tables],
    "records": lambda tables: [t.to_records(index=False) for t in tables],
    "arrow": lambda tables: [pyarrow.Table.from_pandas(t) for t in tables],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(form, frames, assert_intact):
    population = assert_intact(FORMS[form](list(frames.values())))
    assert population.individuals == (0, 1, 2)
    assert population.variables == (NAMES if population.named else ("x0", "x1", "x2"))
    assert all(t.dtype == np.float64 and t.flags.c_contiguous for t in population.tables)


@pytest.mark.parametrize("index", [None, "subject", "t", ["subject", "t"]])
def test_a_long_table_keeps_its_labels(index, long, assert_intact):
    table = long if index is None else long.set_index(index)
    population = assert_intact(table, individual="Subject", time="t")
    assert population.individuals == ("Ann", "Bo", "Cy")
    assert population.variables == NAMES
    assert population.times.tolist() == list(range(20))


def test_a_long_table_needs_no_time(long, assert_intact):
    interleaved = long.sort_values("t", kind="stable").reset_index(drop=True)
    assert assert_intact(interleaved.drop(columns="t"), individual="subject").notes == ()


def test_columns_are_matched_by_name_in_any_spelling(frames, assert_intact):
    frames["Ann"].columns = ["Heart_Rate", " MOOD", "steps "]
    frames["Bo"] = frames["Bo"].iloc[:, ::-1]
    frames["Cy"] = frames["Cy"].iloc[:, ::-1]
    assert assert_intact(frames).variables == NAMES


def test_names_that_differ_only_in_case_can_be_two_variables(frames, assert_intact):
    frames = {key: frame.set_axis(["x", "X", "y"], axis=1) for key, frame in frames.items()}
    frames["Bo"] = frames["Bo"][["X", "y", "x"]]
    assert assert_intact(frames).variables == ("x", "X", "y")


def test_numbered_columns_are_matched_by_number(frames, assert_intact):
    tables = [frame.set_axis(range(3), axis=1) for frame in frames.values()]
    population = as_population([tables[0], tables[1][[2, 0, 1]], tables[2]])
    for table, expected in zip(population.tables, tables, strict=True):
        np.testing.assert_array_equal(table, expected[list(map(int, population.variables))])


def test_an_array_among_frames_is_matched_by_position_with_a_warning(frames, assert_intact):
    with pytest.warns(ICSLWarning, match="'Bo' have no names"):
        assert_intact(frames | {"Bo": frames["Bo"].to_numpy()})


def test_the_callers_data_are_neither_changed_nor_shared(frames):
    frames["Bo"].iloc[3, 1] = np.nan
    arrays = [frame.to_numpy().copy() for frame in frames.values()]
    for data, tables in ((frames, frames.values()), (arrays, arrays)):
        before = copy.deepcopy(list(tables))
        population = as_population(data, missing="drop")
        for table, original, ours in zip(tables, before, population.tables, strict=True):
            np.testing.assert_array_equal(table, original)
            assert not np.shares_memory(np.asarray(table), ours)


def test_a_population_passes_through_but_is_checked_again(frames, refusal):
    population = as_population(frames)
    assert as_population(population, method="j").tables is population.tables
    assert "too few usable rows" in refusal(population, lags=15)


FAULTS = {
    "text": (lambda t: t.assign(mood="good"), ["'mood'", "text", "'good'"]),
    "complex": (lambda t: t.assign(mood=t["mood"] * 1j), ["'mood'", "complex"]),
    "infinite": (lambda t: t.assign(mood=t["mood"].mask(t.index == 4, np.inf)), ["'mood', row 4"]),
    "missing": (
        lambda t: t.assign(mood=t["mood"].mask(t.index == 4)),
        ["'mood', row 4", 'missing="drop"'],
    ),
    "all missing": (lambda t: t.assign(mood=np.nan), ["'mood'", "only missing"]),
    "constant": (lambda t: t.assign(mood=3), ["'mood'", "constant"]),
    "constant but for rounding": (
        lambda t: t.assign(mood=(t["steps"] / 1e4 + 0.7) - t["steps"] / 1e4),
        ["'mood'", "constant"],
    ),
    "copy of a later column": (lambda t: t.assign(mood=5 - 2 * t["steps"]), ["'mood', 'steps'"]),
    "copy of an earlier column": (lambda t: t.assign(steps=t["mood"]), ["'mood', 'steps'"]),
    "sum": (lambda t: t.assign(steps=t["mood"] + t["heart rate"]), ["collinear", "'heart rate'"]),
    "huge": (lambda t: t.assign(mood=t["mood"] * 1e150), ["'mood'", "too large"]),
    "largest floats": (lambda t: t.assign(mood=np.sign(t["mood"]) * 1.7e308), ["too large"]),
    "tiny": (lambda t: t.assign(mood=t["mood"] * 1e-150), ["'mood'", "too small"]),
    "duplicate name": (lambda t: t.set_axis(["mood", "mood ", "steps"], axis=1), ["'mood'"]),
    "other columns": (lambda t: t.rename(columns={"mood": "m"}), ["lacks 'mood'", "has 'm'"]),
    "transposed": (lambda t: t.T, ["transposed"]),
    "few rows": (lambda t: t.head(5), ["too few", "5"]),
    "no rows": (lambda t: t.head(0), ["no rows"]),
    "one dimension": (lambda t: t["mood"], ["not a table"]),
    "ragged": (lambda t: [[1, 2, 3], [1, 2]], ["not a table"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_individual(fault, frames, refusal):
    spoil, words = FAULTS[fault]
    message = refusal(frames | {"Bo": spoil(frames["Bo"])})
    assert all(word in message for word in ["'Bo'", *words]), message


def test_an_individual_entered_twice_is_found_even_in_other_units(frames, refusal):
    assert "'Ann' and 'Cy'" in refusal(frames | {"Cy": frames["Ann"].iloc[:, ::-1] * 10 + 1})
    assert "'Ann' and 'Cy'" in refusal(frames | {"Cy": (frames["Ann"] / -3).round(4)})


def test_a_column_identical_in_everyone_is_welcome(frames):
    stimulus = np.arange(20) // 5 % 2
    population = as_population({key: t.assign(I=stimulus) for key, t in frames.items()})
    assert population.variables[-1] == "I"


def test_what_is_no_population_is_told_how_to_become_one(frames, long, refusal):
    assert 'individual="subject"' in refusal(long)
    assert "read_population" in refusal("data/")
    assert "read_population" in refusal(["a.csv", "b.csv"])
    assert "no individuals" in refusal([])
    assert "NoneType" in refusal(None)
    assert "2 variables" in refusal([t[["mood"]] for t in frames.values()])
    assert "'subject', 't'" in refusal(long, individual="who")
    assert "row 7" in refusal(long.mask(long.index.to_series() == 7), individual="subject")


def test_transposed_tables_are_told_from_wide_ones(frames, refusal):
    assert "transposed" in refusal([frame.T for frame in frames.values()])
    rng = np.random.default_rng(0)
    assert "transposed" in refusal(rng.normal(size=(3, 10, 100)))
    assert "transposed" in refusal([rng.normal(size=(10, n)) for n in (90, 100)])
    with pytest.warns(ICSLWarning, match="transposed"):
        assert len(as_population(rng.normal(size=(2, 150, 400))).variables) == 400


def test_a_stack_with_time_first_is_named_by_its_axes():
    rng = np.random.default_rng(0)
    with pytest.warns(ICSLWarning, match="60 individuals × 12 rows × 4 variables"):
        as_population(rng.normal(size=(60, 12, 4)))
    noise = rng.normal(size=(42, 50, 4))
    with pytest.warns(ICSLWarning, match="40 individuals × 50 rows × 4 variables"):
        as_population(noise[2:] + noise[1:-1] + noise[:-2])
    assert as_population(noise + rng.normal(size=(50, 4))).notes == ()


def test_fewer_rows_than_variables_suit_only_the_search(refusal):
    rng = np.random.default_rng(0)
    tables = [pd.DataFrame(rng.normal(size=(8, 12)), columns=list("abcdefghijkl")) for _ in "12"]
    with pytest.warns(ICSLWarning, match=r"variables \(12 columns\) than moments \(8 rows\)"):
        assert as_population(tables).tables[0].shape == (8, 12)
        assert "needs 14" in refusal(tables, method="j")
        assert "'a', 'k'" in refusal([tables[0], tables[1].assign(k=-tables[1]["a"])])


def test_unequal_lengths_suit_only_the_unaligned_search(frames, refusal):
    frames["Bo"] = frames["Bo"].head(15)
    assert [len(table) for table in as_population(frames).tables] == [20, 15, 20]
    assert "'Bo' has 15" in refusal(frames, method="ml")
    assert "aligned=True" in refusal(frames, aligned=True)


def test_a_dropped_row_stays_in_place_for_that_individual_only(frames):
    arrays = [np.ma.array(frame.to_numpy().copy()) for frame in frames.values()]
    arrays[1][4, 2] = np.ma.masked
    population = as_population(arrays, missing="drop")
    expected = np.array(list(frames.values()))
    expected[1, 4] = np.nan
    np.testing.assert_array_equal(population.tables, expected)
    assert population.notes == ("Rows left out for missing values: 1, in 1.",)


def test_usable_rows_count_gaps_lags_and_the_method(frames, refusal):
    for start, frame in enumerate(frames.values()):
        frame.iloc[start::3, 0] = np.nan
    assert as_population(frames, missing="drop", lags=1).equal_lengths
    assert "too few usable rows: individual 'Ann' has 0, individual 'Bo' has 0" in refusal(
        frames, missing="drop", lags=2
    )
    assert "there are 0" in refusal(frames, missing="drop", method="j")


@pytest.mark.parametrize(
    ("shape", "lags"),
    [
        ((2, 10, limits.MAX_VARIABLES + 1), 0),
        ((10**8, 10, 2), 0),
        ((2, 10**9, 10), 0),
        ((100, 2000, 1500), 0),
        ((60, 2000, 2000), 0),
        ((2, 10**5, 10), 5000),
    ],
)
def test_limits_are_enforced_before_anything_is_allocated(shape, lags, refusal):
    tracemalloc.start()
    message = refusal(np.broadcast_to(1.0, shape), lags=lags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "limit" in message
    assert peak < 10_000_000


def test_data_of_low_rank_get_a_short_message_that_counts_the_spare_columns(refusal):
    rng = np.random.default_rng(0)
    message = refusal([rng.normal(size=(100, 10)) @ rng.normal(size=(10, 40)) for _ in range(30)])
    assert "30 of the 40 columns are made of the others" in message and len(message) < 900


def test_each_individual_is_named_once_for_a_set_of_collinear_columns(frames, refusal):
    for name in ("Ann", "Cy"):
        frames[name]["steps"] = 2 * frames[name]["mood"]
    assert "'mood', 'steps' of individuals 'Ann', 'Cy' are collinear" in refusal(frames)


def test_faults_keep_their_owners_among_tables_of_different_lengths(frames, refusal):
    frames["Bo"] = frames["Bo"][:15].assign(mood=1.0)
    frames["Cy"]["steps"] = -frames["Cy"]["mood"]
    message = refusal(frames)
    assert "'mood' of individual 'Bo' is constant" in message
    assert "'mood', 'steps' of individual 'Cy' are collinear" in message


def test_a_counter_beside_a_named_time_column_is_not_offered_as_the_time(long):
    with pytest.warns(ICSLWarning, match="only counts rows, leave it out"):
        as_population(long.assign(dose=3.0 * long.t), individual="subject", time="t")
