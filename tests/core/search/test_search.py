"""The default method, as a user meets it."""

import networkx as nx
import numpy as np
import pytest

from icsl_plugin import ICSL, datasets, metrics
from icsl_plugin.datasets import make_population

pytestmark = pytest.mark.filterwarnings("ignore:The vote formed")
PAPER = {"n_variables": 8, "noise_std": (0, 1), "edges_per_variable": 1}
PAPER |= {"standardize": False, "positive": True}


@pytest.mark.parametrize(
    ("knobs", "least"),
    [
        ({}, 0.985),
        ({"environment": "gaussian"}, 0.985),
        (PAPER, 0.98),
        ({"n_samples": 20}, 0.89),
        ({"n_individuals": 3, "n_structures": 3}, 0.97),
        ({"n_individuals": 2, "n_structures": 2}, 0.93),
        ({"n_structures": 9}, 0.975),
        ({"edges_per_variable": 3}, 0.98),
        ({"n_samples": 500, "noise_std": (0.1, 0.5), "aligned": False}, 0.99),
        ({"noise": "student"}, 0.98),
        ({"environment_correlation": 0.5}, 0.98),
        ({"n_unshared": 3}, 0.97),
    ],
    ids=str,
)
def test_accuracy(knobs, least):
    scores = []
    for seed in range(10):
        population = make_population(**knobs, random_state=seed)
        model = ICSL().fit(population.data)
        assert model.aligned_ == knobs.get("aligned", True)
        scores.append(metrics.f1(population, model))
    assert np.mean(scores) >= least


def test_empty_graphs_stay_nearly_empty(edges_of):
    populations = [make_population(edges_per_variable=0, random_state=seed) for seed in range(10)]
    assert np.mean([edges_of(ICSL().fit(each.data)).sum() / 9 for each in populations]) <= 0.3


def test_more_than_64_variables():
    population = make_population(n_variables=70, n_individuals=4, n_samples=150)
    assert metrics.f1(population, ICSL().fit(population.data)) > 0.95


def test_fewer_rows_than_variables_give_acyclic_finite_graphs(edges_of):
    model = ICSL().fit(make_population(n_variables=14, n_samples=12).data)
    assert np.isfinite(model.edges()[["strength", "std_error"]]).all(axis=None)
    assert edges_of(model).any()
    assert all(nx.is_directed_acyclic_graph(nx.DiGraph(each)) for each in edges_of(model))


def test_identical_individuals_do_not_hold_each_other_in_a_wrong_direction(simulate):
    scores = []
    for seed in range(10):
        one = make_population(standardize=False, random_state=seed).adjacency_matrices[0]
        model = ICSL().fit(simulate([one] * 9, seed, draw="normal"))
        scores.append(metrics.f1(np.array([one] * 9), model))
    assert np.mean(scores) > 0.97


def test_lags_absorb_autocorrelation():
    with_lag, without = [], []
    for seed in range(5):
        population = make_population(autocorrelation=0.8, random_state=seed)
        model = ICSL(lags=1).fit(population.data)
        with_lag.append(metrics.f1(population, model))
        without.append(metrics.f1(population, ICSL().fit(population.data)))
    assert model.lagged_matrices_.shape == (9, 1, 10, 10)
    assert np.median(np.einsum("ijj->ij", model.lagged_matrices_[:, 0])) == pytest.approx(
        0.8, abs=0.1
    )
    assert np.mean(with_lag) >= 0.98
    assert np.mean(without) >= 0.98


def test_a_lagged_edge_keeps_its_lag_direction_and_units():
    tables = np.random.default_rng(0).laplace(size=(3, 400, 3))
    tables[:, 2:, 0] += 0.7 * tables[:, :-2, 2]
    model = ICSL(lags=2).fit(tables * [10, 1, 1])
    expected = np.zeros((3, 2, 3, 3))
    expected[:, 1, 0, 2] = 7
    np.testing.assert_allclose(model.lagged_matrices_, expected, atol=1.5)
    assert set(model.edges().query("lag == 2 and strength > 5").cause) == {"x2"}


