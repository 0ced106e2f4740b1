"""Knowledge of lagged edges holds in every graph, under each method and after every later call."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, Knowledge, icsl, load
from icsl_plugin.data.intake import as_population
from icsl_plugin.data.knowledge import as_constraints
from icsl_plugin.errors import KnowledgeError

pytestmark = pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")
NAMES = list("abcd")
TRUTH = {("a", "b", 0), ("a", "a", 1), ("b", "c", 1), ("d", "a", 2), ("d", "c", 1)}
# Each of these rules fights the data.
KNOWLEDGE = Knowledge(
    forbidden=[("a", "a", 1), ("b", "c", "any"), ("a", "b", 0), ("a", "c", 9)],
    required=[("c", "b", 2), ("d", "d", 1), ("c", "d", "any")],
    tiers=["a", "d"],
    tiers_at_all_lags=True,
)


def simulate(graphs, seed=0, rows=300):
    rng = np.random.default_rng(seed)
    shared, tables = rng.laplace(size=(rows, 4)), []
    for graph in graphs:
        values = shared + rng.laplace(size=(rows, 4))
        for t in range(2, rows):
            for cause, effect, lag in sorted(graph, key=lambda edge: (-edge[2], edge)):
                values[t, NAMES.index(effect)] += 0.6 * values[t - lag, NAMES.index(cause)]
        tables.append(pd.DataFrame(values, columns=NAMES))
    return tables


@pytest.fixture(scope="module")
def data():
    return simulate([TRUTH] * 4)


def triples(edges):
    return set(zip(edges.cause, edges.effect, edges.lag, strict=True))


def consensus(model, threshold=0.5):
    lags = range(model.lags + 1)
    return triples(pd.concat(model.consensus(threshold, k).edges().assign(lag=k) for k in lags))


def all_graphs(model):
    own = [triples(edges) for _, edges in model.edges().groupby("individual")]
    assert len(own) == len(model.individuals_)
    return own + [consensus(model, threshold) for threshold in (0, 0.5, 1)]


def assert_obeyed(graph):
    pairs = {edge[:2] for edge in graph}
    assert not graph & {("a", "a", 1), ("a", "b", 0)}
    assert not pairs & {("b", "c"), ("d", "a")}
    assert {("c", "b", 2), ("d", "d", 1)} <= graph and ("c", "d") in pairs


def test_pairs_and_plain_tiers_leave_lagged_edges_free(data):
    knowledge = Knowledge(forbidden=[("b", "c")], tiers=["a", "d"])
    assert consensus(ICSL(lags=2, prior_knowledge=knowledge).fit(data)) == TRUTH


@pytest.mark.parametrize(
    ("settings", "described"),
    [
        ({}, {}),
        ({"aligned": False}, {}),
        ({"feedback": True}, {}),
        ({}, {"interventions": {1: ["b"]}}),
        *(({"method": method}, {}) for method in ("j", "ml", "shica")),
    ],
)
def test_every_graph_obeys(data, settings, described):
    model = ICSL(lags=2, prior_knowledge=KNOWLEDGE, **settings).fit(data, **described)
    for graph in all_graphs(model):
        assert_obeyed(graph)
    assert (model.edges().std_error > 0).all()


def test_later_calls_obey(data, tmp_path):
    ICSL(lags=2, prior_knowledge=KNOWLEDGE).fit(data).save(tmp_path / "model.icsl")
    model = load(tmp_path / "model.icsl")
    assert model.prior_knowledge == KNOWLEDGE
    assert_obeyed(consensus(model, 1))
    drawn = model.bootstrap(n_sampling=3).edges().query("probability > 0")
    for _, edges in drawn.groupby("individual"):
        assert_obeyed(triples(edges))
        shares = edges.groupby(edges.cause + edges.effect).probability.sum()
        assert (shares[["cb", "dd", "cd"]] > 0.99).all()
    (newcomer,) = model.graphs_for({"new": simulate([TRUTH], seed=1)[0]}).values()
    assert not newcomer.to_networkx().has_edge("a", "b")


def test_the_function_takes_it_too(data):
    assert_obeyed(consensus(icsl(data, background_knowledge=KNOWLEDGE, lags=2).model))


@pytest.mark.parametrize(("method", "delays"), [("search", [0, 1, 2, 2]), ("j", [1, 1, 2, 2])])
def test_any_lag_leaves_each_individual_their_own_delay(method, delays):
    graphs = [{("a", "b", lag)} for lag in delays]
    knowledge = Knowledge(required=[("a", "b", "any")])
    model = ICSL(method, knowledge, lags=2).fit(simulate([*graphs, set()]))
    edges = model.edges().query("cause == 'a' and effect == 'b'")
    assert list(edges.individual) == [0, 1, 2, 3, 4] and list(edges.lag)[:4] == delays
    assert len([edge for edge in consensus(model) if edge[:2] == ("a", "b")]) == 1


def test_any_lag_can_overrule_the_vote_on_a_direction():
    graphs = [{("a", "b", 0)}] * 2 + [{("b", "a", 0), ("a", "b", lag)} for lag in (1, 2)]
    model = ICSL(lags=2, prior_knowledge=Knowledge(required=[("a", "b", "any")]))
    assert ("a", "b", 0) in consensus(model.fit(simulate(graphs)))


def test_without_lags_any_lag_is_the_same_row(data):
    model = ICSL(prior_knowledge=Knowledge(required=[("b", "a", "any")])).fit(data)
    assert all(("b", "a", 0) in graph for graph in all_graphs(model))


@pytest.mark.parametrize("method", ["search", "j"])
def test_a_column_that_is_the_same_in_everyone_takes_required_causes(data, method):
    knowledge = Knowledge(required=[("d", "d", 1), ("c", "d", "any")])
    model = ICSL(method, knowledge, lags=1).fit([table.assign(d=data[0].d) for table in data])
    for graph in all_graphs(model):
        assert {edge for edge in graph if edge[1] == "d"} == {("d", "d", 1), ("c", "d", 1)}


@pytest.mark.parametrize(
    ("rules", "lags"),
    [
        ({"forbidden": [("a", "b", 5)]}, 0),
        ({"required": [("a", "b", 3), ("b", "a", 1)]}, 3),
        ({"required": [("a", "b", "any")]}, 0),
        ({"required": [("a", "b", "any"), ("b", "a", "any")]}, 1),
        ({"required": [("a", "a", "any")], "forbidden": [("a", "a", 1)]}, 2),
    ],
)
def test_the_constraints_tell_how_many_lags_they_need(data, rules, lags):
    assert as_constraints(Knowledge(**rules), as_population(data)).longest_required_lag == lags


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"forbidden": [("a", "zz", 1)]}, "'zz'"),
        ({"required": [("a", "b", 3)]}, "'a' to 'b' at lag 3.*Use lags=3"),
        ({"required": [("a", "b", 1)], "forbidden": [("a", "b", 1)]}, "'a' to 'b' at lag 1"),
        ({"required": [("a", "b", 1)], "forbidden": [("a", "b", "any")]}, "requires and forbids"),
        ({"required": [("a", "b")], "forbidden": [("a", "b", "any")]}, "requires and forbids"),
        ({"required": [("a", "b", "any")], "exogenous": "b"}, "'a' to 'b' at any lag"),
        ({"required": [("b", "a", 1)], "tiers": ["a", "b"], "tiers_at_all_lags": True}, "lag 1"),
        (
            {"required": [("a", "b", "any")], "forbidden": [("a", "b"), ("a", "b", 1)]},
            "'a' to 'b' at some lag.*Use lags=2",
        ),
        ({"required": [("a", "a", 0)]}, "own past"),
        ({"required": [("a", "b"), ("b", "a", 0)]}, "feedback=True"),
        *(({"forbidden": [("a", "b", lag)]}, "A lag is") for lag in (-1, 1.5, "1", True, None)),
        ({"forbidden_paths": [("a", "b", 1)]}, "a path has no lag"),
        ({"tiers_at_all_lags": True}, "none are given"),
        ({"tiers_at_all_lags": [["a"], ["b"]]}, "True or False"),
    ],
)
def test_bad_knowledge_is_named(data, rules, message):
    with pytest.raises(KnowledgeError, match=message):
        ICSL(lags=1, prior_knowledge=Knowledge(**rules)).fit(data)
