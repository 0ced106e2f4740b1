"""The explorer's wiring, driven from Python as a notebook would."""

import base64
import io
import re
import subprocess
import sys
import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from icsl_plugin import ICSL, explore
from icsl_plugin.core.types import SHIFTS
from icsl_plugin.datasets import load_sachs
from icsl_plugin.drawing.edge_charts import score_chart
from icsl_plugin.drawing.population_charts import shifts_chart
from icsl_plugin.drawing.witness_chart import witness_chart
from icsl_plugin.errors import ICSLError, ICSLWarning
from icsl_plugin.widgets.recipe import Recipe
from icsl_plugin.widgets.report import render_report

VIEWS = ("graph", "effects", "population", "environment", "diagnostics")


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


def test_a_view_is_drawn_once_and_an_old_one_is_never_uncovered(model):
    explorer, uncovered, drawn = explore(model), [], []
    for box, canvas in ((explorer._page, explorer._page), (explorer._body, explorer._graph)):
        box.layout.observe(
            lambda change, canvas=canvas: change.new is None and uncovered.append(canvas.value),
            "display",
        )
    explorer._page.observe(lambda change: drawn.append("icsl-heat-map" in change.new), "value")
    for view in ("population", "graph", "population"):
        explorer.controls.view.value = view
    explorer._clicked({"individual": "4"})
    assert len(uncovered) == 3 and not any("<svg" in html for html in uncovered)
    assert sum(drawn) == 2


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
    assert "range of only 4 draws" in page_of(explorer, "graph")
    assert len(explorer.bootstrap) == 6 and explorer._progress.value == 4


def test_lagged_edges_can_be_forbidden_and_required(data):
    smoothed = {name: table.ewm(alpha=0.3).mean() for name, table in data.items()}
    explorer = explore(ICSL(lags=1).fit(smoothed))
    controls = explorer.controls
    controls.lag.value = 1
    for edge, button in ((("a", "a"), controls.forbid), (("e", "b"), controls.require)):
        explorer.select(*edge)
        assert not button.disabled
        button.click()
    assert "Required in everyone" in explorer._details.value
    assert "forbidden a (lag 1)" in controls.rules[0].description
    edges = explorer.model.edges().query("lag == 1")
    pairs = list(edges.cause + edges.effect)
    assert pairs.count("aa") == 0 and pairs.count("eb") == len(data)


def test_lagged_edges_can_be_shown_and_the_lag_taken_away(data):
    smoothed = {name: table.ewm(alpha=0.3).mean() for name, table in data.items()}
    explorer = explore(smoothed)
    explorer.controls.lags.value = 1
    explorer.controls.refit.click()
    explorer.controls.lag.value = 1
    explorer.select("a", "a")
    assert explorer.graph.adjacency_matrix_[0, 0] > 0.4
    assert "a (lag 1)" in page_of(explorer, "graph")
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
    def refitted(recipe, **settings):
        if not isinstance(trouble, Warning):
            raise trouble
        warnings.warn(trouble, stacklevel=1)
        return recipe

    monkeypatch.setattr(Recipe, "refitted", refitted)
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
    pages += [page_of(explorer, "graph"), explorer._code.value]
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


def saved(explorer, button):
    """The name and the text of the file that a button of the fallback explorer offers."""
    button.click()
    payload, name = re.search('base64,([^"]+)" download="([^"]+)', explorer._link.value).groups()
    return name, base64.b64decode(payload).decode()


def table_of(text):
    return pd.read_csv(io.StringIO(text))


def chain(count=4, size=4):
    return np.tile(0.5 * np.eye(size, k=-1), (count, 1, 1))


def test_each_view_saves_what_it_shows_under_its_own_name(model):
    explorer = explore(model, clickable=False)
    c = explorer.controls
    for view, name, picture, column in [
        ("graph", "consensus", "icsl-node", "frequency"),
        ("population", "population", "icsl-heat-map", "subgroup"),
        ("environment", "environment", "icsl-environment", "row"),
    ]:
        c.view.value = view
        (svg_name, svg), (csv_name, csv) = saved(explorer, c.svg), saved(explorer, c.csv)
        assert (svg_name, csv_name) == (f"{name}.svg", f"{name}.csv")
        assert picture in svg and column in table_of(csv)
    c.view.value = "diagnostics"
    assert c.svg.disabled and "advice" in table_of(explorer.to_csv())
    with pytest.raises(ICSLError, match="nothing to save as SVG"):
        explorer.to_svg()


