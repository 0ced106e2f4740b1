import numpy as np
import pandas as pd
import pytest
from causallearn.graph.GraphNode import GraphNode
from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge
from sklearn.exceptions import NotFittedError

from icsl_plugin import ICSL, Knowledge, load, metrics
from icsl_plugin.core.dags import reachability
from icsl_plugin.errors import DataError, ICSLError, KnowledgeError
from icsl_plugin.widgets.opening import open_state
from icsl_plugin.widgets.state import CONSENSUS, TRUTH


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
    state = open_state(model)
    strict = len(state.picture().arrows)
    state.threshold = 0.3
    assert len(state.picture().arrows) > strict
    assert state.model is model


def test_the_strength_filter_ignores_units(data):
    rescaled = {name: table * [1, 1e3, 1, 1e-3, 1] for name, table in data.items()}
    counts = []
    for tables in (data, rescaled):
        state = open_state(ICSL().fit(tables))
        state.shown = 0
        everything = len(state.graph().edges())
        state.min_strength = 0.55
        counts.append(len(state.graph().edges()))
    assert 0 < counts[0] == counts[1] < everything


def test_nodes_stay_in_place_between_individuals(model):
    state, scenes = open_state(model), []
    for state.shown in (CONSENSUS, 0, 1):
        scenes.append(state.picture())
    assert len({scene.layout.centres.tobytes() for scene in scenes}) == 1
    assert len({frozenset((a.cause, a.effect) for a in scene.arrows) for scene in scenes}) == 3


def test_individuals_are_compared_with_each_other_and_their_own_truth(model, simulated):
    truths = {f"s{i}": simulated.adjacency_matrices[i] for i in reversed(range(6))}
    state = open_state(model, truths)
    state.shown, state.against = 1, 0
    assert state.comparison().shd == metrics.shd(model["s0"], model["s1"]) > 0
    state.against = TRUTH
    assert state.comparison().f1 == metrics.f1(truths["s1"], model["s1"]) > 0.8


def test_a_truth_of_the_wrong_size_is_refused(model, simulated):
    with pytest.raises(ICSLError, match="2 graphs for 6 individuals"):
        open_state(model, simulated.adjacency_matrices[:2])
    with pytest.raises(ICSLError, match="'s1'"):
        open_state(model, {"s0": simulated.adjacency_matrices[0]})


def test_data_are_fitted_and_a_simulation_brings_its_truth(simulated):
    state = open_state(simulated)
    np.testing.assert_array_equal(state.truths, simulated.adjacency_matrices)
    with pytest.raises(NotFittedError):
        open_state(ICSL())


def test_forbid_require_and_reset(model, data):
    state = open_state(model)
    cause, effect = state.selected = edge_of(model)
    for rule, share in (("forbidden", 0), ("required", 1)):
        state.rule_on_selected(rule)
        assert state.model.edge_frequency_[effect, cause] == share
        assert_code_reproduces(state, data)
    state.refit({})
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
    state = open_state(ICSL(prior_knowledge=prior).fit(data))
    assert_code_reproduces(state, data)
    state.selected = position(second.cause), position(second.effect)
    state.rule_on_selected("forbidden")
    for graph in state.model.adjacency_matrices_:
        assert not (reachability(graph) if dialect == "lingam" else graph)[known]
        assert not graph[state.selected[::-1]]
    assert_code_reproduces(state, data)


def test_the_code_reproduces_rules_at_several_lags(data):
    prior = Knowledge(required=[("c", "d", "any")], tiers=["a", "e"], tiers_at_all_lags=True)
    state = open_state(ICSL(lags=1, prior_knowledge=prior).fit(data))
    state.selected = (0, 1)
    for state.lag, rule in ((0, "forbidden"), (1, "required")):
        state.rule_on_selected(rule)
    assert state.rules == {("a", "b"): "forbidden", ("a", "b", 1): "required"}
    assert_code_reproduces(state, data)
    with pytest.raises(KnowledgeError, match="Use lags=1"):
        state.refit(lags=0)


