"""Files named as BIDS, fMRIPrep and CONN name them."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from icsl_plugin import read_population
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import DataError, ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
SUBJECTS = ("sub-01", "sub-02")


def table(seed, columns="abc"):
    values = np.random.default_rng(seed).normal(size=(12, len(columns))).round(3)
    return pd.DataFrame(values, columns=list(columns))


def write(folder, names, columns="abc", subjects=SUBJECTS):
    """Every subject's file of each name. Returns the tables, by subject."""
    tables = {}
    for subject in subjects:
        for name in names:
            path = folder / f"{name.format(subject)}.tsv"
            path.parent.mkdir(parents=True, exist_ok=True)
            tables.setdefault(subject, []).append(
                own := table([*name.encode(), *subject.encode()], columns)
            )
            own.to_csv(path, sep="\t", index=False)
    return tables


def stacked(tables):
    return [np.vstack(own) for own in tables.values()]


@pytest.mark.parametrize(
    "names",
    [
        ["{}_dir-AP_bold", "{}_dir-PA_bold"],
        ["{}_ses-2_task-rest_bold", "{}_ses-10_task-rest_bold"],
        ["{}_ses-a_acq-mb_run-2", "{}_ses-a_acq-sb_run-1", "{}_ses-b_acq-mb_run-1"],
        ["{}_task-rest_bold", "{}_task-rest_run-02_bold"],
        ["{}/ses-1/rest", "{}/ses-2/rest"],
        ["{0}/ses-1/func/{0}_ses-1_timeseries", "{0}/ses-2/func/{0}_ses-2_timeseries"],
        ["p{}_Session1", "p{}_Session2"],
    ],
)
def test_a_subjects_recordings_are_its_runs(names, tmp_path):
    tables = write(tmp_path, names)
    paths = tmp_path / "**/*.tsv" if names[0].endswith("/rest") else tmp_path
    population = as_population(read_population(paths, runs=True))
    np.testing.assert_array_equal(population.tables, stacked(tables))
    assert [own.max() + 1 for own in population.runs] == [len(names)] * 2
    with pytest.warns(ICSLWarning, match="one subject's.*runs=True"):
        assert len(read_population(paths)) == 2 * len(names)


@pytest.mark.parametrize("key", ["task", "space", "desc", "atlas", "rec", "echo", "hemi"])
def test_other_tasks_and_versions_are_no_runs(key, tmp_path):
    tables = write(tmp_path, [f"{{}}_{key}-1_run-1", f"{{}}_{key}-1_run-2"])
    write(tmp_path, [f"{{}}_{key}-2_run-3"])
    with pytest.raises(DataError, match=f"entity '{key}'"):
        read_population(tmp_path, runs=True)
    data = read_population(tmp_path, runs=True, exclude=f"{key}-2")
    np.testing.assert_array_equal(as_population(data).tables, stacked(tables))


def test_contradictory_names_are_refused(tmp_path):
    write(tmp_path / "a", ["sub-01/func/{}_bold"])
    with pytest.raises(DataError, match="'sub-02_bold.tsv' lies in.*entity 'sub'"):
        read_population(tmp_path / "a")
    write(tmp_path / "b", ["{}_run-1", "{}_run-01"])
    with pytest.raises(DataError, match="entered twice"):
        read_population(tmp_path / "b", runs=True)


def test_subjects_with_hyphens_stay_apart(tmp_path):
    write(tmp_path, ["{}_run-1", "{}_run-2"], subjects=["sub-control-1", "sub-control-2"])
    assert list(read_population(tmp_path, runs=True)) == ["sub-control-1", "sub-control-2"]


@pytest.mark.parametrize(
    ("data", "right", "others"),
    [
        ("task-rest_bold", "task-rest", ["task-nback"]),
        ("task-rest_space-MNI_desc-clean_timeseries", "task-rest", ["task-rest_acq-x"]),
        ("dir-PA_run-1_bold", "dir-PA_run-01", ["dir-AP_run-01", "dir-PA_run-02"]),
        ("bold", "task-rest", []),
    ],
)
def test_confounds_are_matched_on_every_entity(data, right, others):
    given = {
        f"sub-01_{name}_desc-confounds": table(k, "xy") for k, name in enumerate([*others, right])
    }
    given["sub-02_task-rest_desc-confounds"] = table(9, "xy")
    population = as_population({f"sub-01_{data}": table(8)}, confounds=given)
    np.testing.assert_array_equal(population.confounds[0], table(len(others), "xy"))


@pytest.mark.parametrize(
    ("data", "given", "key"),
    [
        (["task-rest"], ["task-nback"], "task"),
        (["ses-1_dir-AP"], ["ses-1_dir-PA", "ses-2_dir-PA"], "dir"),
        (["bold"], ["task-rest", "task-nback"], "task"),
        (["task-rest"], ["task-rest_desc-a", "task-rest_desc-b"], "desc"),
        (["task-rest", "task-nback"], ["confounds"], "task"),
    ],
)
def test_confounds_that_clash_or_are_ambiguous_name_the_entity(data, given, key, refusal):
    data = {f"sub-01_{name}": table(k) for k, name in enumerate(data)}
    given = {f"sub-01_{name}_timeseries": table(9, "xy") for name in given}
    assert f"entity '{key}'" in refusal(data, confounds=given)


