import lingam

from icsl_plugin import ICSL
from icsl_plugin.benchmark import calibration


def test_one_small_seed_of_every_study(monkeypatch):
    monkeypatch.setattr(calibration, "_DRAWS", 5)
    monkeypatch.setattr(calibration, "_COMPARISONS_PER_SEED", 1)
    monkeypatch.setattr(calibration, "_TIMED_DRAWS", (2, 1))
    monkeypatch.setattr(lingam, "MultiGroupDirectLiNGAM", ICSL)  # lingam takes seconds per draw
    values = calibration.run(seeds=1).set_index(["study", "setting", "measure"])["value"]
    assert values.notna().all()
    assert values.index.get_level_values("study").nunique() == 6
    assert 0.4 < values["bootstrap", "laplace", "95% interval covers a true edge"] < 0.9
    assert values["compare_groups", "three edges differ", "power"] > 0.5
    assert values["subgroups", "laplace", "adjusted Rand index"] == 1