def test_a_contradiction_changes_nothing(data):
    model = ICSL(prior_knowledge=Knowledge(required=[("a", "b")])).fit(data)
    state = open_state(model)
    state.selected = (0, 1)
    with pytest.raises(KnowledgeError, match="'a' to 'b'"):
        state.rule_on_selected("forbidden")
    assert state.model is model and not state.rules


def test_the_code_reproduces_a_long_table_s_refit_and_bootstrap(data):
    long = pd.concat(data, names=["who", "t"]).reset_index().rename(columns={"a": 'it\'s "a"'})
    state = open_state(long, individual="who", time="t")
    state.refit(sparsity=2.0, lags=1)
    state.selected = (0, 1)
    state.rule_on_selected("required")
    progress = []
    state.findings.run_bootstrap(3, lambda done, total: progress.append((done, total)))
    assert progress[-1] == (3, 3)
    namespace = assert_code_reproduces(state, long)
    pd.testing.assert_frame_equal(namespace["bootstrap"].edges(), state.findings.draws.edges)
    state.refit(lags=0)
    assert state.findings.bootstrap is None


def test_later_changes_to_the_user_s_model_do_not_reach_the_explorer(data):
    model = ICSL().fit(data)
    state = open_state(model)
    before = state.code(), state.edges().to_csv()
    model.set_params(sparsity=50.0).fit(data)
    assert (state.code(), state.edges().to_csv()) == before


def test_the_code_has_the_settings_that_were_fitted_not_those_set_since(data):
    state = open_state(ICSL().fit(data).set_params(lags=2))
    assert_code_reproduces(state, data)


def test_draw_shares_are_the_individual_s_own_or_the_mean(model):
    state = open_state(model)
    state.findings.run_bootstrap(3, lambda done, total: None)
    table = state.findings.draws.edges.pivot(
        index=["cause", "effect"], columns="individual", values="probability"
    ).fillna(0)
    for state.shown, expected in ((CONSENSUS, table.mean(axis=1)), (1, table["s1"])):
        shares = state.edges().set_index(["cause", "effect"]).draws
        assert len(shares) > 2
        np.testing.assert_allclose(shares, expected[shares.index])


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("aligned", [False, "auto"])
def test_every_refit_equals_a_fresh_fit_where_rows_are_missing(data, tmp_path, aligned, loaded):
    rng = np.random.default_rng(0)
    gappy = {
        name: table.ewm(alpha=0.4).mean().drop(rng.choice(150, 16, replace=False))
        for name, table in data.items()
    }
    model = ICSL(aligned=aligned, missing="drop").fit(gappy)
    if loaded:
        model.save(tmp_path / "model.icsl")
        model = load(tmp_path / "model.icsl")
    state = open_state(model)
    for lags in (1, 0):
        state.refit(lags=lags)
        assert state.model.lagged_matrices_.any() == bool(lags)
        assert_code_reproduces(state, gappy)


def test_a_refit_refuses_the_constant_column_that_a_fresh_fit_refuses(data):
    state = open_state(data | {"s0": data["s0"].assign(c=1.0)}, constant="skip")
    with pytest.raises(DataError, match="'s0'"):
        state.refit(constant="raise")


def test_runs_confounds_and_interventions_reach_the_fit_the_refit_and_the_code(data):
    rng = np.random.default_rng(0)
    tables = {
        name: table.assign(run=np.arange(150) // 50, motion=rng.normal(size=150))
        for name, table in data.items()
    }
    about = {"runs": "run", "confounds": ["motion"], "interventions": {"s1": ["b"]}}
    state = open_state(tables, skew="positive", **about)
    state.refit(lags=1)
    fresh = ICSL(lags=1, skew="positive").fit(tables, **about)
    pd.testing.assert_frame_equal(state.model.edges(), fresh.edges())
    assert all(f"{name}={value!r}" in state.code() for name, value in about.items())
    assert_code_reproduces(state, tables)


def test_a_fitted_model_takes_no_settings(model):
    with pytest.raises(ICSLError, match="lags= says how to fit data"):
        open_state(model, lags=1)
    with pytest.raises(TypeError, match="'lag'"):
        open_state(model, lag=1)
