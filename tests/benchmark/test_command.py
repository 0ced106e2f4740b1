import shutil
from pathlib import Path

import pandas as pd
import pytest

from icsl_plugin.benchmark import directions, sweep, tables
from icsl_plugin.benchmark.settings import CASE_SUITES, PAPER, SETTINGS
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError

SMALL = "accuracy --settings individuals-3 --methods j mss --seeds 2"


@pytest.fixture
def scored(monkeypatch):
    """The runs that were computed rather than read back."""
    runs, score = [], sweep.score
    monkeypatch.setattr(sweep, "score", lambda run: runs.append(run) or score(run))
    return runs


def test_the_table_holds_the_means_of_the_saved_rows(benchmark, tmp_path):
    printed = benchmark(SMALL)
    means = pd.read_csv(tmp_path / "accuracy.csv").groupby("method")["f1"].mean()
    assert "| setting | ICSL-J | MSS |" in printed
    assert f"| individuals-3 | {means['j']:.3f} | {means['mss']:.3f} |" in printed
    assert benchmark("accuracy --report") == printed


def test_only_missing_runs_are_computed(benchmark, scored):
    benchmark(SMALL)
    scored.clear()
    benchmark(f"{SMALL} --seeds 3")
    assert scored == [("individuals-3", "j", 2), ("individuals-3", "mss", 2)]


def test_the_report_says_who_ran_on_fewer_seeds(benchmark):
    assert "fewer seeds" not in benchmark(SMALL)
    benchmark(f"{SMALL} --methods j --seeds 3")
    assert "- MSS: fewer seeds, as few as 2" in benchmark("accuracy --report")


def test_recomputing_touches_only_the_chosen_methods(benchmark, tmp_path):
    benchmark(SMALL)
    path = tmp_path / "accuracy.csv"
    pd.read_csv(path).assign(f1=-1).to_csv(path, index=False)
    benchmark(f"{SMALL} --methods j --recompute")
    assert (pd.read_csv(path)["f1"] > 0).tolist() == [True, True, False, False]


def test_an_interrupted_sweep_keeps_its_rows_and_resumes(benchmark, monkeypatch, tmp_path):
    score = sweep.score

    def interrupt_the_second_seed(run):
        if run.seed == 1:
            raise KeyboardInterrupt
        return score(run)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sweep, "score", interrupt_the_second_seed)
        benchmark(SMALL)
    assert pd.read_csv(tmp_path / "accuracy.csv")["seed"].tolist() == [0, 0]
    assert benchmark(SMALL) == benchmark(f"{SMALL} --recompute")


def test_parallel_runs_give_the_same_table(benchmark):
    assert benchmark(f"{SMALL} --methods j --n-jobs 2") == benchmark(
        f"{SMALL} --methods j --recompute"
    )


def test_a_method_that_fails_is_reported(benchmark, monkeypatch):
    monkeypatch.setitem(SETTINGS, "individuals-3", {"n_samples": 8})
    assert "ICSL-J failed on 2 seeds" in benchmark(f"{SMALL} --methods j")


def test_empty_graphs_report_false_edges(benchmark, tmp_path):
    printed = benchmark("accuracy --settings empty --methods pc --seeds 1")
    false_edges = pd.read_csv(tmp_path / "accuracy.csv")["shd"].item()
    assert f"| empty (false edges) | {false_edges:.3f} |" in printed


def test_one_table_is_timed_against_direct_lingam(benchmark, tmp_path):
    benchmark("speed --settings one-table --seeds 1")
    ours, peer = pd.read_csv(tmp_path / "speed.csv").to_dict("records")
    assert (ours["method"], peer["method"], peer["times faster"]) == (
        "ICSL search",
        "DirectLiNGAM",
        1,
    )


def test_speed_is_a_ratio_to_the_peer(benchmark, tmp_path):
    benchmark("speed --settings individuals-3 --methods boss --seeds 1")
    peer, boss = pd.read_csv(tmp_path / "speed.csv").to_dict("records")
    assert (peer["method"], peer["times faster"]) == ("MultiGroup", 1)
    ratio = peer["CPU seconds"] / boss["CPU seconds"]
    assert boss["times faster"] == pytest.approx(ratio, rel=0.1)


def test_measuring_one_method_again_keeps_the_other_rows_in_place(benchmark, tmp_path):
    benchmark("sachs --settings raw --methods mss boss")
    path = tmp_path / "sachs.csv"
    pd.read_csv(path).assign(F1=-1).to_csv(path, index=False)
    benchmark("sachs --settings raw --methods mss")
    table = pd.read_csv(path)
    assert list(zip(table["method"], table["F1"] >= 0, strict=True)) == [
        ("BOSS", False),
        ("MSS", True),
    ]


def test_scale_measures_in_a_new_process(benchmark, tmp_path):
    assert "| reference | 10 × 100 × 200 |" in benchmark("scale --settings reference")
    assert pd.read_csv(tmp_path / "scale.csv")["F1"].item() > 0.9


