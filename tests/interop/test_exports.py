import networkx as nx
import numpy as np
import pygraphviz
import pytest

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population


def test_networkx_graph_is_named_and_weighted(model):
    graph = model[0].to_networkx()
    assert list(graph) == list("abcde")
    assert set(graph.edges) == {("d", "b"), ("b", "a"), ("c", "a"), ("a", "e")}
    np.testing.assert_array_equal(nx.to_numpy_array(graph).T, model.adjacency_matrices_[0])
    assert "undecided 0" in "\n".join(nx.generate_gml(graph))


def test_dowhy_recovers_the_true_effect_behind_a_confounder():
    from dowhy import CausalModel
    from pandas import DataFrame

    truth = np.array([[0, 0.6, 1.0], [0, 0, 1.0], [0, 0, 0]])
    drives = make_population(3, 1000, 4, edges_per_variable=0, standardize=False).data
    frames = [
        DataFrame(drive @ np.linalg.inv(np.eye(3) - truth).T, columns=["outcome", "dose", "age"])
        for drive in drives
    ]
    graph = ICSL().fit(frames)[0].to_networkx()
    question = CausalModel(frames[0], treatment="dose", outcome="outcome", graph=graph)
    effect = question.estimate_effect(question.identify_effect(), "backdoor.linear_regression")
    assert effect.value == pytest.approx(0.6, abs=0.1)
    assert np.polyfit(frames[0]["dose"], frames[0]["outcome"], 1)[0] > 0.9


def test_dot_keeps_awkward_names_as_text(frames):
    names = ['<b>α & "x"</b>', "a\\", 'b" -> "c', "node", "x &lt; y:n"]
    model = ICSL().fit([frame.set_axis(names, axis=1) for frame in frames])
    parsed = pygraphviz.AGraph(string=model.consensus().to_dot())
    assert (parsed.number_of_nodes(), parsed.number_of_edges()) == (5, 4)
    assert parsed.has_edge(names[2], names[0])
    assert parsed.get_node(names[4]).attr["label"] == "x &amp;lt; y:n"


def test_coin_tosses_are_marked_in_every_export():
    drives = make_population(2, 300, 4, 1, "gaussian", edges_per_variable=0, aligned=False).data
    model = ICSL().fit([drive @ [[1, 0.9], [0, 1]] for drive in drives])
    assert model.edges()["undecided"].tolist() == [True] * 4
    assert [doubt for *_, doubt in model[0].to_networkx().edges(data="undecided")] == [True]
    assert "dashed" in model[0].to_dot()
    assert model.bootstrap(n_sampling=3).edges()["undecided"].all()
