import datetime as dt
import io
import json
import pickle
import zipfile
from dataclasses import fields, is_dataclass, replace
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from causallearn.graph.GraphNode import GraphNode
from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge
from sklearn.base import clone

from icsl_plugin import ICSL, Knowledge, load
from icsl_plugin.core.model.constraints import Constraints
from icsl_plugin.core.types import Estimate, Options
from icsl_plugin.data.population import Population, Source
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLWarning, ModelFileError
from icsl_plugin.results import storage

NAMES = ["a", "b", "温度"]


@pytest.fixture(scope="module")
def frames():
    return [pd.DataFrame(table, columns=NAMES) for table in make_population(3, 80, 3).data]


@pytest.fixture
def saved(frames, tmp_path):
    ICSL().fit(frames).save(tmp_path / "model.icsl")
    return tmp_path / "model.icsl"


def reopened(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


def plain(record):
    """A dataclass as what `assert_equal` can compare."""
    if is_dataclass(record):
        return {field.name: plain(getattr(record, field.name)) for field in fields(record)}
    return list(record) if isinstance(record, pd.Index) else record


def through_json(stored):
    return json.loads(json.dumps(stored, allow_nan=False))


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (members | {name: change(members.get(name))}).items():
            archive.writestr(member, content)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "shica", "n_jobs": 1, "random_state": np.int64(4)},
        {"aligned": False, "lags": 2, "sparsity": 0.5, "missing": "drop", "progress": False},
        {"artefacts": "drop", "detrend": True, "constant": "skip", "skew": "positive"},
        {"feedback": True},
    ],
)
def test_everything_survives(frames, tmp_path, settings):
    model = ICSL(**settings).fit(dict(zip(["x", 2, ("y", 1)], frames, strict=True)))
    copy = reopened(model, tmp_path)
    assert copy.get_params() == model.get_params()
    assert vars(copy).keys() == vars(model).keys()
    for name in vars(model).keys() - {"_fit"}:
        np.testing.assert_equal(getattr(copy, name), getattr(model, name))
    for part in ("population", "estimate"):
        np.testing.assert_equal(*(plain(getattr(each._fitted, part)) for each in (copy, model)))
    assert repr(copy.summary()) == repr(model.summary())
    assert repr(copy.diagnose()) == repr(model.diagnose())
    pd.testing.assert_frame_equal(*(each.bootstrap(n_sampling=2).edges() for each in (copy, model)))


def test_a_random_state_object_survives(frames, tmp_path):
    model = ICSL(random_state=np.random.RandomState(5)).fit(frames)
    assert reopened(model, tmp_path).random_state.rand() == model.random_state.rand()


@pytest.mark.parametrize(
    "prior",
    [
        Knowledge(exogenous=["b"], forbidden=[(0, 2)], required=[("b", "a")], tiers=[["b"], ["a"]]),
        Knowledge(forbidden_paths=[("a", "温度")], required_paths=[("b", "a")]),
        np.array([[-1, 1, np.nan], [0, -1, -1], [0, -1, -1]]),
        pd.DataFrame([[-1, 0], [1, -1]], index=["b", "a"], columns=["b", "a"]),
        BackgroundKnowledge().add_required_by_node(GraphNode("b"), GraphNode("a")),
    ],
    ids=["knowledge", "paths", "matrix", "frame", "background"],
)
def test_knowledge_survives(frames, tmp_path, prior):
    model = ICSL(prior_knowledge=prior).fit(frames)
    copy = reopened(model, tmp_path)
    expected = model._fitted.options.constraints
    assert expected.precedes[0, 1]
    for other in (copy, clone(copy).fit(frames)):
        for field in ("forbidden_edges", "required_edges", "forbidden_paths", "required_paths"):
            kept = getattr(other._fitted.options.constraints, field)
            np.testing.assert_array_equal(kept, getattr(expected, field))


@pytest.mark.parametrize(
    "label",
    [
        *("7", 7, 2**70, 7.0, float("inf"), True, None, b"\xff", ("a", (1, 2.5))),
        *(np.int32(7), np.uint64(2**63), np.float32(0.1), np.float64(0.1), np.False_),
        *(np.datetime64("2020-03-01"), np.timedelta64(3, "D")),
        *(dt.date(2020, 3, 1), dt.time(9, 30), dt.timedelta(1, 2, 3)),
        dt.datetime(2020, 3, 1, 9, 30),
        dt.datetime(2020, 3, 1, tzinfo=dt.timezone(dt.timedelta(hours=5.5))),
        pd.Timestamp("2020-10-25 00:30:00.000000001", tz="UTC").tz_convert("Europe/Paris"),
        *(pd.Timedelta(seconds=1.5), pd.Period("2020Q1"), pd.Interval(1, 2.5)),
        *(Decimal("0.1"), Path("a/b.csv"), UUID(int=5)),
    ],
    ids=repr,
)
def test_labels_keep_their_value_and_type(label):
    copy = storage.decode_label(through_json(storage.encode_label(label)))
    assert (copy, type(copy), str(copy)) == (label, type(label), str(label))