def test_bold_saves_each_network_and_prints_the_means(benchmark, real_data, tmp_path):
    real_data("bold_simulation")
    printed = benchmark("bold --settings Network1_amp Network5_amp --methods pc")
    saved = pd.read_csv(tmp_path / "bold.csv")
    assert saved["setting"].tolist() == ["Network1_amp", "Network5_amp"]
    assert f"| PC | {saved['individual F1'].mean().round(3):g} |" in printed
    assert benchmark("bold --report") == printed


@pytest.mark.parametrize("text", ["", "name,score\nmine,1\n", "setting,seed\nlaplace,x\n"])
def test_a_foreign_file_is_refused_and_kept(benchmark, tmp_path, text):
    (tmp_path / "accuracy.csv").write_text(text)
    with pytest.raises(ICSLError, match="does not hold benchmark results"):
        benchmark(SMALL)
    assert (tmp_path / "accuracy.csv").read_text() == text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("accuracy --settings laplce", "no setting 'laplce'.*laplace"),
        ("paper --seeds 0", "--seeds"),
        ("paper --n-jobs 0", "--n-jobs"),
        ("scale --methods j", "does not apply"),
        ("bold --seeds 2", "does not apply"),
        ("sachs --settings log-targets --methods pc", "can use the known targets"),
        ("pairs --seeds 2", "does not apply"),
        ("rough --cases mine", "--cases does not apply"),
        ("speed --report", "Run the suite first"),
    ],
)
def test_bad_options_are_named(benchmark, line, message):
    with pytest.raises(ICSLError, match=message):
        benchmark(line)


def test_all_settings_differ_and_the_paper_sweep_has_one_centre_per_environment():
    assert len(PAPER) == 2 * (4 * 3 + 1)
    first_tables = {make_population(**knobs).data[-1].tobytes() for knobs in SETTINGS.values()}
    assert len(first_tables) == len(SETTINGS)


@pytest.mark.parametrize("suite", [*CASE_SUITES, "bold", "tunnel", "accuracy", "speed", "scale"])
def test_the_manual_shows_the_saved_results(benchmark, tmp_path, suite):
    root = Path(__file__).parents[2]
    shutil.copy(root / "notebooks" / "results" / f"{suite}.csv", tmp_path)
    table = benchmark(f"{suite} --report").removeprefix(f"## {suite}").strip()
    page = (root / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    assert page.split(f"<!-- {suite} -->")[1].split("<!-- end -->")[0].strip() == table


def sachs_phrases(saved):
    scores = saved.set_index(["method", "setting"])

    def both(method, ending="", score="F1"):
        raw, log = (scores.loc[(method, scale + ending), score] for scale in ("raw", "log"))
        return f"{raw:g} and {log:g}"

    best = saved[~saved.method.str.startswith("ICSL")].groupby("setting").F1.max()
    return [
        f"the search has F1 {both('ICSL search', '-targets')}.",
        f"it has {both('ICSL search', '-targets', 'skeleton F1')}.",
        f"F1 {both('ICSL search')}, against {best['raw']:g} and {best['log']:g}.",
        f"ICSL-J has {both('ICSL-J')}, and ICSL-ML {both('ICSL-ML')}.",
    ]


def rough_phrases(saved):
    totals = directions.totals(saved, ["setting", "lags", "method"]).set_index("method")
    ours, shares = totals.loc["ICSL search"].set_index("setting"), totals["share reversed"]
    right, wrong, cases = ours.loc["pair", ["right", "reversed", "cases"]]
    return [
        f"decides {right + wrong:g} of {cases:g} pairs, and reverses {wrong:g} ",
        f"is at most {ours.drop('pair')['share reversed'].max():g}.",
        f"DirectLiNGAM's is {shares['DirectLiNGAM'].min():g} to {shares['DirectLiNGAM'].max():g},",
        f"PC's {shares['PC'].min():g} to {shares['PC'].max():g}.",
    ]


def paper_phrases(saved):
    means = tables.mean_scores(saved)
    spans = {name: f"{f1.min():.3f} to {f1.max():.3f}" for name, f1 in means.items()}
    peers = means.loc[:, ~means.columns.str.startswith("ICSL")]
    (matched,) = means.index[peers.max(axis=1) >= means[["ICSL-J", "ICSL-ML"]].min(axis=1)]
    assert matched == "paper-laplace-samples-1000"
    return [
        f"Over the {len(means)} settings, the search has F1 {spans['ICSL search']},",
        f"ICSL-J {spans['ICSL-J']}, and ICSL-ML {spans['ICSL-ML']}.",
        f"where {peers.loc[matched].idxmax()} has {peers.loc[matched].max():.3f}.",
    ]


@pytest.mark.parametrize(
    ("suite", "phrases"),
    [("sachs", sachs_phrases), ("rough", rough_phrases), ("paper", paper_phrases)],
)
def test_the_manual_quotes_the_saved_results(suite, phrases):
    root = Path(__file__).parents[2]
    page = " ".join((root / "docs" / "benchmarks.md").read_text(encoding="utf-8").split())
    for phrase in phrases(pd.read_csv(root / "notebooks" / "results" / f"{suite}.csv")):
        assert phrase in page
