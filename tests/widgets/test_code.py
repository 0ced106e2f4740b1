"""The explorer's Python, pasted into a notebook that has variables of its own."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, explore
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError


def explored(call, **variables):
    """A notebook's variables after it has opened an explorer and refitted there."""
    notebook = {"explore": explore, "ICSL": ICSL, **variables}
    exec(f"explorer = {call}", notebook)
    notebook["explorer"].select(0, 1)
    notebook["explorer"].controls.require.click()
    return notebook


def assert_reproduced(notebook):
    exec(notebook["explorer"].code, notebook)
    pd.testing.assert_frame_equal(notebook["model"].edges(), notebook["explorer"].model.edges())


@pytest.mark.parametrize("call", ["explore(model)", "explore(scans, confounds=motion)"])
def test_the_code_finds_the_data_whatever_else_is_called_data(model, data, call):
    motion = {name: np.random.default_rng(0).normal(size=(150, 1)) for name in data}
    other = {name: table[::-1] * 2 for name, table in data.items()}
    notebook = explored(call, model=model, scans=data, motion=motion, data=other, knowledge="mine")
    assert_reproduced(notebook)
    assert_reproduced(notebook)
    assert notebook["knowledge"] == "mine" and model.prior_knowledge is None


@pytest.mark.parametrize("change", [lambda table: table[:-1], lambda table: table.add_suffix(" x")])
def test_the_code_stops_if_a_name_now_holds_other_data(model, data, change):
    notebook = explored("explore(scans)", model=model, scans=data)
    notebook["scans"] = {name: change(table) for name, table in data.items()}
    with pytest.raises(ICSLError):
        exec(notebook["explorer"].code, notebook)
    assert notebook["model"] is model and len(model.edges())


def test_data_without_a_name_must_be_put_in_and_be_the_right_ones(model, data):
    notebook = explored("explore(ICSL().fit(scans))", model=model, scans=data)
    with pytest.raises(NameError):
        exec(notebook["explorer"].code, notebook)
    notebook["data"] = {name: table + 1 for name, table in data.items()}
    with pytest.raises(ICSLError, match="not the data that were explored"):
        exec(notebook["explorer"].code, notebook)
    assert notebook["model"] is model
    assert_reproduced(notebook | {"data": data})


def test_the_code_stops_if_the_fit_would_give_other_graphs(model_of):
    model = model_of(np.tile(0.001 * np.eye(4, k=-1), (3, 1, 1)))
    with pytest.raises(ICSLError, match="other graphs"):
        exec(explore(model).code, {"model": model})


def test_the_code_repeats_how_the_data_were_named_but_no_fit():
    small = make_population(3, 50, 3, 1)
    studies = {"pilot": small.data}
    for explorer, variables in (
        (explore(small), {"small": small}),
        (explore(make_population(3, 50, 3, 1)), {}),
        (explore(studies["pilot"]), {"studies": studies}),
    ):
        assert_reproduced(variables | {"explorer": explorer})
    explorer = explore(ICSL().fit(small.data))
    assert ".fit(" not in explorer.code
