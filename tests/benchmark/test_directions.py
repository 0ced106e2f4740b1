import shutil

import lingam
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from icsl_plugin.benchmark import command
from icsl_plugin.benchmark.directions import count_directions
from icsl_plugin.benchmark.rough import rough_pair
from icsl_plugin.errors import ICSLError

KNOWN = "case,cause,effect\nflood,rain,river\n01,rain,river\nmislabelled,river,rain\n"


def weather(seed, rows=400, memory=0.0):
    rain, noise, wind = np.random.default_rng(seed).exponential(size=(3, rows))
    rain = lfilter([1], [1, -memory], rain)
    return pd.DataFrame({"river": 0.8 * rain + noise, "wind": wind, "rain": rain})


def stations(tables):
    return pd.concat(tables, names=["individual", None]).reset_index("individual")


@pytest.fixture
def cases(tmp_path, monkeypatch):
    """One series and two tables, of which one is labelled the wrong way round. No pairs."""
    monkeypatch.delenv("ICSL_DATA_DIR", raising=False)
    folder = tmp_path / "my data" / "known_directions"
    for suite in ("series", "tables"):
        (folder / suite).mkdir(parents=True)
    (folder / "known.csv").write_text(KNOWN)
    series = stations({name: weather(seed, memory=0.6) for seed, name in enumerate("ab")})
    series.to_csv(folder / "series" / "flood.csv.gz", index=False)
    weather(2).to_csv(folder / "tables" / "01.csv", index=False)
    weather(3).to_csv(folder / "tables" / "mislabelled.csv", index=False)
    return folder


@pytest.fixture
def saved(tmp_path):
    return lambda suite: pd.read_csv(tmp_path / f"{suite}.csv", dtype={"setting": str})


def test_edges_are_counted_per_individual_and_an_undirected_one_is_half_a_guess():
    known = np.zeros((3, 3), dtype=bool)
    known[1, 0] = True
    found, unmarked = np.zeros((2, 5, 3, 3), dtype=bool)
    found[0, 1, 0] = unmarked[0, 1, 0] = True
    found[1, 0, 1] = unmarked[1, 0, 1] = True
    found[2, 1, 0] = True
    found[3, 1, 0] = found[3, 0, 1] = True
    found[4, 2, 0] = unmarked[4, 2, 0] = True
    assert count_directions(known, found, unmarked) == pytest.approx(
        {"linked": 4 / 5, "guessed": 2.5 / 5, "right": 1 / 5, "reversed": 1 / 5, "false": 1 / 5}
    )


def test_tables_are_scored_against_their_own_lines(benchmark, cases, saved):
    printed = benchmark("tables --cases", cases)
    ours = saved("tables").query("method == 'ICSL search'")
    assert ours[["setting", "right", "reversed"]].values.tolist() == [
        ["01", 1, 0],
        ["mislabelled", 0, 1],
    ]
    assert "| ICSL search | 2 | 2 | 1 | 1 | 0.5 | 0.5 |" in printed
    assert "| DirectLiNGAM | 2 | 2 | 1 | 1 | 0.5 | 0.5 |" in printed
    assert "| PC | 2 | 2 | 0 | 0 |  | 0.5 |" in printed
    shutil.rmtree(cases)
    assert benchmark("tables --report") == printed


def test_series_run_with_and_without_a_lag_despite_holes_and_a_stuck_sensor(
    benchmark, cases, saved, monkeypatch
):
    series = stations({"a": weather(0, memory=0.6), "b": weather(1, memory=0.6).assign(wind=1.0)})
    series.iloc[5::40, 1] = np.nan
    series.to_csv(cases / "series" / "flood.csv.gz", index=False)
    monkeypatch.setenv("ICSL_DATA_DIR", str(cases.parent))
    benchmark("series")
    rows = saved("series").set_index(["method", "lags"])
    assert rows.index.tolist() == [
        *((method, lags) for lags in (0, 1) for method in ("ICSL search", "DirectLiNGAM", "PC")),
        ("PCMCI+", 1),
    ]
    assert (rows["linked"] == 1).all()
    assert (rows.drop("PC", level="method")["right"] == 1).all()