def test_the_csv_has_the_draws_intervals_verdicts_and_lag(model):
    explorer = explore(model, clickable=False)
    c = explorer.controls
    c.draws.value, c.individual.value, c.compare.value = 3, "s1", "s0"
    c.bootstrap.click()
    name, text = saved(explorer, c.csv)
    table, keys = table_of(text), ["cause", "effect"]
    assert name == "s1-against-s0.csv" and (table.lag == 0).all()
    for verdict, edges in table.groupby("verdict"):
        assert list(map(tuple, edges[keys].to_numpy())) == getattr(explorer.comparison, verdict)
    own = table.dropna(subset="strength").set_index(keys)
    drawn = explorer.bootstrap.edges().query("individual == 's1'").set_index(keys).loc[own.index]
    np.testing.assert_allclose(own[["draws", "low", "high"]], drawn[["probability", "low", "high"]])
    assert len(own) == len(model["s1"].edges()) < len(table)
    explorer.select(*own.index[0])
    assert table_of(saved(explorer, c.edge_csv)[1]).individual.tolist() == model.individuals_


def test_the_csv_keeps_formulas_as_text(data):
    explorer = explore([table.add_prefix("=") for table in data.values()])
    assert table_of(explorer.to_csv()).cause.str.startswith("'=").all()


def test_one_draw_gives_no_interval(model):
    explorer = explore(model)
    explorer.controls.draws.value, explorer.controls.individual.value = 1, "s0"
    explorer.controls.bootstrap.click()
    explorer.select(*model.edges().iloc[0][["cause", "effect"]])
    page = page_of(explorer, "graph")
    assert "1 draw: no intervals" in page and "95%" not in page and "nan" not in page
    assert table_of(explorer.to_csv()).low.isna().all()


@pytest.mark.parametrize("button", ["forbid", "require", "reset"])
def test_a_rule_keeps_the_settings_that_were_typed(model, button):
    explorer = explore(model)
    c = explorer.controls
    explorer.select("a", "b")
    c.lags.value, c.sparsity.value = 1, 2.0
    getattr(c, button).click()
    assert (
        (c.lags.value, c.sparsity.value) == (explorer.model.lags, explorer.model.sparsity) == (1, 2)
    )


def test_each_setting_reaches_the_refit_and_the_code(data):
    explorer = explore(data, artefacts="keep")
    assert explorer.controls.artefacts.value == "keep"
    typed = {"artefacts": "drop", "detrend": False, "constant": "skip", "skew": "negative"}
    for name, value in (typed := typed | {"feedback": True}).items():
        getattr(explorer.controls, name).value = value
    explorer.controls.refit.click()
    assert typed.items() <= explorer.model.get_params().items()
    assert all(f"{name}={value!r}" in explorer.code for name, value in typed.items())


def test_an_error_goes_when_the_user_moves_on(model):
    explorer = explore(model)
    c = explorer.controls
    c.draws.value = 0
    for control, value in ((c.view, "population"), (c.threshold, 0.3), (c.lags, 1)):
        c.bootstrap.click()
        assert "Draws must be" in explorer.message
        control.value = value
        assert not explorer.message and not explorer._status.value


def test_one_rule_can_be_taken_back(model):
    explorer = explore(model)
    for edge in ("ab", "cd", "de"):
        explorer.select(*edge)
        explorer.controls.forbid.click()
    explorer.controls.rules[1].click()
    assert explorer.model.prior_knowledge.forbidden == (("a", "b"), ("d", "e"))
    assert len(explorer.controls.rules) == 2


