"""Codes for a missing value: declared with na_values, and noticed without it."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from icsl_plugin import read_population
from icsl_plugin.cli import main
from icsl_plugin.data.check.codes import mention_codes
from icsl_plugin.data.notes import Report
from icsl_plugin.data.population import Population
from icsl_plugin.errors import DataError, ICSLError

TABLE = pd.DataFrame({"a": [1.5, -99, 3, 4, 2, 5, 1], "b": [2, 5, -99, 1, 7, 3, 4]})
WRITERS = {
    "csv": lambda path: TABLE.to_csv(path, index=False),
    "tsv": lambda path: TABLE.to_csv(path, index=False, sep="\t", decimal=","),
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "parquet": TABLE.to_parquet,
    "npy": lambda path: np.save(path, TABLE.to_numpy(np.float32)),
    "mat": lambda path: savemat(path, {"data": TABLE.to_numpy()}),
}
COLUMNS = {
    "ratings": lambda rng: rng.integers(1, 8, 400),
    "ratings from 0": lambda rng: rng.integers(0, 11, 400),
    "pressure": lambda rng: rng.normal(125, 16, 400).round(),
    "binary": lambda rng: rng.random(400) < 0.1,
    "two signs": lambda rng: rng.integers(-1, 2, 400),
    "counts": lambda rng: rng.negative_binomial(0.3, 0.05, 400),
    "zero-inflated": lambda rng: rng.lognormal(3, 1, 400).round() * (rng.random(400) < 0.6),
    "heavy tails": lambda rng: rng.standard_t(1.5, 400).round(),
    "doses": lambda rng: rng.choice([0, 1, 10, 100], 400),
}


def read(tmp_path, text, **options):
    (tmp_path / "p.csv").write_text(text)
    return read_population(tmp_path / "p.csv", **options)


def notes_on(*columns):
    table, report = np.column_stack(columns).astype(float), Report()
    mention_codes(Population((table,), (0,), tuple("abc"[: len(columns)])), report)
    return report.notes


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize("codes", [-99, [-99.0], ["-99"]])
def test_every_format_takes_na_values(tmp_path, ending, codes):
    WRITERS[ending](tmp_path / f"p.{ending}")
    (table,) = read_population(tmp_path / f"p.{ending}", na_values=codes).values()
    np.testing.assert_array_equal(table, TABLE.replace(-99, np.nan))


def test_words_are_codes_even_in_whole_rows_and_most_of_a_column(tmp_path):
    text = "a,b\nRefused,refused\n1,?\n2,?\n3,4\n?,?\n"
    (table,) = read(tmp_path, text, na_values=["refused", "?"]).values()
    np.testing.assert_array_equal(table.fillna(0), [[0, 0], [1, 0], [2, 0], [3, 4], [0, 0]])


def test_a_dict_gives_each_column_its_own(tmp_path):
    (table,) = read(tmp_path, "a,b\n0,0\n1,?\n5,2\n", na_values={"a": 0, "b": "?"}).values()
    np.testing.assert_array_equal(table, [[np.nan, 0], [1, np.nan], [5, 2]])
    with pytest.raises(DataError, match=r"line 3, column 'b'.*text"):
        read(tmp_path, "a,b\n0,0\n1,?\n5,2\n", na_values={"a": "?"})


def test_individuals_and_times_keep_their_values(tmp_path):
    text = "id,t,a,b\n99,98,1,2\n99,99,99,3\n7,98,2,5\n7,99,3,1\n"
    tables = read(tmp_path, text, individual="id", time="t", na_values=99)
    assert tables[99].a.isna().to_dict() == {98: False, 99: True}


@pytest.mark.parametrize(("codes", "message"), [({"c": 1}, "column 'c'"), ([[1]], "numbers and")])
def test_unsound_na_values_are_refused(tmp_path, codes, message):
    with pytest.raises(ICSLError, match=message):
        read(tmp_path, "a,b\n0,0\n1,4\n5,2\n", na_values=codes)


def test_the_command_takes_both_options(tmp_path):
    values = np.random.default_rng(0).laplace(size=(200, 2)) @ [[1, 0.8], [0, 1]]
    values[::9, 0] = values[::7, 1] = -99
    pd.DataFrame(values, columns=["a", "b"]).to_csv(tmp_path / "p.csv", index=False)
    options = ["--missing", "use", "--na-values", "-99", "--out", str(tmp_path / "out")]
    assert main(["fit", str(tmp_path / "p.csv"), *options]) == 0
    edges = pd.read_csv(tmp_path / "out" / "edges.csv")
    assert edges.strength.tolist() == [pytest.approx(0.8, abs=0.15)]


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        *(("ratings", code) for code in (-99, -1, 99, 555)),
        *(("pressure", code) for code in (0, 999, -1)),
        ("ratings from 0", -1),
        ("binary", -9),
        ("counts", 9999),
    ],
)
def test_a_code_is_noticed(kind, code):
    column = COLUMNS[kind](np.random.default_rng(0)).astype(float)
    column[::20] = code
    with pytest.warns(match=rf"{code} stands 20 times in column 'a'.*na_values=\[{code}\]"):
        notes_on(column)


def test_several_codes_and_one_that_is_ordinary_elsewhere():
    rng = np.random.default_rng(0)
    ratings, pressure = COLUMNS["ratings"](rng), COLUMNS["pressure"](rng)
    ratings[:3], ratings[3:6], ratings[6:9], pressure[0] = 98, 99, -9, 99
    with pytest.warns(match=r'na_values=\{"a": \[-9, 98, 99\]\}'):
        notes_on(ratings, pressure)


@pytest.mark.parametrize("kind", COLUMNS)
def test_ordinary_columns_raise_no_alarm(kind):
    assert not any(notes_on(COLUMNS[kind](np.random.default_rng(seed))) for seed in range(20))


def test_someone_who_always_answers_zero_gives_no_code():
    tables = np.random.default_rng(0).normal(50, 6, (8, 100, 1)).round()

    def notes():
        report = Report()
        mention_codes(Population(tuple(tables), tuple(range(8)), ("craving",)), report)
        return report.notes

    tables[0] = 0
    assert not notes()
    tables[1, :5] = 0
    assert "0 stands 5 times" in notes()[0]
