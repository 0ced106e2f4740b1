"""Causes that were not measured: fitted if they reach many variables, marked if few."""

import numpy as np
import pytest

from icsl_plugin import ICSL

ALIGNED_OR_NOT = pytest.mark.parametrize("shared", [True, False], ids=["aligned", "unaligned"])


def hidden_cause(loadings):
    return lambda drives, rng: drives + rng.normal(size=(*drives.shape[:2], 1)) * loadings


def factors_of(model):
    return model._fitted.estimate.hidden_loadings.any(axis=(0, 1)).sum()


def raised(model):
    return {each.check for each in model.diagnose().findings if each.raised}


@ALIGNED_OR_NOT
def test_a_global_signal_is_found(random_graph, simulate, tally, shared):
    trials = []
    for seed in range(6 if shared else 3):
        truth = random_graph(seed, edges=7)
        rng = np.random.default_rng([seed, 2])
        tables = simulate(truth * rng.uniform(0.6, 1.4, (8, 8, 8)), seed, 200, shared)
        # As in a scanner, it is added to the measurements. In the drives it is harder to find.
        signal = rng.normal(size=(8, 200, 1)) * np.linspace(0.5, 0.9, 8)
        trials.append((ICSL().fit(tables / tables.std(axis=1, keepdims=True) + signal), truth))
    assert [factors_of(model) for model, _ in trials] == [1] * len(trials)
    assert "Hidden factors" in trials[0][0].summary()
    assert "hidden_causes" in raised(trials[0][0])
    found = tally(trials)
    assert found.f1 >= (0.9 if shared else 0.75)
    assert found.wrong <= 0.2


@ALIGNED_OR_NOT
def test_a_global_signal_alone_makes_no_edges(simulate, shared):
    model = ICSL().fit(simulate(np.zeros((8, 7, 7)), 0, 200, shared, alter=hidden_cause(1.0)))
    assert factors_of(model) == 1
    assert len(model.edges()) <= 2


@ALIGNED_OR_NOT
@pytest.mark.parametrize("edges", [7, 16])
def test_nothing_hidden_is_found_where_nothing_is(random_graph, simulate, shared, edges):
    doubts = []
    for seed in range(2):
        model = ICSL().fit(simulate([random_graph(seed, edges=edges)] * 8, seed, 200, shared))
        assert factors_of(model) == 0
        doubts += list(model.edges().doubt)
    assert np.isin(doubts, ["hidden cause", "loop"]).mean() <= 0.01


@ALIGNED_OR_NOT
def test_a_hidden_cause_of_two_is_marked(graph, simulate, edges_of, shared):
    # Each end has a cause of its own, which an edge either way would pass on to the other.
    truth, marked = graph(4, (0, 1), (3, 2)), []
    for seed in range(2):
        tables = simulate([truth] * 8, seed, 300, shared, alter=hidden_cause([0, 1.2, 1.2, 0]))
        model = ICSL().fit(tables)
        doubted = edges_of(model, doubt="hidden cause")
        marked += list(doubted[:, 1, 2] | doubted[:, 2, 1])
        assert not doubted[:, truth != 0].any()
        assert edges_of(model, undecided=False)[:, truth == 0].sum() <= 1
    assert np.mean(marked) >= 0.9
    assert "hidden_causes" in raised(model)