def test_what_a_refused_refit_asks_for_has_a_control_and_reset_is_never_blocked(data):
    gappy = {name: table.assign(t=range(150)).drop([70, 71]) for name, table in data.items()}
    explorer = explore(gappy, time="t")
    c = explorer.controls
    explorer.select("a", "b")
    c.forbid.click()
    c.lags.value = 1
    c.refit.click()
    assert 'missing="drop"' in explorer.message and explorer.model.lags_ == 0
    c.reset.click()
    assert explorer.model.prior_knowledge is None and not c.rules and c.lags.value == 0
    assert "were refused" in explorer.message

    c.lags.value, c.missing.value, c.aligned.value = 1, "drop", False
    c.refit.click()
    fresh = ICSL(lags=1, missing="drop", aligned=False).fit(gappy, time="t")
    pd.testing.assert_frame_equal(explorer.model.edges(), fresh.edges())


def test_a_neighbourhood_s_list_ranks_as_its_picture_does(data):
    explorer = explore({name: table * [1, 1e3, 1, 1e-3, 30] for name, table in data.items()})
    explorer.controls.individual.value, lists = "s0", 0
    for name in "abcde":
        explorer.select(name)
        widths = {(a.cause, a.effect): a.pen.width for a in explorer._state.picture().arrows}
        for table in explorer._details.value.split("<table>"):
            listed = [widths[int(a), int(b)] for a, b in re.findall(r'edge="(\d),(\d)"', table)]
            assert listed == sorted(listed, reverse=True)
            lists += len(listed) > 1
    assert lists > 1


@pytest.mark.parametrize("kind", ["number", "two groups", "three groups", "yes or no"])
def test_the_score_plot_draws_the_slope_that_it_prints(model_of, kind):
    adjacency = chain(12)
    adjacency[:, 1, 0] = np.linspace(0.2, 2, 12) ** 2
    model = model_of(adjacency, effective_rows=np.geomspace(6, 60, 12))
    score = {
        "number": np.arange(12.0),
        "two groups": list("aaaaabbbbbbb"),
        "three groups": list("aaaabbbbcccc"),
        "yes or no": np.arange(12) > 6,
    }[kind]
    score, edge = pd.Series(score, model.individuals_), ("x0", "x1", 0)
    test = model.associate(score).set_index(["cause", "effect", "lag"]).to_dict("index")[edge]
    paths = np.array(score_chart(model.strengths()[edge], score, test).marks[1].paths)
    if kind == "number":
        drawn = np.polyfit(*paths[0].T, 1)[0]
    else:
        tested = sorted(set(score)).index(test.get("group", True))
        drawn = paths[tested, 0, 0] - np.delete(paths[:, 0, 0], tested)
    np.testing.assert_allclose(drawn, test["slope"])
    explorer = explore(model, scores=score)
    explorer.select("x0", "x1")
    words = {"number": "per unit of", "two groups": "b from a", "yes or no": "True from False"}
    page = page_of(explorer, "graph")
    assert f"{test['slope']:+.2f}" in page and words.get(kind, "the other groups") in page


def test_no_two_marks_of_shifts_overlap(model_of):
    fit = model_of(chain(60, 30))._fitted
    rows = product(fit.population.individuals, fit.names, [*SHIFTS, "activity"])
    chart = shifts_chart(fit, pd.DataFrame(rows, columns=["individual", "variable", "change"]))
    steps = [axis.pixels / len(axis.slots) for axis in (chart.x, chart.y)]
    centres = np.concatenate([np.column_stack([dots.x, dots.y]) * steps for dots in chart.marks])
    assert KDTree(centres).query(centres, k=2)[0][:, 1].min() > 2.5 * chart.marks[0].radius


def test_tooltips_of_the_heat_map_say_which_strength_is_which(model):
    edge = model["s0"].edges().iloc[0]
    tip = f"s0, {edge.cause} → {edge.effect}: strength {edge.strength:+.2f} in the data's units, "
    assert re.search(
        re.escape(tip) + r"[-+.\d]+ standardised", page_of(explore(model), "population")
    )


def test_a_flat_environment_is_named_and_explained(model):
    recipe = Recipe.of(model)
    estimate = replace(recipe.fit.estimate, environment=model.environment_ * [1, 0, 1, 1, 1])
    flat = replace(recipe, fit=replace(recipe.fit, estimate=estimate)).to_model()
    page = page_of(explore(flat), "environment")
    assert re.findall(r">(\w) \(flat\)<", page) == ["b"] and "share next to nothing" in page


