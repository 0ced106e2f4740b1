from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from icsl_plugin.benchmark import scale
from icsl_plugin.benchmark.settings import IMPORTS, REFERENCES, SCALE, Workload
from icsl_plugin.errors import ICSLError


def test_a_ratio_is_against_a_reference_that_runs_with_it(monkeypatch):
    seconds = {"regions-100": 2, "regions-100-lasso": 50, "regions-268": 14}
    monkeypatch.setattr(
        scale,
        "_in_new_process",
        lambda name, *_: {"seconds": seconds[name], "CPU seconds": seconds[name] + 2},
    )
    table = scale.measure_scale(["regions-268", "regions-100-lasso"], 2)
    assert table["setting"].tolist() == ["regions-100", "regions-268", "regions-100-lasso"]
    assert table["ratio of seconds"].tolist()[1:] == [7, 25]
    assert table["ratio of CPU seconds"].tolist()[1:] == [4, 13]
    assert {*REFERENCES, *REFERENCES.values()} <= {*IMPORTS, *SCALE}


def test_the_lassos_time_is_scaled_to_all_subjects(monkeypatch):
    clock = SimpleNamespace(perf_counter=count().__next__, process_time=count().__next__)
    monkeypatch.setattr(scale, "time", clock)
    row = scale._measure(Workload(3, 12, 100, data="bold", peer="graphical-lasso"), 1)
    assert row["seconds"] == row["CPU seconds"] == 12 / 4
    assert row["F1"] > 0


def test_an_import_is_timed_in_a_new_process_and_a_failure_is_named(monkeypatch):
    monkeypatch.setitem(IMPORTS, "import", "import sys; assert 'numpy' not in sys.modules")
    assert scale.measure_scale(["import"], 1)["CPU seconds"].notna().all()
    monkeypatch.setitem(IMPORTS, "import", "raise OSError('no room')")
    with pytest.raises(ICSLError, match="import failed: OSError: no room"):
        scale.measure_scale(["import"], 1)


def test_real_scans_are_cut_to_the_workload_and_have_no_truth(tmp_path):
    scans = np.random.default_rng(0).laplace(size=(3, 60, 12)).astype(np.float32)
    np.save(tmp_path / "scans.npy", scans)
    row = scale._measure(Workload(11, 20, 50, data="real"), 1, tmp_path / "scans.npy")
    assert row["variables × individuals × rows"] == "11 × 3 × 50"
    assert row["F1"] is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (None, "need --scans"),
        ("absent.npy", "absent.npy cannot be read"),
        ("zipped.npz", "zipped.npz cannot be read"),
        ("small.npy", r"at least 100 regions.*\(2, 5, 7\)"),
    ],
)
def test_a_fault_in_the_scans_shows_before_anything_runs(tmp_path, monkeypatch, name, message):
    np.save(tmp_path / "small.npy", np.zeros((2, 5, 7)))
    np.savez(tmp_path / "zipped.npz", np.zeros((2, 5, 100)))
    monkeypatch.delattr(scale, "_in_new_process")
    with pytest.raises(ICSLError, match=message):
        scale.measure_scale(["import", "real-100"], 1, name and tmp_path / name)
