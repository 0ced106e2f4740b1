import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, Knowledge, datasets, load, metrics
from icsl_plugin.cli import main
from icsl_plugin.cli.messages import in_command_words
from icsl_plugin.errors import ICSLError
from icsl_plugin.widgets import write_results

NAMES = ["=SUM(A1)", "b", "c", "脳"]
RESULTS = [
    "consensus.csv",
    "edges.csv",
    "evidence.csv",
    "model.icsl",
    "population_effects.csv",
    "report.html",
    "strengths.csv",
]


@pytest.fixture
def frames():
    data = datasets.make_population(n_variables=4, n_individuals=3, n_structures=1).data
    return {f"@s{k}": pd.DataFrame(table, columns=NAMES) for k, table in enumerate(data)}


@pytest.fixture
def fit(frames, tmp_path):
    """Run `icsl fit` on a folder with one file per individual."""
    (tmp_path / "data").mkdir()
    for name, frame in frames.items():
        frame.to_csv(tmp_path / "data" / f"{name}.csv", index=False)
    return lambda *options: main(
        ["fit", str(tmp_path / "data"), "--out", str(tmp_path / "out"), *options]
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def only_line(capsys):
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1
    return printed.err


def test_fit_writes_what_the_library_finds(fit, frames, tmp_path, capsys):
    assert fit() == 0
    model, out = ICSL().fit(frames), tmp_path / "out"
    assert list(contents(out)) == RESULTS
    printed, summary = capsys.readouterr().out, str(model.summary()).split("\n")
    assert summary[0] in printed and summary[-1] in printed
    assert "()" not in printed
    pd.testing.assert_frame_equal(load(out / "model.icsl").edges(), model.edges())
    edges = pd.read_csv(out / "edges.csv")
    np.testing.assert_allclose(edges["strength"], model.edges()["strength"])
    assert set(edges["individual"]) == {"'@s0", "'@s1", "'@s2"}
    consensus = pd.read_csv(out / "consensus.csv")
    assert len(consensus) == len(model.consensus().edges())
    assert {*consensus["cause"], *consensus["effect"]} == {"'=SUM(A1)", "b", "c", "脳"}
    effects = pd.read_csv(out / "population_effects.csv")
    np.testing.assert_allclose(effects["mean"], model.population_effects()["mean"])
    assert "脳" in (out / "report.html").read_text(encoding="utf-8")


def test_knowledge_across_lags(fit, tmp_path):
    rules = "--forbid b c any --forbid b b 1 2 --require c b 1 --tier c --tier 脳"
    assert fit("--lags", "1", *rules.split(), "--tiers-at-all-lags") == 0
    assert load(tmp_path / "out" / "model.icsl").prior_knowledge == Knowledge(
        forbidden=[("b", "c", "any"), ("b", "b", 1), ("b", "b", 2)],
        required=[("c", "b", 1)],
        tiers=["c", "脳"],
        tiers_at_all_lags=True,
    )
    lagged = pd.read_csv(tmp_path / "out" / "consensus_lagged.csv")
    assert "cb" in list(lagged.cause + lagged.effect)


@pytest.mark.parametrize("lag", [(), (0,)])
def test_the_folder_may_follow_an_edge(fit, tmp_path, monkeypatch, lag):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").rename("2024")
    assert main(["fit", "--out", "out", "--forbid", "b", "c", *map(str, lag), "2024"]) == 0
    assert load("out/model.icsl").prior_knowledge.forbidden == (("b", "c", *lag),)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("--require b c 2", "Use --lags 2"),
        ("--require b c --require c b", "use --feedback"),
        ("--tiers-at-all-lags", "--tiers-at-all-lags extends"),
        ("--forbid b c soon", "whole number from 0 or 'any'; got b c soon"),
        ("--forbid b", "expected CAUSE EFFECT"),
    ],
)
def test_bad_knowledge_is_answered_in_options(fit, capsys, options, advice):
    try:
        status = fit(*options.split())
    except SystemExit as stop:
        status = stop.code
    assert status and advice in capsys.readouterr().err


