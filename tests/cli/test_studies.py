"""`icsl fit` on the files of a diary, a scanner study and an experiment."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, datasets, load
from icsl_plugin.cli import main
from icsl_plugin.cli.messages import in_command_words

pytestmark = pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data", "motion"):
        (tmp_path / name).mkdir()


@pytest.fixture
def frames():
    data = datasets.make_population(3, 120, 3, n_structures=1, autocorrelation=0.6).data
    return {f"sub-0{k}": pd.DataFrame(table, columns=list("abc")) for k, table in enumerate(data)}


def fitted(command):
    assert main(["fit", *command.split(), "--out", "out", "--overwrite", "--quiet"]) == 0
    return load("out/model.icsl")


def assert_same_edges(found, expected):
    pd.testing.assert_frame_equal(found.edges(), expected.edges())
    assert len(expected.edges())


def test_a_diary(frames):
    stamps = {"day": np.arange(120) // 6, "beep": np.arange(120) % 6}
    frames["sub-02"]["c"] = 1.0
    long = pd.concat([frame.assign(id=name, **stamps) for name, frame in frames.items()])
    long.to_csv("diary.csv", index=False)
    model = fitted("diary.csv --individual id --time day beep --lags 1 --constant skip")
    expected = ICSL(lags=1, constant="skip").fit(long, individual="id", time=["day", "beep"])
    assert_same_edges(model, expected)
    lagged = pd.read_csv("out/consensus_lagged.csv")
    assert set(lagged["lag"]) == {1}
    np.testing.assert_allclose(lagged["strength"], expected.consensus(lag=1).edges()["strength"])
    strengths = pd.read_csv("out/strengths.csv").set_index(["individual", "cause", "effect", "lag"])
    for name, row in expected.strengths().iterrows():
        np.testing.assert_allclose(strengths.loc[name].loc[row.index, "strength"], row)
    with open("out/report.html", encoding="utf-8") as report:
        assert "diary.csv, read with --individual id --time day beep" in report.read()


def test_runs_with_tables_of_confounds(frames, capsys):
    rng, runs, motions = np.random.default_rng(0), {}, {}
    for name, frame in frames.items():
        runs[name] = [frame[:60], frame[60:].reset_index(drop=True) + 5]
        motions[name] = [pd.DataFrame({"x": rng.random(60), "y": rng.random(60)}) for _ in "12"]
        for k, (run, motion) in enumerate(zip(runs[name], motions[name], strict=True), start=1):
            motion.loc[0, "x"] = np.nan
            run.to_csv(f"data/{name}_run-{k}_bold.tsv", sep="\t", index=False)
            motion.assign(unused=rng.random(60)).to_csv(
                f"motion/{name}_run-{k}_desc-confounds.tsv", sep="\t", index=False, na_rep="n/a"
            )
    model = fitted("data --runs --confound-files motion --confounds x y")
    expected = ICSL().fit(runs, confounds=motions)
    np.testing.assert_allclose(model.adjacency_matrices_, expected.adjacency_matrices_)
    np.testing.assert_allclose(*(each._fitted.population.confounds for each in (model, expected)))

    command = "fit data --out other --runs --confound-files motion --confounds z"
    assert main(command.split()) == 1
    assert "no column 'z'" in capsys.readouterr().err
    fitted("data")
    assert "--runs to group them, or --no-runs" in capsys.readouterr().err
    assert len(fitted("data --no-runs --exclude sub-02").individuals_) == 4


def test_confounds_from_fmripreps_own_folder(frames, tmp_path, capsys):
    rng, runs, motions = np.random.default_rng(0), {}, {}
    for number, (name, frame) in enumerate(frames.items()):
        (folder := tmp_path / "fmriprep" / name / "func").mkdir(parents=True)
        (folder / f"{name}_task-rest_from-orig_to-T1w_mode-image_xfm.txt").write_text("1 0\n0 1")
        for task, way in [("nback", "AP"), ("rest", "AP"), ("rest", "PA")]:
            stem = f"{name}_task-{task}_dir-{way}"
            motion = pd.DataFrame(rng.random((60, 2)), columns=["trans_z", "csf"])
            motion = motion.assign(
                **{f"motion_outlier0{k}": motion.index == 9 + k for k in range(number)}
            )
            (1 * motion).to_csv(
                folder / f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False
            )
            if task == "rest":
                run = (frame[:60] if way == "AP" else frame[60:]).reset_index(drop=True)
                run.to_csv(f"data/{stem}_space-MNI_timeseries.tsv", sep="\t", index_label="scan")
                runs.setdefault(name, []).append(run)
                motions.setdefault(name, []).append(motion.drop(columns="csf"))
    (tmp_path / "fmriprep/desc-aseg_dseg.tsv").write_text("index\tname\n0\tUnknown\n")
    command = "data --runs --time scan --confound-files fmriprep/ --confounds"
    for names, kept in (
        ("trans_z motion_outlier*", slice(None)),
        ("motion_outlier*", slice(1, None)),
    ):
        model = fitted(f"{command} {names}")
        chosen = {name: [run.iloc[:, kept] for run in own] for name, own in motions.items()}
        expected = ICSL().fit(runs, confounds=chosen)
        np.testing.assert_allclose(model.adjacency_matrices_, expected.adjacency_matrices_)
        for found, own in zip(model._fitted.population.confounds, chosen.values(), strict=True):
            np.testing.assert_allclose(found, np.vstack(own).astype(float))
    assert main(f"fit {command} rot* --out other".split()) == 1
    assert "fits the confound 'rot*'" in capsys.readouterr().err


def test_runs_and_confounds_as_columns(frames):
    rng = np.random.default_rng(0)
    for name, frame in frames.items():
        frame["visit"], frame["noise"] = np.repeat(["first", "later"], 60), rng.random(120)
        frame.to_csv(f"data/{name}.csv", index=False)
    expected = ICSL().fit(frames, runs="visit", confounds=["noise"])
    assert_same_edges(fitted("data --runs visit --confounds noise"), expected)


def test_tables_that_lie_the_other_way(frames):
    for name, frame in frames.items():
        np.savetxt(f"data/{name}.txt", frame.T)
    np.save("stack.npy", np.stack(list(frames.values()), axis=2))
    expected = ICSL().fit(frames)
    assert_same_edges(fitted("data --transpose --columns a b c"), expected)
    stacked = fitted("stack.npy --transpose 2 0 1")
    np.testing.assert_allclose(stacked.adjacency_matrices_, expected.adjacency_matrices_)


def test_settings_targets_and_artefacts(frames):
    frames["sub-01"].loc[40, "a"] = 300
    for name, frame in frames.items():
        frame.to_csv(f"data/{name}.csv", index_label="scan")
    model = fitted(
        "data --time scan --artefacts drop --no-detrend --skew negative --feedback "
        "--interventions sub-01=a sub-01=c sub-02=b"
    )
    changed = {"artefacts": "drop", "detrend": False, "skew": "negative", "feedback": True}
    assert model.get_params() == ICSL(**changed, progress=False).get_params()
    assert np.argwhere(model._fitted.population.targets).tolist() == [[1, 0], [1, 2], [2, 1]]
    artefacts = pd.read_csv("out/artefacts.csv")[["individual", "time", "variable"]]
    assert ["sub-01", 40, "a"] in artefacts.to_numpy().tolist()
    # The files may still follow a single time column.
    model = fitted("--detrend --interventions --time scan data")
    assert model.detrend is True
    assert model._fitted.population.targets.sum() == 0


def test_the_files_are_required(capsys):
    assert main(["fit", "--out", "out", "--time", "day"]) == 2
    assert "FILES_OR_FOLDER" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ('pass time=["day", "beep"]; or runs="visit"', "pass --time day beep; or --runs visit"),
        ('pass constant="skip" or aligned=False', "pass --constant skip or --aligned no"),
        ("try lags=1 or detrend=False", "try --lags 1 or --no-detrend"),
        ('decimal="," or transpose=True', "--decimal , or --transpose"),
    ],
)
def test_advice_names_options(python, command):
    assert in_command_words(python) == command


def test_an_experiment_gets_its_shifts_in_the_datas_units():
    rng = np.random.default_rng(0)
    for name, (slope, dose) in {"p": (2, 0), "q": (2, 0), "cut": (0, 0), "dosed": (2, 3)}.items():
        a = rng.laplace(size=1000) + dose
        table = pd.DataFrame({"a": a, "b": slope * a + rng.laplace(size=1000)})
        table.to_csv(f"data/{name}.csv", index=False)
    fitted("data --interventions dosed=a")
    shifts = pd.read_csv("out/shifts.csv").sort_values("individual")
    assert shifts[["individual", "variable", "change", "target"]].to_numpy().tolist() == [
        ["cut", "b", "slopes", False],
        ["dosed", "a", "intercept", True],
    ]
    np.testing.assert_allclose(shifts["size"], [-2, 3], atol=0.2)
