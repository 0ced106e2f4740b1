"""Loops: marked by default, and fitted on request."""

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

from icsl_plugin import ICSL, Knowledge, load
from icsl_plugin.errors import ICSLError

ALIGNED_OR_NOT = pytest.mark.parametrize("shared", [True, False], ids=["aligned", "unaligned"])


@pytest.fixture(scope="module")
def two_way(graph):
    """x1 and x2 act on each other, and each has a cause of its own."""
    return graph(6, (0, 1), (1, 2), (3, 2), (2, 4)) + graph(6, (2, 1), strength=-0.5)


@pytest.fixture(scope="module")
def tables(two_way, simulate):
    return simulate([two_way] * 6, 0, 300)


@pytest.fixture(scope="module")
def model(tables):
    return ICSL(feedback=True).fit(tables)


def raised(model):
    return {each.check: each for each in model.diagnose().findings if each.raised}


@ALIGNED_OR_NOT
def test_by_default_a_loop_is_opened_and_marked(two_way, simulate, edges_of, shared):
    marked = []
    for seed in range(4):
        model = ICSL().fit(simulate([two_way] * 6, seed, 300, shared))
        assert all(nx.is_directed_acyclic_graph(nx.DiGraph(each)) for each in edges_of(model))
        doubted = edges_of(model, doubt="loop")
        marked += list(doubted[:, 1, 2] | doubted[:, 2, 1])
        assert doubted.sum() == sum(marked[-6:])
    # With equal strengths in everyone, an acyclic graph can leave no trace to follow.
    assert np.mean(marked) >= (0.75 if shared else 0.9)
    assert "feedback=True" in raised(model)["loops"].advice


@ALIGNED_OR_NOT
def test_a_two_way_link_is_fitted_with_honest_errors(two_way, simulate, tally, shared):
    draws = (simulate([two_way] * 10, seed, 300, shared) for seed in range(4))
    models = [ICSL(feedback=True).fit(each) for each in draws]
    assert tally((model, two_way) for model in models).f1 >= 0.95
    link = np.array([model.adjacency_matrices_ for model in models])[:, :, [2, 1], [1, 2]]
    errors = np.array([[m[i].standard_errors_[[2, 1], [1, 2]] for i in range(10)] for m in models])
    assert (link != 0).mean() >= 0.95
    t = (link - [0.8, -0.5])[link != 0] / errors[link != 0]
    assert abs(t.mean()) < 0.5
    assert 0.7 < t.std() < 1.4


@ALIGNED_OR_NOT
def test_a_longer_loop_is_fitted(graph, simulate, tally, shared):
    ring = graph(6, (0, 1), (1, 2), (3, 0), (4, 1), (5, 2)) - graph(6, (2, 0))
    draws = (simulate([ring] * 6, seed, 300, shared) for seed in range(3))
    assert tally((ICSL(feedback=True).fit(each), ring) for each in draws).f1 >= 0.9


@ALIGNED_OR_NOT
def test_no_loop_is_found_where_there_is_none(random_graph, simulate, edges_of, tally, shared):
    trials = []
    for seed in range(3):
        truth = random_graph(seed)
        trials.append((ICSL(feedback=True).fit(simulate([truth] * 8, seed, 200, shared)), truth))
    found = np.concatenate([edges_of(model) for model, _ in trials])
    assert sum(not nx.is_directed_acyclic_graph(nx.DiGraph(each)) for each in found) <= 1
    assert tally(trials).f1 >= 0.97


@ALIGNED_OR_NOT
def test_an_unstable_truth_gets_a_stable_fit(graph, simulate, shared):
    truth = graph(4, (0, 1), (3, 2)) + 1.3 * (graph(4, (1, 2)) - graph(4, (2, 1))) / 0.8
    model = ICSL(feedback=True).fit(simulate([truth] * 5, 0, 300, shared))
    assert np.abs(np.linalg.eigvals(model.adjacency_matrices_)).max() < 1


def test_a_forbidden_edge_closes_no_loop(tables, edges_of):
    found = edges_of(ICSL(prior_knowledge=Knowledge(forbidden=[(2, 1)]), feedback=True).fit(tables))
    assert not found[:, 1, 2].any()
    # The forbidden half all but cancels the other, so one individual's rows may show neither.
    assert found[:, 2, 1].sum() >= len(found) - 1


@pytest.mark.parametrize(
    "facts",
    [
        {"exogenous": [0]},
        {"required": [(0, 1)]},
        {"required": [(1, 2)]},
        {"tiers": [[0, 3], [1, 2], [4]]},
        {"forbidden_paths": [(5, 0)]},
        {"required_paths": [(0, 4)]},
    ],
    ids=str,
)
def test_true_knowledge_costs_no_loop(two_way, tables, edges_of, facts):
    found = edges_of(ICSL(prior_knowledge=Knowledge(**facts), feedback=True).fit(tables))
    assert (found.mean(axis=0) > 0.5).tolist() == (two_way != 0).tolist()


def test_the_consensus_and_the_total_effects_go_round_the_loop(two_way, model):
    np.testing.assert_allclose(model.adjacency_matrix_, two_way, atol=0.1)
    expected = np.linalg.inv(np.eye(6) - two_way)[4, 0]
    assert np.median(model.estimate_total_effect2(0, 4)) == pytest.approx(expected, abs=0.06)


def test_the_bootstrap_keeps_the_loop(model):
    edges = model.bootstrap(n_sampling=3).edges().groupby(["cause", "effect"]).probability.mean()
    assert min(edges["x1", "x2"], edges["x2", "x1"]) >= 0.6


def test_a_loop_is_saved(model, tmp_path):
    model.save(tmp_path / "loop.icsl")
    loaded = load(tmp_path / "loop.icsl")
    assert loaded.feedback
    assert loaded.edges().equals(model.edges())
    assert str(loaded.summary()) == str(model.summary())


def test_a_loop_is_exported_or_refused_in_words(model):
    for graph in (model[0], model.consensus()):
        assert {("x1", "x2"), ("x2", "x1")} <= set(graph.to_networkx().edges)
        assert graph.to_dot().count("->") == len(graph.edges())
        assert graph.to_causallearn().graph[1, 2] != 0
        with pytest.raises(ICSLError, match="loop"):
            graph.to_lingam()


def test_a_loop_is_described_and_drawn(model):
    assert "loops" not in raised(model)
    assert "x1 -> x2" in model.summary() and "x2 -> x1" in model.summary()
    for plot in (model.plot, model.plot_matrix, model.plot_population):
        ax = Figure().subplots()
        plot(ax=ax)
        assert ax.has_data()


@ALIGNED_OR_NOT
def test_one_who_lacks_a_column_costs_the_others_no_loop(two_way, simulate, edges_of, shared):
    kept = []
    for seed in range(6):
        tables = simulate([two_way[:4, :4]] * 8, seed, 300, shared)
        tables[0, :, 0] = 1.0
        found = edges_of(ICSL(feedback=True, constant="skip").fit(tables))[1:]
        kept += list(found[:, 1, 2] & found[:, 2, 1])
    assert np.mean(kept) >= 0.9
