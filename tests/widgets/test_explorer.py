"""The explorer's wiring, driven from Python as a notebook would."""

import base64
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, explore
from icsl_plugin.datasets import load_sachs
from icsl_plugin.errors import ICSLWarning
from icsl_plugin.widgets import state as state_module

VIEWS = ("graph", "population", "environment", "diagnostics")


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def page_of(explorer, view):
    explorer.controls.view.value = view
    assert not explorer.message
    if view == "graph":
        return explorer._graph.value + explorer._details.value
    return explorer._page.value


def test_controls_change_the_graph_and_the_picture(model):
    explorer = explore(model)
    explorer.controls.individual.value = "s1"
    assert explorer.graph.name == "s1" and explorer.controls.threshold.disabled
    assert page_of(explorer, "graph").count('"icsl-edge ') == len(model["s1"].edges())
    explorer.controls.compare.value = "s0"
    assert f"SHD {explorer.comparison.shd}" in page_of(explorer, "graph")


def test_a_node_shows_its_causes_and_effects(model):
    explorer, edges = explore(model), model["s0"].edges()
    explorer.controls.individual.value = "s0"
    explorer.select("c")
    listed = re.findall(r'<tr data-edge="(\d),(\d)"', explorer._details.value)
    touching = edges[(edges.cause == "c") | (edges.effect == "c")]
    expected = set(zip(touching.cause, touching.effect, strict=True))
    assert {("abcde"[int(a)], "abcde"[int(b)]) for a, b in listed} == expected != set()


def test_the_bootstrap_replaces_the_intervals(model):
    explorer = explore(model)
    explorer.select(*model.edges().iloc[0][["cause", "effect"]])
    assert "from standard errors" in page_of(explorer, "graph")
    explorer.controls.draws.value = 4
    explorer.controls.bootstrap.click()
    assert "from the bootstrap" in page_of(explorer, "graph")
    assert len(explorer.bootstrap) == 6 and explorer._progress.value == 4


def test_lagged_edges_can_be_shown_and_the_lag_taken_away(data):
    smoothed = {name: table.ewm(alpha=0.3).mean() for name, table in data.items()}
    explorer = explore(smoothed)
    explorer.controls.lags.value = 1
    explorer.controls.refit.click()
    explorer.controls.lag.value = 1
    explorer.select("a", "a")
    assert explorer.graph.adjacency_matrix_[0, 0] > 0.4
    assert "a (lag 1)" in page_of(explorer, "graph") and explorer.controls.forbid.disabled
    assert "at lag 1" in page_of(explorer, "population")
    explorer.controls.lags.value = 0
    explorer.controls.refit.click()
    assert explorer.graph.name == "consensus" and not explorer.message


def test_errors_appear_in_words_and_go_when_mended(model):
    explorer = explore(model)
    explorer.controls.sparsity.value = -1
    explorer.controls.refit.click()
    assert "sparsity must be a positive number" in explorer._status.value
    assert explorer.model is model
    explorer.controls.sparsity.value = 2
    explorer.controls.refit.click()
    assert not explorer.message and explorer.model.sparsity == 2


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (ZeroDivisionError("<oops>"), "ZeroDivisionError: &lt;oops&gt;"),
        (KeyboardInterrupt(), "Stopped"),
        (ICSLWarning("take care"), "take care"),
    ],
)
def test_surprises_and_warnings_appear_too(model, monkeypatch, trouble, words):
    def refitted(model, **settings):
        if not isinstance(trouble, Warning):
            raise trouble
        warnings.warn(trouble, stacklevel=1)
        return model

    monkeypatch.setattr(state_module, "refitted", refitted)
    explorer = explore(model)
    explorer.controls.refit.click()
    assert words in explorer._status.value


def test_names_stay_text_in_every_view(data):
    odd = {f"<i>{name}": table.add_prefix('<b>α & "x"</b>') for name, table in data.items()}
    explorer = explore(odd)
    explorer.controls.individual.value, explorer.controls.compare.value = "<i>s0", "<i>s1"
    pages = [page_of(explorer, view) for view in VIEWS]
    explorer.select(0, 1)
    explorer.controls.require.click()
    explorer.controls.code.value = True
    pages += [page_of(explorer, "graph"), explorer._rules.value, explorer._code.value]
    for page in pages:
        assert "&lt;b&gt;α &amp;" in page and "<b>" not in page and "<i>" not in page


def test_individuals_may_be_named_like_the_menu_s_own_entries(data):
    explorer = explore(dict(zip(["consensus", "nothing", 3], data.values(), strict=False)))
    explorer.controls.individual.index, explorer.controls.compare.index = 1, 3
    assert explorer.graph.standard_errors_ is not None and explorer.comparison.shd > 0


def test_empty_graphs_are_explained():
    noise = np.random.default_rng(0).normal(size=(3, 60, 3))
    explorer = explore(ICSL(sparsity=20).fit(noise))
    assert "No edges" in page_of(explorer, "graph")
    assert "No individual has an edge" in page_of(explorer, "population")
    assert "no shared environment" in page_of(explorer, "environment")
    explorer.select("x0", "x1")
    assert "In 0 of 3 individuals" in page_of(explorer, "graph")


def test_missing_rows_and_dates_are_drawn(data):
    days = pd.date_range("2020-01-01", periods=150)
    gappy = {name: table.set_axis(days) for name, table in data.items()}
    gappy["s0"] = gappy["s0"].mask(np.eye(150, 5, dtype=bool))
    explorer = explore(ICSL(missing="drop").fit(gappy))
    explorer.controls.individual.value = "s0"
    explorer.select("a", "b")
    assert "nan" not in page_of(explorer, "graph")
    assert "2020-01-01" in page_of(explorer, "environment")


def test_sachs_is_compared_with_its_own_truth():
    explorer = explore(load_sachs())
    explorer.controls.compare.value = "truth"
    found = explorer.comparison
    assert len(found.matching + found.missing + found.reversed) == 20


def test_the_fallback_uses_core_widgets_only_and_exports_through_a_link(model):
    explorer = explore(model, clickable=False)
    assert {widget._model_module for widget in descendants(explorer)} == {
        "@jupyter-widgets/controls"
    }
    explorer.controls.cause.value, explorer.controls.effect.value = "a", "b"
    assert "Partial residuals" in page_of(explorer, "graph")
    explorer.controls.csv.click()
    payload = re.search('base64,([^"]+)"', explorer._link.value)[1]
    assert base64.b64decode(payload).decode() == explorer.to_csv()


def test_a_reader_without_a_kernel_gets_a_picture(model):
    bundle = explore(model)._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert base64.b64decode(bundle["image/png"]).startswith(b"\x89PNG")


def test_the_state_and_the_report_need_no_widgets():
    code = (
        "import sys, icsl_plugin.widgets.state, icsl_plugin.widgets.report;"
        "sys.exit('ipywidgets' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_empty_consensus_says_what_to_try(model):
    explorer = explore(model)
    explorer.controls.strength.value = explorer.controls.strength.max
    assert "0 edges at this minimum strength" in page_of(explorer, "graph")