def test_measuring_one_method_again_keeps_the_other_rows_at_both_lags(
    benchmark, cases, saved, tmp_path
):
    benchmark("series --methods pc search --cases", cases)
    saved("series").assign(linked=-1).to_csv(tmp_path / "series.csv", index=False)
    benchmark("series --methods search --cases", cases)
    assert saved("series")["linked"].tolist() == [1, -1, 1, -1]


def test_files_from_a_spreadsheet_give_the_same_table(benchmark, cases):
    clean = benchmark("series --methods direct-lingam --cases", cases)
    (cases / "known.csv").write_text(KNOWN.replace(",", "; "), "utf-8-sig", newline="\r\n")
    packed = cases / "series" / "flood.csv.gz"
    pd.read_csv(packed).to_csv(
        packed.with_name("flood.CSV"), sep=";", decimal=",", encoding="utf-8-sig", index=False
    )
    packed.rename(packed.with_name("._flood.csv"))
    assert benchmark("series --methods direct-lingam --cases", cases) == clean


def test_a_method_that_refuses_a_case_is_reported(benchmark, cases):
    printed = benchmark("tables --settings 01 --methods j pc --cases", cases)
    assert "- 01, lags=0: ICSL-J failed" in printed
    assert "| ICSL-J | 0 |" in printed and "| PC | 1 |" in printed


def test_without_tigramite_pcmci_is_left_out_or_refused(benchmark, cases, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert "PCMCI+" not in benchmark("series --cases", cases)
    assert "Leaving out PCMCI+" in benchmark.remarks
    with pytest.raises(ICSLError, match=r"^PCMCI\+ needs tigramite"):
        benchmark("series --methods pcmci --cases", cases)


@pytest.mark.parametrize(
    ("options", "run"), [("", set()), ("--report", set()), ("--cases", {"series", "tables"})]
)
def test_all_leaves_out_the_suites_without_data(benchmark, cases, monkeypatch, options, run):
    monkeypatch.setattr(command, "_SETTINGS", {suite: [] for suite in command.CASE_SUITES})
    printed = benchmark(f"all --methods pc {options}", *[cases] * bool(run))
    for suite in command.CASE_SUITES:
        assert (f"## {suite}" in printed) == (suite in run)
        assert (f"Leaving out the {suite} suite" in benchmark.remarks) == (suite not in run)


def test_a_suite_that_is_named_needs_its_data(benchmark, cases):
    with pytest.raises(ICSLError, match=r"--cases DIR.*ICSL_DATA_DIR"):
        benchmark("series")
    with pytest.raises(ICSLError, match=r"no CSV file in .*pairs"):
        benchmark("pairs --cases", cases)
    with pytest.raises(ICSLError, match=r"has no known\.csv"):
        benchmark("all --cases", cases.parent)
    with pytest.raises(ICSLError, match=r"no setting 'flood'.*01, mislabelled"):
        benchmark("tables --settings flood --cases", cases)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ("", "Cannot read"),
        ("case,from,to\nflood,rain,river\n", "needs the columns"),
        ("case,cause,effect\nother,rain,river\n", "no line for the case 'flood'"),
        ("case,cause,effect\nflood,Rain,river\n", "names 'Rain'.*'flood'.*'rain'"),
        (KNOWN + "flood,river,rain\n", "both directions"),
    ],
)
def test_faults_in_the_known_directions_are_named(benchmark, cases, known, message):
    (cases / "known.csv").write_text(known)
    with pytest.raises(ICSLError, match=message):
        benchmark("series --cases", cases)


def test_a_case_in_two_files_is_refused(benchmark, cases):
    weather(0).to_csv(cases / "series" / "flood.csv", index=False)
    with pytest.raises(ICSLError, match="two files for 'flood'"):
        benchmark("series --cases", cases)


def test_rough_sums_its_studies_and_gives_only_recordings_a_lag(benchmark, saved):
    benchmark("rough --settings series pair --methods direct-lingam --seeds 3")
    rows = saved("rough")
    assert rows[["setting", "lags", "cases"]].values.tolist() == [
        ["pair", 0, 3],
        ["series", 0, 3],
        ["series", 1, 3],
    ]
    right = [
        lingam.DirectLiNGAM().fit(tables[0]).adjacency_matrix_[truth].item() != 0
        for tables, truth in map(rough_pair, range(3))
    ]
    assert rows["right"][0] == sum(right)
