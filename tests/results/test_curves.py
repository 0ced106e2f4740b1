"""Curved edges, as users meet them."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, Knowledge, explore, load
from icsl_plugin.drawing import palette
from icsl_plugin.drawing.scene import compose, layout_for
from icsl_plugin.errors import ICSLError, ICSLWarning
from icsl_plugin.widgets.report import render_report


def hill(dose):
    return 20 - 0.4 * (dose - 5) ** 2


def trial(seed=0, individuals=6, rows=200):
    rng = np.random.default_rng(seed)
    tables = []
    for _ in range(individuals):
        dose, noise = rng.uniform(0, 10, rows), rng.laplace(size=(3, rows))
        response = hill(dose) + noise[0]
        columns = {"dose": dose, "response": response, "mood": 0.5 * response + noise[1]}
        tables.append(pd.DataFrame(columns | {"other": noise[2]}))
    return tables


@pytest.fixture(scope="module")
def model():
    return ICSL().fit(trial())


@pytest.fixture(params=["individual", "consensus"])
def graph(model, request):
    return model[0] if request.param == "individual" else model.consensus()


def test_edges_end_with_their_shape(model, graph):
    for edges in (model.edges(), graph.edges()):
        found = set(zip(edges.cause, edges.effect, edges["shape"], strict=True))
        assert found == {("dose", "response", "curved"), ("response", "mood", "linear")}
    assert "Curved edges: dose → response (in 6)" in model.summary()


def test_residuals_follow_the_curve(model):
    assert model._fitted.residuals(0)[:, 1].std() == pytest.approx(np.sqrt(2), rel=0.15)


def test_a_curve_is_the_effect_over_the_range_of_its_cause(graph):
    curve = graph.curve("dose", "response")
    assert list(curve) == ["cause", "effect", "low", "high"]
    assert 0 < curve.cause.min() < 0.3 and 9.7 < curve.cause.max() < 10
    assert (curve.effect - hill(curve.cause)).abs().max() < 1
    narrow = graph.curve(0, 1, confidence=0.5)
    assert ((curve.low < narrow.low) & (narrow.low < curve.effect)).all()


def test_a_straight_edge_has_a_curve_too(graph):
    line = graph.curve("response", "mood")
    assert np.allclose(np.diff(line.effect) / np.diff(line.cause), graph.adjacency_matrix_[2, 1])


def test_the_band_covers_a_bend_that_is_sharper_than_the_spline():
    inside = {"individual": [], "consensus": []}
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(8, 200))
        y = 1.5 * np.tanh(1.5 * x) + 0.7 * rng.laplace(size=x.shape)
        model = ICSL().fit(np.stack([x, y], axis=2))
        for name, graph in (("individual", model[0]), ("consensus", model.consensus())):
            curve = graph.curve(0, 1)
            truth = 1.5 * np.tanh(1.5 * curve.cause)
            inside[name].append(truth.between(curve.low, curve.high).mean())
            assert (curve.high - curve.low)[curve.cause.abs() < 1].median() < 0.6
    assert min(map(np.mean, inside.values())) > 0.9


def test_a_dose_beyond_the_top_lowers_the_response(graph):
    for dose in (1, 5, 9):
        rows = graph.simulate(3000, do={"dose": dose})
        assert rows.response.mean() == pytest.approx(hill(dose), abs=0.6)
        assert rows.mood.mean() == pytest.approx(hill(dose) / 2, abs=0.5)
        assert rows.response.std() == pytest.approx(np.sqrt(2), rel=0.2)


def test_predictions_follow_the_curve(graph):
    rows = pd.DataFrame({"dose": [1, 5, 9, np.nan], "response": 15.0})
    predicted = graph.predict(rows).response
    assert np.allclose(predicted, hill(rows.dose), atol=0.6, equal_nan=True)


def test_the_score_follows_the_curve(model):
    # Uniform doses, and three Laplace noises, each scored as a Gaussian of its variance.
    best = -0.5 * np.log(2 * np.pi * np.e * np.array([100 / 12, 2, 2, 2])).sum()
    assert model.score(trial(1)) == pytest.approx(best, abs=0.1)
    assert ICSL(curves=False).fit(trial()).score(trial(1)) < best - 0.5


def test_a_total_effect_is_the_average_slope_along_the_chain():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (6, 400))
    y = x**2 + 0.3 * rng.laplace(size=x.shape)
    z = np.exp(y / 2) + 0.3 * rng.laplace(size=x.shape)
    model = ICSL(prior_knowledge=Knowledge(tiers=[[0], [1], [2]])).fit(np.stack([x, y, z], axis=2))
    found = np.mean(model.estimate_total_effect(None, 1, 2))
    assert found == pytest.approx(np.exp(y / 2).mean() / 2, rel=0.06)
    with pytest.warns(ICSLWarning, match=r"No one number .* simulate\(do="):
        model.estimate_total_effect(None, 0, 2)


def test_a_lagged_curve_is_followed_through_time():
    rng = np.random.default_rng(0)
    series = rng.laplace(size=(6, 300, 2))
    series[:, :, 0] = rng.uniform(-2, 2, (6, 300))
    for t in range(1, 300):
        series[:, t, 1] += 0.5 * series[:, t - 1, 1] - series[:, t - 1, 0] ** 2
    model = ICSL(lags=1).fit(series)
    curve = model.consensus(lag=1).curve("x0", "x1")
    assert abs(curve.cause[curve.effect.idxmax()]) < 0.3
    for value in (0, 1.5):
        settled = model.consensus().simulate(2000, do={"x0": value}).x1
        assert settled.mean() == pytest.approx(-2 * value**2, abs=0.5)
        assert settled.autocorr() == pytest.approx(0.5, abs=0.1)


def test_the_bootstrap_finds_a_u_in_every_draw(model):
    edges = model.bootstrap(n_sampling=3).edges().query("cause == 'dose' and effect == 'response'")
    assert list(edges.probability) == [1] * 6


def test_a_saved_model_keeps_its_curves(model, tmp_path):
    model.save(tmp_path / "model.icsl")
    opened = load(tmp_path / "model.icsl")
    assert opened[1].curve("dose", "response").equals(model[1].curve("dose", "response"))


def test_exports_keep_the_shape_or_say_that_they_lose_it(graph):
    assert graph.to_networkx().edges["dose", "response"]["shape"] == "curved"
    assert '"dose" -> "response" [label="curved"]' in graph.to_dot()
    with pytest.warns(ICSLWarning, match=r"lose their shape: dose → response \(curved\)\."):
        graph.to_lingam()


def test_a_u_is_drawn_wide_and_without_a_sign(graph):
    hilly, straight = sorted(compose(graph, layout_for(graph)).arrows, key=lambda a: a.cause)
    assert (hilly.pen.colour, straight.pen.colour) == (palette.SIGNLESS, palette.POSITIVE)
    assert hilly.pen.width > 4


def test_pictures_draw_the_curve_with_its_band(model):
    ax = model.plot_edge("dose", "response")
    (line,), (band,) = ax.lines, ax.patches
    assert np.allclose(line.get_ydata(), model.consensus().curve("dose", "response").effect)
    assert len(band.get_xy()) > 100 and len(ax.collections[0].get_offsets()) == 700
    assert render_report(model).count("icsl-curve") == 1


def test_the_explorer_shows_the_curve_and_can_refit_without(model):
    explorer = explore(model, clickable=False)
    explorer.select("dose", "response")
    assert explorer.controls.curves.value == "auto"
    explorer.controls.curves.value = False
    explorer.controls.refit.click()
    assert set(explorer.model.edges()["shape"]) == {"linear"}
    assert "curves=False" in explorer.code


def test_the_diagnosis_advises_curves_only_where_they_are_off(model):
    assert not any("nonlinear" in each.message for each in model.diagnose().findings)
    findings = {each.check: each for each in ICSL(curves=False).fit(trial()).diagnose().findings}
    assert findings["residual_dependence"].raised
    assert 'curves="auto"' in findings["residual_dependence"].advice


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("response", "dose"), "has it the other way"),
        (("dose", "other"), "no edge dose → other"),
        (("dosis", "mood"), "No variable is called 'dosis'"),
    ],
)
def test_a_curve_needs_an_edge(model, arguments, message):
    with pytest.raises(ICSLError, match=message):
        model.consensus().curve(*arguments)