def test_levels_doubts_and_two_way_links_are_listed_and_counted(model_of):
    adjacency, doubts, levels = chain(), np.zeros((4, 4, 4), int), np.full((4, 1, 4, 4), 2)
    adjacency[:, 0, 1], doubts[:, 3, 2], levels[:3, 0, 2, 1] = 0.3, 3, 1
    explorer = explore(model_of(adjacency, feedback=True, doubts=doubts, levels=levels))
    page = page_of(explorer, "graph")
    assert page.count('"icsl-edge ') == 4
    assert "undecided: hidden cause" in page and ">subgroup<" in page
    explorer.select("x1", "x2")
    assert "population level in 1; subgroup level in 3" in page_of(explorer, "graph")
    explorer.select("x0", "x1")
    assert "both ways in 4" in (page := page_of(explorer, "graph")) and "reversed" not in page


def test_lagged_edges_in_opposite_directions_are_not_reversed(model_of):
    lagged = np.zeros((2, 1, 4, 4))
    lagged[0, 0, 1, 0] = lagged[1, 0, 0, 1] = 0.4
    explorer = explore(model_of(chain(2), lagged))
    c = explorer.controls
    c.lag.value, c.individual.value, c.compare.value = 1, "s0", "s1"
    table = table_of(explorer.to_csv())
    assert table.verdict.tolist() == ["missing", "extra"] and table.lag.tolist() == [1, 1]
    assert explorer.comparison.shd == 2


def test_shifts_are_shown_against_a_reference_or_their_absence_explained(model):
    tables = {}
    for seed, (name, offset) in enumerate({"normal": 0, "fault": 3}.items()):
        a, noise = np.random.default_rng(seed).laplace(size=(2, 300))
        tables[name] = pd.DataFrame({"a": a, "b": a + noise + offset})
    explorer = explore(tables, interventions={})
    for reference, usual, shifted in (("default", "normal", "fault"), ("fault", "fault", "normal")):
        explorer.controls.reference.value = reference
        assert f"usual in {usual}." in page_of(explorer, "shifts")
        found = table_of(explorer.to_csv())
        assert found[["individual", "variable", "change"]].to_numpy().tolist() == [
            [shifted, "b", "intercept"]
        ]
        assert found.p_value[0] < 1e-3 and ">&lt;0.001<" in page_of(explorer, "shifts")
    assert "interventions={}" in page_of(explore(model), "shifts")


def test_a_click_on_an_edge_says_why_it_points_that_way(model):
    explorer, evidence = explore(model), model.evidence("s0")
    explorer.controls.individual.value = "s0"
    cause, effect = model["s0"].edges().query("~undecided").iloc[0][["cause", "effect"]]
    explorer.select(cause, effect)
    page = page_of(explorer, "graph")
    assert "Why this way?" in page and "is decided" in page and "would settle" not in page
    heard = evidence.query("cause == @cause and effect == @effect")
    assert all(f": {row.evidence:+.1f}</title>" in page for row in heard.itertuples())
    bars = witness_chart(heard.assign(meaning="")).marks[:-1]
    assert [np.sign(bar.paths[0][1, 0]) for bar in bars] == np.sign(heard.evidence).tolist() != []
    explorer.select("a", "a")
    assert "Why this way?" not in page_of(explorer, "graph")
    assert render_report(model).count("icsl-witnesses") == len(model.consensus().edges())


def test_an_undecided_edge_says_what_would_settle_it():
    cause, noise = np.random.default_rng(0).normal(size=(2, 200))
    explorer = explore(pd.DataFrame({"a": cause, "b": cause + noise}))
    edge = explorer.model.edges().iloc[0]
    explorer.select(edge.cause, edge.effect)
    for page in (page_of(explorer, "graph"), render_report(explorer.model)):
        assert "What would settle it" in page and f"intervention on {edge.cause}" in page


def test_mean_effects_are_drawn_listed_and_saved(model):
    explorer, effects = explore(model), model.population_effects()
    page = page_of(explorer, "effects")
    assert page.count("<tr data-edge") == page.count('"icsl-row"') == len(effects) > 3
    np.testing.assert_allclose(table_of(explorer.to_csv())["mean"], effects["mean"])
    assert "icsl-effects" in explorer.to_svg()


