"""With feedback=True, required loops are in every graph, whether or not the data favour them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, Knowledge
from icsl_plugin.errors import KnowledgeError

pytestmark = pytest.mark.filterwarnings("ignore::icsl_plugin.errors.ICSLWarning")
NAMES = "abcde"
TWO_WAY = [("a", "b"), ("b", "a")]


def simulate(strengths, aligned, seed=0):
    rng, matrix = np.random.default_rng(seed), np.zeros((5, 5))
    for (cause, effect), strength in strengths.items():
        matrix[NAMES.index(effect), NAMES.index(cause)] = strength
    drives = rng.laplace(size=(300, 5)) * aligned + rng.laplace(size=(5, 300, 5))
    tables = drives @ np.linalg.inv(np.eye(5) - matrix).T
    return [pd.DataFrame(table, columns=list(NAMES)) for table in tables]


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize(
    ("truth", "loop"),
    [
        ({"ab": 0.5, "ba": 0.4, "ca": 0.7, "db": 0.7}, "ab ba"),
        ({"ab": 0.5, "ba": 0.0, "ca": 0.7, "db": 0.7}, "ab ba"),
        ({"ab": 0.6, "bc": 0.6, "ca": 0.5, "da": 0.7}, "ab bc ca"),
        ({"ab": 0.6, "bc": 0.6, "cd": 0.5, "da": -0.7}, "ab bc cd da"),
    ],
)
def test_a_required_loop_gets_its_true_strengths(truth, loop, aligned):
    knowledge = Knowledge(required=[tuple(edge) for edge in loop.split()])
    model = ICSL(feedback=True, prior_knowledge=knowledge).fit(simulate(truth, aligned))
    edges, voted = model.edges(), model.consensus().edges()
    assert set(voted.cause + voted.effect) == set(truth)
    edges = edges[(edges.cause + edges.effect).isin(loop.split())]
    assert len(edges) == 5 * len(loop.split()) and not edges.undecided.any()
    assert edges.std_error.between(0.01, 0.15).all()
    misses = edges.strength - (edges.cause + edges.effect).map(truth)
    assert (misses.abs() < 4 * edges.std_error).all()
    assert np.abs(np.linalg.eigvals(model.adjacency_matrices_)).max() < 1


def test_strengths_that_the_data_cannot_separate_have_huge_errors():
    model = ICSL(feedback=True, prior_knowledge=Knowledge(required=TWO_WAY))
    edges = model.fit(simulate({"ab": 0.5, "ba": 0.4}, aligned=False)).edges()
    assert len(edges) == 10 and (edges.std_error > 100).all()


@pytest.mark.parametrize("interventions", [None, {1: ["c"]}])
def test_a_required_loop_respects_the_other_rules(interventions):
    knowledge = Knowledge(
        required=[*TWO_WAY, ("e", "a"), ("d", "e", "any")], forbidden_paths=[("c", "d")]
    )
    data = simulate({"cb": 0.7, "ad": 0.7, "be": 0.5}, aligned=True)
    model = ICSL(feedback=True, lags=1, prior_knowledge=knowledge)
    model.fit(data, interventions=interventions)
    for graph in (
        each.to_networkx() for each in (*map(model.__getitem__, range(5)), model.consensus())
    ):
        assert {*TWO_WAY, ("e", "a")} <= set(graph.edges) and not nx.has_path(graph, "c", "d")
    assert model.edges().query("cause == 'd' and effect == 'e'").individual.nunique() == 5
    drawn = model.bootstrap(n_sampling=2).edges().query("lag == 0 and probability == 1")
    assert (drawn.cause + drawn.effect).isin(["ab", "ba"]).sum() == 10


def test_the_consensus_keeps_the_learned_reverse_of_a_required_edge():
    data = simulate({"ab": 0.5, "ba": 0.4, "ca": 0.7, "db": 0.7}, aligned=False)
    model = ICSL(feedback=True, prior_knowledge=Knowledge(required=[("a", "b")])).fit(data)
    assert model.edge_frequency_[0, 1] == 1
    assert set(TWO_WAY) <= set(model.consensus().to_networkx().edges)


def test_paths_alone_cannot_require_a_loop():
    model = ICSL(feedback=True, prior_knowledge=Knowledge(required_paths=TWO_WAY))
    with pytest.raises(KnowledgeError, match="require each of its edges"):
        model.fit(simulate({}, aligned=False))