@pytest.mark.parametrize("grouped", [True, False])
def test_runs_get_the_confounds_of_their_own_files(grouped, tmp_path, refusal):
    write(tmp_path / "data", ["{}_run-2_bold", "{}_run-3_bold"])
    motion = write(tmp_path / "motion", [f"{{}}_run-{k}_desc-confounds" for k in (1, 2)], "xy")
    data = read_population(tmp_path / "data", runs=True)
    data = {name: [run[["a", "b"]] for run in runs] for name, runs in data.items()}
    given = read_population(tmp_path / "motion", runs=grouped)
    assert "entity 'run'" in refusal(data, confounds=given)
    third = write(tmp_path / "motion", ["{}_run-3_desc-confounds"], "xy")
    population = as_population(data, confounds=read_population(tmp_path / "motion", runs=grouped))
    expected = {name: [motion[name][1], *third[name]] for name in SUBJECTS}
    np.testing.assert_array_equal(population.confounds, stacked(expected))


@pytest.mark.parametrize("folder", ["", "{0}/func/"])
def test_a_bids_root_gives_only_its_series(folder, tmp_path):
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-01\t30\nsub-02\t41\n")
    write(tmp_path, [folder + "{0}_task-a_events", folder + "{0}_scans"], "uv")
    if folder:
        with pytest.raises(DataError, match="BIDS data set without tables of time series"):
            read_population(tmp_path)
    write(tmp_path, [folder + "{0}_task-a_desc-confounds_timeseries"], "xy")
    tables = write(tmp_path, [folder + "{0}_task-a_atlas-x_timeseries"])
    population = as_population(read_population(tmp_path))
    np.testing.assert_array_equal(population.tables, stacked(tables))
    assert "'participants.tsv'" in " ".join(population.notes)


def test_subjects_folders_are_read_unless_the_data_lie_on_top(tmp_path):
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-01\t30\n")
    write(tmp_path, ["{}/rest"])
    assert tuple(read_population(tmp_path)) == SUBJECTS
    (tmp_path / "participants.tsv").unlink()
    write(tmp_path, ["{}"], subjects=["Ann", "Bo"])
    assert list(read_population(tmp_path)) == ["Ann", "Bo"]


def cells(values):
    array = np.empty((1, len(values)), dtype=object)
    for k, value in enumerate(values):
        array[0, k] = value
    return array


def save_conn(path, regions, **more):
    rng = np.random.default_rng(0)
    extras = {"Grey Matter": 1, "White Matter": 16, "scrubbing": 0} if more else {}
    data = [*(rng.normal(size=(12, k)) for k in extras.values()), *regions.to_numpy().T[:, :, None]]
    places = [[np.nan if name == "pulse" else 1.0] * 3 for name in [*extras, *regions]]
    savemat(
        path,
        {"data": cells(data), "names": cells([*extras, *regions]), "xyz": cells(places)} | more,
    )


def test_conn_files_are_individuals_and_their_cells_regions(tmp_path):
    for k in (1, 2):
        save_conn(tmp_path / f"ROI_Subject00{k}_Condition000.mat", table(k))
        savemat(tmp_path / f"DATA_Subject00{k}_Condition000.mat", {"V": {"size": 3}})
    population = as_population(read_population(tmp_path))
    np.testing.assert_array_equal(population.tables, [table(1), table(2)])
    assert population.variables == ("a", "b", "c")
    save_conn(tmp_path / "ROI_Subject001_Condition001.mat", table(3))
    with pytest.raises(DataError, match="entity 'Condition'"):
        read_population(tmp_path, runs=True)
    assert len(read_population(tmp_path, exclude="Condition001")) == 2


def test_conn_tissues_sessions_and_conditions(tmp_path):
    save_conn(path := tmp_path / "roi.mat", table(1), data_sessions=np.repeat([[1], [2]], 6, 0))
    with pytest.warns(ICSLWarning) as caught:
        read_population(path)
    assert "'Grey Matter', 'White Matter'" in str(caught[0].message)
    assert 'runs="session"' in str(caught[1].message)
    with pytest.warns(ICSLWarning, match="Grey Matter"):
        (runs,) = read_population(path, runs="session").values()
    np.testing.assert_array_equal(runs, [table(1)[:6], table(1)[6:]])
    weights = cells([np.arange(12.0)[:, None] - 3])
    save_conn(path, table(1).assign(pulse=range(12)), conditionweights=weights, d1data=weights)
    with pytest.warns(ICSLWarning):
        pd.testing.assert_frame_equal(
            read_population(path)["roi"], table(1)[4:], check_index_type=False
        )


def test_any_cell_array_of_vectors_is_one_table(tmp_path):
    vectors = cells(list(table(1).to_numpy().T))
    savemat(path := tmp_path / "one.mat", {"ts": vectors, "labels": cells(list("abc"))})
    pd.testing.assert_frame_equal(read_population(path)["one"], table(1))
    savemat(path, {"ts": vectors})
    with pytest.warns(ICSLWarning, match="each vector was taken as one variable"):
        np.testing.assert_array_equal(read_population(path)["one"], table(1))
