"""version_2.icsl holds a simulation, as the second release saved it. Never regenerate it."""

from pathlib import Path

import numpy as np
import pytest

from icsl_plugin import Knowledge, load


@pytest.fixture(scope="module")
def model():
    return load(Path(__file__).with_name("version_2.icsl"))


def test_settings(model):
    assert (model.lags, model.missing, model.constant) == (1, "drop", "skip")
    assert model.prior_knowledge == Knowledge(forbidden=[("protein", "kinase")])
    assert (model.seasons, model.regimes, model.curves) == (False, False, False)


def test_results(model):
    edges, shifts = model.edges(), model.shifts().sort_values("individual")
    assert list(edges.individual) == ["control", "control", "a", "a", "b", "b"]
    assert list(edges.cause) == ["kinase", "factor"] * 3
    np.testing.assert_allclose(
        edges.strength, [0.7655, 0.7362, 0.8493, 0.7477, 0.7754, 0.7148], atol=1e-4
    )
    assert set(edges.level) == {"population"} and not edges.undecided.any()
    assert list(shifts.variable) == ["kinase", "factor"] and set(shifts.change) == {"intercept"}
    np.testing.assert_allclose(shifts["size"], [1.9015, -2.1293], atol=1e-4)
    assert model.score_ == pytest.approx(-232.9253)
    assert list(model.effective_rows_) == [67, 67, 67]


def test_it_can_be_asked_about_and_saved_again(model, tmp_path):
    assert "Shifts" in model.summary() and model.diagnose().findings
    assert model.bootstrap(n_sampling=2).edges().probability.max() == 1
    model.save(tmp_path / "again.icsl")
    assert load(tmp_path / "again.icsl").edges().equals(model.edges())
