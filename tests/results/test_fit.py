"""The consensus, the table of edges and the summary."""

from dataclasses import replace

import numpy as np
import pytest

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError, ICSLWarning


def fit_with(*graphs):
    """A fit whose individuals have these {(cause, effect): strength} graphs."""
    data = make_population(n_variables=3, n_individuals=len(graphs)).data
    fit = ICSL().fit(data)._fitted
    adjacency = np.zeros((len(graphs), 3, 3))
    for matrix, edges in zip(adjacency, graphs, strict=True):
        for (cause, effect), strength in edges.items():
            matrix[effect, cause] = strength
    return replace(fit, estimate=replace(fit.estimate, adjacency=adjacency))


def listed(graph):
    return {(edge.cause, edge.effect): edge.strength for edge in graph.edges().itertuples()}


def test_an_edge_needs_more_than_the_threshold_and_gets_its_holders_median():
    fit = fit_with({(0, 1): 1, (1, 2): 4}, {(0, 1): 2, (1, 2): 6}, {(0, 1): 9}, {})
    assert listed(fit.consensus()) == {("x0", "x1"): 2}
    assert listed(fit.consensus(0.25)) == {("x0", "x1"): 2, ("x1", "x2"): 5}
    assert listed(fit.consensus(1)) == {}
    with pytest.raises(ICSLError, match="between 0 and 1"):
        fit.consensus(50)


def test_opposite_strengths_do_not_erase_an_edge():
    assert ("x0", "x1") in listed(fit_with({(0, 1): 1}, {(0, 1): -1}).consensus(1))


def test_a_cyclic_vote_loses_its_weakest_edge():
    fit = fit_with({(0, 1): 1, (1, 2): 0.1}, {(1, 2): 0.1, (2, 0): 1}, {(2, 0): 1, (0, 1): 1})
    with pytest.warns(ICSLWarning, match="x1 → x2"):
        consensus = fit.consensus()
    assert set(listed(consensus)) == {("x0", "x1"), ("x2", "x0")}
    assert consensus.causal_order_ == [2, 0, 1]


def test_the_table_of_edges_agrees_with_the_matrices():
    labels = ["ann", 7, ("site", 2)]
    data = dict(zip(labels, make_population(n_individuals=3).data, strict=True))
    model = ICSL().fit(data)
    edges = model.edges()
    assert len(edges) == np.count_nonzero(model.adjacency_matrices_) > 0
    for edge in edges.itertuples():
        matrix = model.adjacency_matrices_[labels.index(edge.individual)]
        assert matrix[int(edge.effect[1:]), int(edge.cause[1:])] == edge.strength


def test_the_summary_warns_of_few_rows_only_when_they_are_few():
    assert "As few as 12 rows" in ICSL().fit(make_population(n_samples=12).data).summary()
    summary = ICSL().fit(make_population().data).summary()
    assert "As few as" not in summary
    assert "Shared environment found" in summary


def test_a_split_vote_on_direction_is_undecided():
    forward, backward = {(0, 1): 1}, {(1, 0): 1}
    assert fit_with(*[forward] * 5, *[backward] * 4).consensus().undecided_[1, 0]
    assert not fit_with(*[forward] * 7, *[backward] * 2).consensus().undecided_.any()


def test_the_summary_suggests_a_lag_until_there_is_one():
    data = make_population(autocorrelation=0.8).data
    assert "try lags=1" in ICSL().fit(data).summary()
    assert "try lags" not in ICSL(lags=1).fit(data).summary()
