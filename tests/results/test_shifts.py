"""The tests behind shifts(): their level, their order, and their reference."""

import numpy as np
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL
from icsl_plugin.errors import ICSLError

MIXING = np.linalg.inv(np.eye(4) - 0.8 * np.eye(4, k=-1)).T


def condition(rng, noise="normal", memory=0.0, push=0.0, scale=1.0, rows=200):
    drives = getattr(rng, noise)(size=(rows + 50, 4))
    return (lfilter([1], [1, -memory], drives, axis=0)[50:] * scale + push) @ MIXING


@pytest.mark.parametrize(("noise", "memory"), [("exponential", 0), ("normal", 0.9)])
def test_identical_conditions_show_no_shift(noise, memory):
    suspected = listed = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        model = ICSL().fit([condition(rng, noise, memory) for _ in range(6)], interventions={})
        suspected += model._fitted.estimate.shifts.any()
        listed += not model.shifts().empty
    assert suspected >= 6 and listed <= 2


def test_the_largest_shift_leads_whatever_the_units():
    rng = np.random.default_rng(0)
    acts = [{}, {"push": [1, 0, 0, 0]}, {"push": [0, 0, 3, 0]}, {"scale": [1, 1, 1, 3]}, {}]
    tables = [condition(rng, **act) * [1000, 1, 1e-3, 1] for act in acts]
    table = ICSL().fit(tables, interventions={}).shifts()
    assert table.variable.tolist() == ["x2", "x3", "x0"]
    np.testing.assert_allclose(table.standardised, [3, 2, 1], atol=0.4)
    assert table.p_value.between(0, 1e-6).all()


@pytest.fixture(scope="module")
def plant():
    rng = np.random.default_rng(1)
    return {
        "fault": condition(rng, push=[0, 2, 0, 0], scale=[1, 1, 1, 2]),
        "normal": condition(rng),
    }


def test_the_conditions_without_targets_are_the_reference(plant):
    model = ICSL().fit(plant, interventions={"fault": ["x1"]})
    table = model.shifts()
    assert table[["individual", "variable", "target"]].to_numpy().tolist() == [
        ["fault", "x1", True],
        ["fault", "x3", False],
    ]
    assert table.equals(model.shifts(reference="normal"))


def test_another_reference_turns_the_shifts_round(plant):
    model = ICSL().fit(plant, interventions={})
    ours, theirs = (model.shifts(name).set_index("change") for name in ("normal", ["fault"]))
    assert set(ours.individual) == {"fault"} and set(theirs.individual) == {"normal"}
    np.testing.assert_allclose(ours["size"], -theirs["size"][ours.index])
    assert model.shifts().equals(model.shifts("fault"))  # the first of two
    with pytest.raises(ICSLError, match="No individual is called 'usual'"):
        model.shifts("usual")
    with pytest.raises(ICSLError, match="names no condition"):
        model.shifts([])


def test_a_reference_is_the_standard_even_against_a_majority():
    rng = np.random.default_rng(2)
    tables = [condition(rng, push=[0, 2 * (k > 0), 0, 0]) for k in range(4)]
    model = ICSL().fit(tables, interventions={})
    assert model.shifts().individual.tolist() == [0]
    assert sorted(model.shifts(reference=0).individual) == [1, 2, 3]