def test_mixed_signs_are_marked_in_the_list_the_arrows_and_the_matrix(model_of):
    adjacency = chain(12)
    adjacency[:, 1, 0] = [0.4] * 5 + [-0.4] * 7
    explorer = explore(model_of(adjacency))
    assert "mixed signs: 42% positive" in page_of(explorer, "graph")
    kinds = {arrow.cause: arrow.kind for arrow in explorer._state.picture().arrows}
    assert kinds == {0: "mixed signs", 1: "positive", 2: "positive"}
    explorer.controls.picture.value = "matrix"
    signed, mixed = explorer._state.picture().marks
    assert np.argwhere(mixed.values).tolist() == [[1, 0]] and not signed.values[1, 0]
    assert "in some, and to lower it in others" in render_report(explorer.model)


def test_an_edge_s_strength_is_shown_against_a_score_or_a_label(model_of):
    adjacency = chain(12)
    adjacency[:, 1, 0] = age = np.linspace(0.2, 2, 12)
    model = model_of(adjacency)
    scores = pd.DataFrame({"age": age, "<arm>": list("ab" * 6)}, index=model.individuals_)
    explorer = explore(model, scores=scores[::-1])
    assert "against age" in page_of(explorer, "scores")
    expected = model.associate(scores.age)
    np.testing.assert_allclose(table_of(explorer.to_csv()).p_value, expected.p_value)
    explorer._clicked({"edge": "0,1", "lag": "0"})
    page = page_of(explorer, "graph")
    assert f"p = {expected.p_value[0]:.2g}" in page and expected.cause[0] == "x0"
    assert f"s11: {model.strengths().loc['s11', ('x0', 'x1', 0)]:+.2f}, age 2.0" in page
    explorer.controls.score.value = "<arm>"
    assert "Difference of b from a:" in (page := page_of(explorer, "graph")) and "<arm>" not in page
    explorer.select("x0", "x3")
    assert "Too few have this edge" in page_of(explorer, "graph")
    with pytest.raises(ICSLError, match="no value of 'age'"):
        explore(model, scores=scores.reset_index(drop=True))


def test_a_large_model_opens_as_a_matrix_and_works_nothing_else_out(model_of, monkeypatch):
    model = model_of(chain(3, 60), rows=90)
    with monkeypatch.context() as patch:
        for slow in ("drawing.layout._arrange", "widgets.findings.diagnose"):
            patch.delattr(f"icsl_plugin.{slow}")
        explorer = explore(model, networks=["odd", "even"] * 30)
        page = page_of(explorer, "graph")
        assert "icsl-matrix" in page and ">even<" in page
        assert "image/png" in explorer._repr_mimebundle_()
    explorer._clicked({"cause": "7", "effect": "9"})
    assert "x7" in explorer._details.value and explorer.controls.picture.value == "matrix"
    explorer._clicked({"effect": "7"})
    assert re.findall(r'data-node="(\d+)"', page_of(explorer, "graph")) == ["6", "7", "8"]
    explorer._clicked({"edge": "6,7"})
    assert table_of(explorer.to_csv()).cause.tolist() == ["x6", "x7"]


def test_a_neighbourhood_lists_its_own_edges_and_the_caption_counts_the_undecided(model_of):
    graphs = chain(3, 60)
    explorer = explore(model_of(graphs, rows=90, doubts=(graphs != 0).astype(np.int8)))
    page = page_of(explorer, "graph")
    assert "59 edges, 59 of undecided direction" in page and "networks=" in page
    explorer.controls.picture.value = "neighbourhood"
    assert re.findall(r'<tr data-edge="([\d,]+)"', explorer._details.value) == ["0,1", "1,2"]


def test_an_edge_that_too_few_can_be_tested_on_keeps_its_points(data):
    five = dict(list(data.items())[:5]) | {"s0": data["s0"].assign(c=np.nan)}
    explorer = explore(five, constant="skip", scores=[1, 2, None, 4, 5])
    explorer.select(*next(edge[:2] for edge in explorer.model.strengths() if "c" in edge))
    assert "'s2'" in explorer.message
    assert "Too few have both" in (page := explorer._details.value) and "icsl-score" in page