def test_a_label_of_unknown_type_becomes_text_with_a_warning():
    with pytest.warns(ICSLWarning, match="complex"):
        assert storage.encode_label(1j) == "1j"


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 9, name="t"),
        pd.Index([0.5, 1], dtype="float32"),
        pd.Index(["a", "b"]),
        pd.date_range("2020-10-25", periods=5, freq="h", tz="Europe/Paris", name="when"),
        pd.date_range("2020", periods=3, tz="UTC", unit="s"),
        pd.period_range("2020", periods=3, freq="M"),
        pd.timedelta_range(0, periods=3, freq="2s"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["run", "scan"]),
    ],
    ids=lambda index: str(index.dtype),
)
def test_time_indexes_survive(index):
    copy = storage.decode_index(through_json(storage.encode_index(index)))
    assert (copy.names, copy.dtype, list(copy)) == (index.names, index.dtype, list(index))


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    before, model = saved.read_bytes(), load(saved)

    def full_disk(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_truncated_file_is_named_as_such(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ModelFileError, match="model.icsl is truncated or damaged"):
        load(saved)


def test_a_flipped_byte_is_noticed_or_harmless(saved):
    content, expected, noticed = saved.read_bytes(), load(saved)._fitted, 0
    for place in range(0, len(content), 97):
        saved.write_bytes(content[:place] + bytes([content[place] ^ 255]) + content[place + 1 :])
        try:
            fit = load(saved)._fitted
        except ModelFileError:
            noticed += 1
        else:
            np.testing.assert_equal(vars(fit.estimate), vars(expected.estimate))
            np.testing.assert_equal(fit.population.tables, expected.population.tables)
    assert noticed > len(content) // 97 / 2


def test_a_lost_optional_array_is_noticed(saved):
    with zipfile.ZipFile(saved) as archive:
        kept = {name: archive.read(name) for name in archive.namelist() if name != "doubts.npy"}
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in kept.items():
            archive.writestr(name, content)
    with pytest.raises(ModelFileError, match="has lost doubts"):
        load(saved)


def test_foreign_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=np.ones(3))
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(ICSL()))
    (tmp_path / "empty").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(ModelFileError, match="not a saved ICSL model"):
            load(path)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent")


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"version": 4}))
    with pytest.raises(ModelFileError, match="version 4.*Upgrade"):
        load(saved)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("adjacency", np.zeros((3, 2, 2)), "shape"),
        ("adjacency", np.zeros((3, 3)), "shape"),
        ("adjacency", np.array([{}]), "allow_pickle"),
        ("adjacency", np.full((3, 3, 3), np.nan), "adjacency holds NaN"),
        ("standard_errors", np.full((3, 3, 3), np.nan), "standard_errors holds NaN"),
        ("loadings", np.full((3, 3), np.inf), "loadings holds NaN or infinity"),
        ("data", np.full((240, 3), np.nan), "data holds NaN"),
        ("data", np.where(np.eye(240, 3), np.nan, 1), "data holds NaN"),
        ("orders", np.zeros((3, 3), np.int64), "each variable once"),
        ("doubts", np.full((3, 3, 3), 9, np.int8), "unknown code"),
        ("runs/1", np.zeros(80, np.int64), "lacks some individuals"),
    ],
)
def test_an_edited_array_is_refused(saved, name, array, message):
    buffer = io.BytesIO()
    np.save(buffer, array)
    rewrite(saved, f"{name}.npy", lambda _: buffer.getvalue())
    with pytest.raises(ModelFileError, match=message):
        load(saved)


@pytest.mark.parametrize("section", ["settings", "asked", "found"])
def test_an_unknown_method_is_refused(saved, section):
    def edit(text):
        document = json.loads(text)
        document[section]["method"] = "magic"
        return json.dumps(document)

    rewrite(saved, "model.json", edit)
    with pytest.raises(ModelFileError, match="method is 'magic'"):
        load(saved)


def test_a_field_from_a_later_release_is_passed_over(saved):
    edges = load(saved).edges()
    rewrite(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"novelty": 1}))
    pd.testing.assert_frame_equal(load(saved).edges(), edges)