@pytest.mark.parametrize(
    "knobs",
    [{}, {"n_samples": 20}, {"aligned": False}, {"aligned": False, "environment": "gaussian"}],
    ids=str,
)
def test_arrangement_units_and_type_change_nothing(knobs):
    rng = np.random.default_rng(0)
    tables = np.round(np.array(make_population(**knobs).data) * 1e4)
    people, columns = rng.permutation(9), rng.permutation(10)
    scales = 10 ** rng.uniform(-6, 6, (9, 1, 10))
    plain = ICSL().fit(tables)
    moved = ICSL().fit(((tables + 1e5) * scales)[people][:, :, columns])
    expected = np.array(plain.adjacency_matrices_) * scales.swapaxes(1, 2) / scales
    np.testing.assert_allclose(
        moved.adjacency_matrices_, expected[people][:, columns[:, None], columns], rtol=1e-6
    )
    assert moved.edges().undecided.sum() == plain.edges().undecided.sum()
    assert ICSL().fit(tables.astype(int)).edges().equals(plain.edges())


@pytest.mark.parametrize("aligned", [True, False])
def test_n_jobs_never_changes_the_result(aligned):
    tables = make_population(n_individuals=40, n_samples=30, aligned=aligned).data
    assert ICSL(n_jobs=3).fit(tables).edges().equals(ICSL().fit(tables).edges())


def test_sparsity_trades_edges(edges_of):
    tables = make_population(n_samples=40).data
    counts = [edges_of(ICSL(sparsity=value).fit(tables)).sum() for value in (0.3, 1, 4, 1e6)]
    assert counts[0] > counts[1] > counts[2] > counts[3] == 0


@pytest.mark.parametrize(
    "knobs",
    [{}, {"n_structures": 1, "noise_std": (0.1, 0.2)}, {"aligned": False, "n_samples": 500}],
)
def test_standard_errors_measure_the_real_error(knobs):
    errors = []
    for seed in range(8):
        population = make_population(**knobs, random_state=seed)
        model = ICSL().fit(population.data)
        for i, truth in enumerate(population.adjacency_matrices):
            own = model[i]
            right = ((own.adjacency_matrix_ != 0) == (truth != 0)).all(axis=1, keepdims=True)
            kept = right & (truth != 0)
            errors += list((own.adjacency_matrix_ - truth)[kept] / own.standard_errors_[kept])
    assert len(errors) > 500
    assert 0.85 < np.std(errors) < 1.2


def test_the_environment_and_the_noise_are_recovered():
    population = make_population(n_samples=1000, noise_std=(0.5, 0.5))
    model = ICSL().fit(population.data)
    assert np.mean((model.environment_ - population.environment) ** 2) < 0.05
    assert np.median(model.noise_variances_) == pytest.approx(0.25, abs=0.03)


def test_unaligned_individuals_may_differ_in_length():
    population = make_population(n_samples=600, noise_std=(0.1, 0.5), aligned=False)
    model = ICSL().fit([table[: 400 + 20 * i] for i, table in enumerate(population.data)])
    assert not model.aligned_
    assert model.environment_ is model.noise_variances_ is None
    assert metrics.f1(population, model) > 0.97


@pytest.mark.parametrize(
    ("shared", "draw", "undecided"),
    [(False, "normal", 2), (True, "normal", 0), (False, "exponential", 0)],
)
def test_only_a_coin_toss_is_marked_undecided(graph, simulate, shared, draw, undecided):
    chain_and_collider = graph(6, (0, 1), (1, 2), (3, 5), (4, 5))
    model = ICSL().fit(simulate([chain_and_collider] * 5, 0, rows=1000, shared=shared, draw=draw))
    edges = model.edges()
    assert len(edges) == 20
    assert edges.undecided.sum() == 5 * undecided
    assert not edges[edges.effect == "x5"].undecided.any()
    assert ("cannot decide" in model.summary()) == bool(undecided)


def test_fmri_stimulus_is_a_root_that_enters_at_locc(real_data):
    real_data("fmri_rhyming")
    model = ICSL().fit(datasets.fetch_fmri_rhyming().data)
    assert model.aligned_
    assert "Identical in everyone" in model.summary()
    assert "I" not in set(model.edges().effect)
    assert model.consensus().to_networkx().has_edge("I", "LOCC")