def test_options_reach_the_estimator_and_the_bootstrap(frames, tmp_path):
    long = pd.concat(frames, names=["who", "when"]).assign(note="é").reset_index()
    long.loc[5, "b"] = np.nan
    long.to_csv(tmp_path / "long.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    options = (
        "--individual who --time when --exclude note --encoding utf-16 --decimal , --method j "
        "--aligned yes --lags 1 --missing drop --sparsity 2 --n-jobs 1 --seed 7 --quiet "
        "--exogenous b --forbid b c --require c 脳 --tier b --tier c --threshold 1 "
        "--bootstrap 4 --block-length 2"
    )
    assert main(["fit", str(tmp_path / "long.csv"), "--out", str(tmp_path), *options.split()]) == 0
    model = load(tmp_path / "model.icsl")
    knowledge = Knowledge(
        exogenous=["b"], forbidden=[("b", "c")], required=[("c", "脳")], tiers=[["b"], ["c"]]
    )
    expected = ICSL("j", knowledge, True, 1, "drop", 7, 1, sparsity=2, progress=False)
    assert model.get_params() == expected.get_params()
    unanimous = pd.read_csv(tmp_path / "consensus.csv")["strength"]
    np.testing.assert_allclose(unanimous, model.consensus(1).edges()["strength"])
    assert len(unanimous) < len(model.consensus(0).edges())
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "bootstrap.csv")["low"],
        model.bootstrap(n_sampling=4, block_length=2).edges()["low"],
    )


def test_results_from_python_leave_nothing_of_the_command_s(fit, frames, tmp_path):
    assert fit("--quiet", "--bootstrap", "2", "--lags", "1") == 0
    out, model = tmp_path / "out", ICSL().fit(list(frames.values())[:2])
    before = contents(out)
    with pytest.raises(ICSLError, match="overwrite=True"):
        write_results(model, out)
    assert sorted(write_results(model, out, overwrite=True)) == list(contents(out))
    assert "bootstrap.csv" not in contents(out)
    assert all(before[name] != content for name, content in contents(out).items())


def test_the_reference_reaches_the_table_the_report_and_the_summary(tmp_path, capsys):
    a, noise = np.random.default_rng(0).laplace(size=(2, 900))
    dose = np.repeat([0, 5, 10], 300)
    table = pd.DataFrame({"dose": dose, "a": a, "b": a + noise + 3 * (dose == 10)})
    table.to_csv(tmp_path / "cells.csv", index=False)
    options = f"--individual dose --interventions --reference 10 --out {tmp_path / 'out'}"
    assert main(["fit", str(tmp_path / "cells.csv"), *options.split()]) == 0
    assert set(pd.read_csv(tmp_path / "out" / "shifts.csv").individual) == {0, 5}
    assert "usual in 10." in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "in 2 of 3 individuals" in " ".join(capsys.readouterr().out.split())


def test_a_user_s_file_with_the_name_of_a_result_is_never_lost(fit, tmp_path, capsys):
    (out := tmp_path / "out").mkdir()
    (out / "shifts.csv").write_text(rota := "nurse,night\nAda,1\n")
    assert fit("--quiet") == 0 and fit("--quiet", "--overwrite") == 0
    assert (out / "shifts.csv").read_text() == rota
    (out / "strengths.csv").write_text(rota)
    before = contents(out)
    assert fit("--overwrite") == 1
    assert "strengths.csv' is in the way" in only_line(capsys) and contents(out) == before


def test_the_report_names_the_time_column_and_the_skipped_files(fit, frames, tmp_path):
    for name, frame in frames.items():
        days = pd.date_range("2020-01-01", periods=len(frame), name="visit")
        frame.set_axis(days).to_csv(tmp_path / "data" / f"{name}.csv")
    (tmp_path / "data" / "notes.txt").write_text("Some words on the study.")
    assert fit("--quiet") == 0
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "in order by the column 'visit'" in report and "'notes.txt'" in report


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("Use feedback=True or detrend=False", "Use --feedback or --no-detrend"),
        ("Pass artefacts=\"keep\", skew='positive'", "Pass --artefacts keep, --skew positive"),
        ("with table.T or, for files, transpose=True.", "with --transpose."),
        ("Give confounds= or interventions={a: [b]}", "Give --confounds or --interventions"),
        ("Ada's 'time=0' needs lags=1, as Bo's", "Ada's 'time=0' needs --lags 1, as Bo's"),
    ],
)
def test_errors_are_spelled_as_options(python, command):
    assert in_command_words(python) == command


