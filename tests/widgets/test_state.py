import io

import numpy as np
import pandas as pd
import pytest
from causallearn.graph.GraphNode import GraphNode
from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge
from sklearn.exceptions import NotFittedError

from icsl_plugin import ICSL, Knowledge, metrics
from icsl_plugin.core.dags import reachability
from icsl_plugin.errors import ICSLError, KnowledgeError
from icsl_plugin.widgets.state import CONSENSUS, TRUTH, ExplorerState, open_state


def edge_of(model, individual="s0"):
    effect, cause = np.argwhere(model[individual].adjacency_matrix_)[0].tolist()
    return cause, effect


def assert_code_reproduces(state, data):
    namespace = {"data": data}
    exec(state.code(), namespace)
    again = namespace["model"]
    np.testing.assert_array_equal(again.adjacency_matrices_, state.model.adjacency_matrices_)
    np.testing.assert_array_equal(again.lagged_matrices_, state.model.lagged_matrices_)
    return namespace


def test_the_threshold_redraws_without_a_refit(model):
    state = ExplorerState(model)
    strict = len(state.scene().arrows)
    state.threshold = 0.3
    assert len(state.scene().arrows) > strict
    assert state.model is model


def test_the_strength_filter_ignores_units(data):
    rescaled = {name: table * [1, 1e3, 1, 1e-3, 1] for name, table in data.items()}
    counts = []
    for tables in (data, rescaled):
        state = ExplorerState(ICSL().fit(tables))
        state.shown = 0
        everything = len(state.graph().edges())
        state.min_strength = 0.55
        counts.append(len(state.graph().edges()))
    assert 0 < counts[0] == counts[1] < everything


def test_nodes_stay_in_place_between_individuals(model):
    state, scenes = ExplorerState(model), []
    for state.shown in (CONSENSUS, 0, 1):
        scenes.append(state.scene())
    assert len({scene.layout.centres.tobytes() for scene in scenes}) == 1
    assert len({frozenset((a.cause, a.effect) for a in scene.arrows) for scene in scenes}) == 3


def test_individuals_are_compared_with_each_other_and_their_own_truth(model, simulated):
    truths = {f"s{i}": simulated.adjacency_matrices[i] for i in reversed(range(6))}
    state = ExplorerState(model, truths)
    state.shown, state.against = 1, 0
    assert state.comparison().shd == metrics.shd(model["s0"], model["s1"]) > 0
    state.against = TRUTH
    assert state.comparison().f1 == metrics.f1(truths["s1"], model["s1"]) > 0.8


def test_a_truth_of_the_wrong_size_is_refused(model, simulated):
    with pytest.raises(ICSLError, match="2 graphs for 6 individuals"):
        ExplorerState(model, simulated.adjacency_matrices[:2])
    with pytest.raises(ICSLError, match="'s1'"):
        ExplorerState(model, {"s0": simulated.adjacency_matrices[0]})


def test_data_are_fitted_and_a_simulation_brings_its_truth(simulated):
    state = open_state(simulated, None, None, None)
    np.testing.assert_array_equal(state.truths, simulated.adjacency_matrices)
    with pytest.raises(NotFittedError):
        open_state(ICSL(), None, None, None)


def test_forbid_require_and_reset(model, data):
    state = ExplorerState(model)
    cause, effect = state.selected = edge_of(model)
    for rule, share in (("forbidden", 0), ("required", 1)):
        state.rule_on_selected(rule)
        assert state.model.edge_frequency_[effect, cause] == share
        assert_code_reproduces(state, data)
    state.clear_rules()
    np.testing.assert_array_equal(state.model.adjacency_matrices_, model.adjacency_matrices_)
    assert model.prior_knowledge is None


@pytest.mark.parametrize("dialect", ["lingam", "causal-learn", "ours"])
def test_a_rule_keeps_the_prior_in_every_dialect(model, data, dialect):
    edges = model["s0"].edges()
    first, second = edges.iloc[0], edges.iloc[-1]
    position = "abcde".index
    known = position(first.effect), position(first.cause)
    matrix = np.full((5, 5), -1)
    matrix[known] = 0
    nodes = GraphNode(first.cause), GraphNode(first.effect)
    prior = {
        "lingam": matrix,
        "causal-learn": BackgroundKnowledge().add_forbidden_by_node(*nodes),
        "ours": Knowledge(forbidden=[(first.cause, first.effect)]),
    }[dialect]
    state = ExplorerState(ICSL(prior_knowledge=prior).fit(data))
    assert_code_reproduces(state, data)
    state.selected = position(second.cause), position(second.effect)
    state.rule_on_selected("forbidden")
    for graph in state.model.adjacency_matrices_:
        assert not (reachability(graph) if dialect == "lingam" else graph)[known]
        assert not graph[state.selected[::-1]]
    assert_code_reproduces(state, data)


def test_a_contradiction_changes_nothing(data):
    model = ICSL(prior_knowledge=Knowledge(required=[("a", "b")])).fit(data)
    state = ExplorerState(model)
    state.selected = (0, 1)
    with pytest.raises(KnowledgeError, match="'a' to 'b'"):
        state.rule_on_selected("forbidden")
    assert state.model is model and not state.rules


def test_the_code_reproduces_a_long_table_s_refit_and_bootstrap(data):
    long = pd.concat(data, names=["who", "t"]).reset_index().rename(columns={"a": 'it\'s "a"'})
    state = open_state(long, None, "who", "t")
    state.refit(sparsity=2.0, lags=1)
    state.selected = (0, 1)
    state.rule_on_selected("required")
    progress = []
    state.run_bootstrap(3, lambda done, total: progress.append((done, total)))
    assert progress[-1] == (3, 3)
    namespace = assert_code_reproduces(state, long)
    pd.testing.assert_frame_equal(namespace["bootstrap"].edges(), state.findings.bootstrap_edges)
    state.refit(lags=0)
    assert state.findings.bootstrap is None


def test_later_changes_to_the_user_s_model_do_not_reach_the_explorer(data):
    model = ICSL().fit(data)
    state = ExplorerState(model)
    before = state.code(), state.csv()
    model.set_params(sparsity=50.0).fit(data)
    assert (state.code(), state.csv()) == before


def test_the_csv_holds_the_edges_on_show_as_safe_text(data):
    state = ExplorerState(ICSL().fit([table.add_prefix("=") for table in data.values()]))
    state.shown = 1
    table = pd.read_csv(io.StringIO(state.csv().lstrip("\ufeff")))
    np.testing.assert_allclose(table.strength, state.model[1].edges().strength)
    assert not table.cause.str.startswith("=").any()


def test_draw_shares_are_the_individual_s_own_or_the_mean(model):
    state = ExplorerState(model)
    state.run_bootstrap(3, lambda done, total: None)
    table = state.findings.bootstrap_edges.pivot(
        index=["cause", "effect"], columns="individual", values="probability"
    )
    np.testing.assert_allclose(state.draw_shares(), table.fillna(0).mean(axis=1))
    state.shown = 1
    assert state.draw_shares().to_dict() == table["s1"].dropna().to_dict()