def test_a_failed_save_names_the_users_path(saved):
    for target, kind in (
        (saved.parent / "absent" / "m.icsl", FileNotFoundError),
        (saved / "m", OSError),
    ):
        with pytest.raises(kind) as error:
            load(saved).save(target)
        assert error.value.filename == str(target)
        assert "partial" not in str(error.value)


def test_every_field_and_setting_has_a_row():
    def names(kind):
        return {field.name for field in fields(kind)}

    assert set(storage.SETTINGS) == {*ICSL().get_params(), "key_columns"}
    assert {"tables", *storage.POPULATION, "source"} == names(Population)
    assert set(storage.SOURCE) == names(Source) - {"population"}
    assert set(storage.CONSTRAINTS) == names(Constraints)
    assert set(storage.OPTIONS) == names(Options) - {"constraints"}
    assert set(storage.ESTIMATE) == names(Estimate)


def test_no_two_rows_share_a_place_in_the_file():
    tables = ("SETTINGS", "DATA", "POPULATION", "SOURCE", "CONSTRAINTS", "OPTIONS", "ESTIMATE")
    places = [
        (getattr(row, "section", "arrays"), name)
        for table in tables
        for name, row in getattr(storage, table).items()
    ]
    assert len(set(places)) == len(places)


def test_optional_fields_survive(frames, tmp_path):
    model = ICSL(prior_knowledge=Knowledge(exogenous=["a"])).fit(frames)
    fit, rng = model._fitted, np.random.default_rng(0)
    population = replace(
        fit.population,
        breaks=tuple(rng.random((3, 80)) < 0.1),
        runs=tuple(np.sort(rng.integers(2, size=(3, 80)))),
        confounds=tuple(rng.normal(size=(80, width)) for width in (2, 0, 3)),
        skipped=np.zeros((3, 3), bool),
        targets=np.eye(3, dtype=bool),
        pairable=False,
    )
    estimate = replace(
        fit.estimate,
        score=np.float64(12.5),
        converged=np.False_,
        skew=np.int64(-1),
        effective_rows=rng.random(3),
        artefacts=np.array([[2, 79, 1, 1]]),
        artefact_sizes=np.array([-7.5]),
        trend_degrees=np.arange(3),
        coarse_columns=np.arange(3) == 1,
        levels=rng.integers(3, size=(3, 1, 3, 3), dtype=np.int8),
        doubts=fit.estimate.undecided * np.int8(3),
        stimulus_groups=np.array([0, 0, 1]),
        hidden_loadings=rng.random((3, 3, 2)),
        shifts=rng.random((3, 3, 3)) < 0.5,
    )
    keys = ("who", ["day", "beep"], ("run", 1), ["motion"], ["motion"])
    model._adopt(replace(fit, population=population, estimate=estimate), keys)
    copy = reopened(model, tmp_path)
    assert tuple(copy._key_columns) == keys
    np.testing.assert_equal(plain(copy._fitted.population), plain(population))
    np.testing.assert_equal(vars(copy._fitted.estimate), vars(estimate))
    assert copy._fitted.options.constraints.exogenous.tolist() == [True, False, False]


@pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")
def test_a_diary_survives_and_refits_as_a_fresh_read_would(frames, tmp_path):
    rng = np.random.default_rng(0)
    stamps = {"day": np.arange(80) // 5, "beep": np.arange(80) % 5}
    diary = {i: frame.assign(**stamps, weather=rng.random(80)) for i, frame in enumerate(frames)}
    diary = {i: frame.drop(index=[7 + i, 30]) for i, frame in diary.items()}
    diary |= {"flat": diary[0].assign(a=1.0, b=rng.random(78), 温度=rng.random(78))}
    diary |= {"brief": diary[1][:2] + [1, 2, 3, 0, 0, 0], "absent": diary[1].assign(b=np.nan)[:1]}
    model = ICSL(missing="drop", constant="skip", aligned=False)
    description = {"time": ["day", "beep"], "confounds": ["weather"]}
    copy = reopened(model.fit(diary, **description), tmp_path)
    assert len(copy.individuals_) < len(copy._fitted.population.source.population.individuals)
    np.testing.assert_equal(plain(copy._fitted), plain(model._fitted))
    settings = {"lags": 1, "aligned": "auto"}
    again = clone(copy).set_params(**settings).fit(copy._fitted.population)
    fresh = clone(model).set_params(**settings).fit(diary, **description)
    pd.testing.assert_frame_equal(again.edges(), fresh.edges())


def test_the_data_are_stored_once(frames, tmp_path):
    model = ICSL(constant="skip").fit(frames)
    assert reopened(model, tmp_path)._fitted.population.source is not None
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert [name for name in archive.namelist() if name.endswith("data.npy")] == ["data.npy"]
