"""The arithmetic of loops, against naive versions."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import multivariate_normal

from icsl_plugin.core.dags import (
    break_loops,
    causal_order,
    compelled,
    descendants,
    reachability,
    rerooted,
)
from icsl_plugin.core.model.graphs import Graphs
from icsl_plugin.core.score.total import Score, deviance
from icsl_plugin.core.search.cyclic import FREE, KEEP, cyclic_sweep, make_stable, stable_divisor
from icsl_plugin.core.search.strengths import standard_errors

ROWS = 2000


@pytest.fixture
def looped(study_of, graph, simulate):
    """A loop of two and one of three, with the true parents, after one sweep."""
    truth = graph(6, (0, 1), (1, 2), (3, 0), (4, 1), (5, 2), strength=0.6)
    truth -= graph(6, (2, 0), (1, 0), strength=0.4)
    graphs = Graphs.empty(study_of(simulate([truth] * 2, 0, ROWS, False, "normal")))
    graphs.edges[:], graphs.cyclic = truth != 0, True
    score = Score.first(graphs.study)
    cyclic_sweep(graphs, score, KEEP)
    return graphs, score


def naive_deviance(values, graphs, mask):
    """Of the first individual, with these values for the masked slopes."""
    slopes = graphs.strengths[0].copy()
    slopes[mask] = values
    leaving = np.eye(6) - slopes
    variances = (leaving @ graphs.study.paired_series[0]).var(axis=1)
    return np.log(variances).sum() - 2 * np.log(abs(np.linalg.det(leaving)))


def test_the_jacobian_makes_the_deviance_the_likelihood(looped):
    (graphs, _), expected = looped, -2 * 6 * ROWS * (1 + np.log(2 * np.pi))
    for i, series in enumerate(graphs.study.paired_series):
        spread = np.linalg.inv(np.eye(6) - graphs.strengths[i])
        law = multivariate_normal(cov=spread * graphs.unexplained[i] @ spread.T)
        expected -= 2 * law.logpdf(series.T).sum()
        assert abs(np.linalg.det(spread) - 1) * ROWS > 5  # so the Jacobian counts
    assert deviance(graphs) == pytest.approx(expected)


@pytest.mark.parametrize("effect", range(3))
def test_a_row_update_is_the_best_given_the_other_rows(looped, effect):
    graphs, score = looped
    mask = graphs.edges[0] & (np.arange(6) == effect)[:, None]
    best = minimize(naive_deviance, np.zeros(mask.sum()), (graphs, mask), tol=1e-9).x
    cyclic_sweep(graphs, score, KEEP, effects=[effect])
    np.testing.assert_allclose(graphs.strengths[0][mask], best, atol=1e-5)


def test_the_running_inverse_equals_a_fresh_one(looped):
    graphs, score = looped
    apart = graphs.copy()
    cyclic_sweep(graphs, score, KEEP)
    for effect in range(6):
        cyclic_sweep(apart, score, KEEP, effects=[effect])
    np.testing.assert_allclose(graphs.coefficients, apart.coefficients, atol=1e-9)


def test_errors_in_a_loop_are_those_of_the_likelihoods_curvature(looped):
    graphs, score = looped
    for _ in range(40):
        cyclic_sweep(graphs, score, KEEP)
    errors, mask = standard_errors(graphs), graphs.edges[0]

    def slope(values):
        return approx_fprime(values, naive_deviance, 1e-5, graphs, mask)

    curvature = approx_fprime(graphs.strengths[0][mask], slope, 1e-4) * ROWS / 2
    np.testing.assert_allclose(
        errors[0][mask], np.linalg.inv(curvature).diagonal() ** 0.5, rtol=0.05
    )


@pytest.mark.parametrize("gain", [0.9, 1.0, 1.5, -3.0])
def test_only_the_edges_of_an_unstable_loop_are_weakened(graph, gain):
    before = graph(4, (0, 1), (2, 3), strength=5) + graph(4, (1, 2), (2, 1), strength=gain)
    make_stable(after := before.copy())
    assert np.abs(np.linalg.eigvals(after)).max() < 1
    assert np.argwhere(after != before).tolist() == ([] if gain == 0.9 else [[1, 2], [2, 1]])


def random_edges(seed):
    rng = np.random.default_rng(seed)
    return (rng.random((7, 7)) < 0.25) & ~np.eye(7, dtype=bool), rng.random((7, 7))


def test_reachability_matches_networkx():
    for edges, _ in map(random_edges, range(30)):
        closure = nx.transitive_closure(nx.DiGraph(edges), reflexive=False)
        expected = nx.to_numpy_array(closure, range(7), weight=None) != 0
        assert np.array_equal(reachability(edges), expected)
        assert np.array_equal(descendants(edges, 3), expected[:, 3])


def test_breaking_loops_keeps_every_pair_and_every_edge_outside_them():
    for edges, merit in map(random_edges, range(30)):
        kept = break_loops(edges, merit)
        place = np.argsort(causal_order(kept))
        assert not kept[place[:, None] <= place].any()
        assert np.array_equal(kept | kept.T, edges | edges.T)
        assert kept[edges & ~reachability(edges).T].all()


def test_a_loop_turns_its_edge_of_least_merit(graph):
    merit = graph(3, (0, 1), (2, 0)) + graph(3, (1, 2), strength=0.1)
    assert np.array_equal(break_loops(merit != 0, merit), graph(3, (0, 1), (2, 0), (2, 1)) != 0)


def test_a_free_sweep_over_nearly_collinear_series_stays_bounded(study_of):
    # Band-passed series beside their lags. Left alone, the equations run off to an infinite gain.
    rng = np.random.default_rng(0)
    spectrum = np.fft.rfft(
        rng.normal(size=(4, 380, 20)) @ (np.eye(20) + rng.normal(0, 0.4, (20, 20))), axis=1
    )
    spectrum[:, 12:] = 0
    study = study_of(np.fft.irfft(spectrum, axis=1) + 0.01 * rng.normal(size=(4, 380, 20)), lags=1)
    graphs, score = Graphs.empty(study), Score.first(study)
    graphs.cyclic, graphs.same_row[:] = True, ~np.eye(20, dtype=bool)
    graphs.coefficients[:, :, :20] = rng.normal(0, 2, (4, 20, 20)) * graphs.same_row
    for _ in range(6):
        cyclic_sweep(graphs, score, FREE)
        assert np.abs(graphs.coefficients).max() < 1e4
    assert np.isfinite(score(graphs))


@pytest.mark.parametrize("returned", [-50, -1, -0.6, 0, 0.5, 1e6])
def test_no_equation_gives_its_loops_a_gain_of_one(returned):
    assert abs(returned / stable_divisor(returned)) < 0.991
    assert stable_divisor(returned) == 1 + returned or abs(returned) > 0.5


def colliders(edges):
    linked = edges | edges.T
    return {
        (c, a, b)
        for c, a, b in permutations(range(len(edges)), 3)
        if edges[c, a] and edges[c, b] and not linked[a, b]
    }


@pytest.mark.parametrize("seed", range(8))
def test_rerooting_stays_within_the_equivalence_class(seed):
    edges = np.tril(np.random.default_rng(seed).random((5, 5)) < 0.5, -1)

    def directed(order):
        return (edges | edges.T) & (np.argsort(order)[:, None] > np.argsort(order))

    alike = [
        each
        for each in map(directed, permutations(range(5)))
        if colliders(each) == colliders(edges)
    ]
    fixed = compelled(edges, np.arange(5))
    assert np.array_equal(fixed, np.all(alike, axis=0))
    roots = np.flatnonzero((edges & ~fixed).any(axis=1))
    for root, order in zip(roots, rerooted(edges, np.arange(5)), strict=True):
        assert colliders(directed(order)) == colliders(edges)
        assert np.array_equal(directed(order)[root], fixed[root])