def test_results_are_replaced_only_on_request(fit, tmp_path, capsys):
    assert fit("--quiet", "--bootstrap", "2", "--lags", "1") == 0
    (tmp_path / "out" / "mine.txt").write_text("keep")
    before = contents(tmp_path / "out")
    capsys.readouterr()
    assert fit("--lags", "1") == 1
    assert "--overwrite" in only_line(capsys)
    assert contents(tmp_path / "out") == before
    assert fit("--overwrite") == 0
    assert load(tmp_path / "out" / "model.icsl").lags == 0
    assert list(contents(tmp_path / "out")) == sorted([*RESULTS, "mine.txt"])


@pytest.mark.parametrize(
    ("failure", "status", "words"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), 130, "interrupted"),
        (lambda: signal.raise_signal(signal.SIGTERM), 130, "interrupted"),
        (lambda: os.stat("no such place"), 1, "no such place"),
        (lambda: 1 / 0, 1, "Unexpected ZeroDivisionError"),
    ],
)
def test_a_failed_write_changes_nothing(failure, status, words, fit, tmp_path, monkeypatch, capsys):
    def save_half(model, path):
        path.write_bytes(b"half")
        failure()

    assert fit() == 0
    before = contents(tmp_path / "out")
    capsys.readouterr()
    monkeypatch.setattr(ICSL, "save", save_half)
    previous = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # ignored in background jobs
    assert fit("--overwrite", "--lags", "1") == status
    signal.signal(signal.SIGINT, previous)
    assert words in only_line(capsys)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--time", "day"], 1, "'day'"),
        (["--exogenous", "z"], 1, "'z'"),
        (["--sparsity", "0"], 1, "positive"),
        (["--lags", "-1"], 2, "--lags"),
        (["--threshold", "2"], 2, "between 0 and 1"),
        (["--interventions", "drug"], 2, "CONDITION=TARGET"),
        (["--interventions", "drug=b"], 1, "'drug'"),
        (["--confounds", __file__], 1, "--confound-files"),
        (["--feedback", "--method", "j"], 1, "For --feedback, use --method search"),
        (["--colour"], 2, "--help"),
        (["--out", __file__], 1, "is a file"),
    ],
)
def test_a_mistake_gets_one_line_and_no_files(options, status, words, fit, tmp_path, capsys):
    assert fit(*options) == status
    assert words in only_line(capsys)
    assert not (tmp_path / "out").exists()


def test_messages_name_the_commands_own_options(fit, frames, tmp_path, capsys):
    frames["@s1"].loc[3, "c"] = np.nan
    for name, frame in frames.items():
        frame.to_csv(tmp_path / "data" / f"{name}.csv", index_label="scan")
    assert fit() == 1
    assert "'@s1' has a missing value in column 'c'" in (line := only_line(capsys))
    assert "--missing drop" in line
    assert fit("--missing", "drop") == 0
    assert "--time scan" in capsys.readouterr().err


def test_the_command_survives_an_ascii_console(fit, tmp_path):
    command = [sys.executable, "-m", "icsl_plugin.cli", "fit", "data", "--out", "out"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "\\u8133" in done.stdout


def test_the_demo_prints_the_graphs_and_their_true_score(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    sachs = datasets.load_sachs()
    logs = {condition: np.log(cells) for condition, cells in sachs.data.items()}
    model = ICSL().fit(logs, interventions=sachs.interventions)
    assert all(f"  {condition} " in printed for condition in sachs.data)
    assert f"F1 {metrics.f1(sachs.truth, model.consensus()):.2f}" in printed
    assert f"F1 {metrics.f1(sachs.truth, model.consensus(), skeleton=True):.2f}" in printed
    firm = model.consensus().edges().query("~undecided")
    correct = sum(sachs.truth.loc[edge.effect, edge.cause] != 0 for edge in firm.itertuples())
    assert f"decided   {correct} correct" in printed
    assert "sets its target's activity" in " ".join(printed.split())
    reached = metrics.f1(sachs.truth, model.consensus()) >= 0.7
    assert ("reaches it" in printed, "does not reach it" in printed) == (reached, not reached)
    assert "raf and mek are the same, row for row, in the conditions aktinhib and ly" in " ".join(
        printed.split()
    )
    twins = [sachs.data[name][["raf", "mek"]][:848] for name in ("aktinhib", "ly")]
    assert twins[0].equals(twins[1])


@pytest.mark.parametrize("command", ["demo", "fit", "benchmark"])
def test_each_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"usage: icsl {command}" in capsys.readouterr().out
