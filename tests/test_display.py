"""The model's plot methods and notebook display."""

import io

import numpy as np
import pandas as pd
import pytest
import sklearn
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError

NAMES = ['<b>α & "x"</b>', "$b_$", "c", "d", "e"]


@pytest.fixture(scope="module")
def data():
    tables = make_population(5, 150, 6, 2, autocorrelation=0.8).data
    return {f"s{i}": pd.DataFrame(10 * x + 3, columns=NAMES) for i, x in enumerate(tables)}


@pytest.fixture(scope="module")
def model(data):
    return ICSL(lags=1, progress=False).fit(data)


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO(), dpi=30)


def first_edge(model, lag):
    return model.edges().query("individual == 's0' and lag == @lag").iloc[0]


@pytest.mark.filterwarnings("ignore:The vote formed a cycle")
def test_plot_draws_the_consensus_at_a_threshold(model, ax):
    assert model.plot(ax, threshold=0.3) is ax
    drawn = [patch for patch in ax.patches if patch.get_gid()]
    assert len(drawn) > len(model.consensus().edges())
    assert len(drawn) == np.count_nonzero(model.consensus(0.3).adjacency_matrix_)


def test_individuals_share_their_places_unless_asked(model):
    def places(individual, **options):
        ax = model[individual].plot(Figure().add_subplot(), **options)
        return [text.get_position() for text in ax.texts]

    assert places("s0") == places("s1")
    assert places("s0", own_layout=True) != places("s1", own_layout=True)


def test_plot_draws_lagged_edges(model, ax):
    model.plot(ax, lag=1)
    assert any(patch.get_label().startswith("_c → c") for patch in ax.patches)
    with pytest.raises(ICSLError, match="lags, which is 1"):
        model.plot(ax, lag=2)


def test_the_heat_map_is_ordered_by_group(model, ax):
    model.plot_population(ax, groups={f"s{i}": "ab"[i % 2] for i in range(6)})
    rows = [label.get_text() for label in ax.get_yticklabels()]
    assert rows == ["s0", "s2", "s4", "s1", "s3", "s5"]
    filled = ax.images[0].get_array().count(axis=1)
    assert filled.tolist() == [len(model[name].edges()) for name in rows]
    with pytest.raises(ICSLError, match="groups has"):
        model.plot_population(ax, groups={"s0": "a"})


def test_the_forest_plot_has_the_table_s_intervals_and_fills_the_clear_effects(model, ax):
    effects = model.population_effects().query("lag == 1").set_index(["cause", "effect"])
    model.plot_effects(ax, lag=1)
    rows = [tuple(label.get_text().split(" → ")) for label in ax.get_yticklabels()]
    assert len(rows) == len(effects)
    row, own = rows.index(("c", "c")), effects.loc["c", "c"]
    spread, interval = (line.get_xdata() for line in ax.lines if set(line.get_ydata()) == {row})
    np.testing.assert_allclose(interval, [own.low, own.high])
    np.testing.assert_allclose(np.diff(spread), 2 * own.spread)
    filled = sum(len(dots.get_offsets()) for dots in ax.collections if len(dots.get_facecolor()))
    assert 0 < filled == (effects.p_value <= 0.05).sum() < len(effects)


def test_the_environment_is_drawn_or_its_absence_explained(model, data, ax):
    traces = [line.get_ydata() for line in model.plot_environment(ax).lines]
    for trace, series in zip(traces, model.environment_.T, strict=True):
        assert ax.yaxis_inverted() and np.corrcoef(trace, series)[0, 1] == pytest.approx(-1)
    with pytest.raises(ICSLError, match="no shared environment"):
        ICSL(aligned=False).fit(data).plot_environment(ax)


def test_an_edge_s_intervals_come_from_its_standard_errors(model, ax):
    edge = first_edge(model, 0)
    model.plot_edge(edge.cause, edge.effect, ax)
    (ends,) = (line.get_xdata() for line in ax.lines if not any(line.get_ydata()))
    np.testing.assert_allclose(ends, edge.strength + 1.96 * edge.std_error * np.array([-1, 1]))
    with pytest.raises(ICSLError, match="No variable is called 'z'"):
        model.plot_edge("z", "c", ax)


@pytest.mark.parametrize("lag", [0, 1])
def test_the_scatter_has_the_edge_s_slope(model, ax, lag):
    edge = first_edge(model, lag)
    model.plot_residuals(edge.cause, edge.effect, ax, individual="s0", lag=lag)
    x, y = ax.collections[0].get_offsets().T
    assert len(x) == 149
    assert np.polyfit(x, y, 1)[0] == pytest.approx(edge.strength, rel=0.15)


def test_a_fitted_model_shows_its_graph_and_an_unfitted_one_its_settings(model):
    fitted = DisplayFormatter().format(model)[0]["text/html"]
    assert "<svg" in fitted and "6 individuals" in fitted
    assert "&lt;b&gt;α &amp;" in fitted and "<b>α" not in fitted
    assert "sk-estimator" in DisplayFormatter().format(ICSL())[0]["text/html"]
    with sklearn.config_context(display="text"):
        assert list(DisplayFormatter().format(model)[0]) == ["text/plain"]


def test_a_heat_map_that_cannot_hold_all_edges_serves_every_group(ax):
    simulated = make_population(20, 100, 7, 4)
    ICSL().fit(simulated.data).plot_population(ax, groups=simulated.structures)
    cells = ax.images[0].get_array()
    assert cells.shape == (7, 60) and cells.count(axis=1).min() >= 14
