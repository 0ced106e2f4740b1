import networkx as nx
import numpy as np
import pytest
from scipy import stats

from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError


def disturbances(population):
    pairs = zip(population.data, population.adjacency_matrices, strict=True)
    return np.array([table - table @ matrix.T for table, matrix in pairs])


def long_population(**knobs):
    return make_population(4, 20_000, 3, standardize=False, **knobs)


def correlation(first, second):
    return np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(first.T, second.T, strict=True)])


def test_data_follow_the_model():
    population = long_population(noise_std=0.5)
    noise = disturbances(population) - population.environment
    assert np.count_nonzero(population.adjacency_matrices) > 6
    np.testing.assert_allclose(np.cov(np.hstack(noise).T), 0.25 * np.eye(12), atol=0.015)
    np.testing.assert_allclose(population.environment.var(axis=0), 1, atol=0.06)


def test_standardising_changes_the_units_of_data_and_truth_alike():
    raw, scaled = (make_population(standardize=choice) for choice in (False, True))
    np.testing.assert_allclose(np.std(scaled.data, axis=1), 1)
    spread = np.std(raw.data, axis=1, keepdims=True)
    np.testing.assert_allclose(disturbances(scaled) * spread, disturbances(raw), atol=1e-9)


def test_individuals_share_edges_by_structure_but_not_strengths():
    population = make_population()
    matrices = population.adjacency_matrices
    assert population.structures.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0]
    assert np.array_equal(matrices[0] != 0, matrices[4] != 0)
    assert not np.allclose(matrices[0], matrices[4])
    assert len({(matrix != 0).tobytes() for matrix in matrices}) == 4


def test_more_structures_than_individuals_gives_everyone_their_own():
    assert make_population(n_individuals=3, n_structures=8).structures.tolist() == [0, 1, 2]


@pytest.mark.parametrize("shared_order", [False, True])
def test_graphs_are_acyclic_and_their_union_only_with_a_shared_order(shared_order):
    edges = make_population(shared_order=shared_order).adjacency_matrices != 0
    assert all(nx.is_directed_acyclic_graph(nx.DiGraph(graph)) for graph in edges)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(edges.any(axis=0))) == shared_order


@pytest.mark.parametrize(("density", "expected"), [(0, 0), (1.5, 15), (100, 45)])
def test_density_and_no_hint_in_column_position(density, expected):
    edges = make_population(10, 5, 400, 400, edges_per_variable=density).adjacency_matrices != 0
    assert np.triu(edges).sum() / 400 == pytest.approx(expected / 2, rel=0.06)
    assert np.tril(edges).sum() / 400 == pytest.approx(expected / 2, rel=0.06)


@pytest.mark.parametrize("positive", [False, True])
def test_strengths(positive):
    matrices = make_population(standardize=False, positive=positive).adjacency_matrices
    strengths = matrices[matrices != 0]
    assert 0.5 <= abs(strengths).min() < abs(strengths).max() <= 1.2
    assert (strengths > 0).all() == positive


@pytest.mark.parametrize(("name", "kurtosis"), [("gaussian", 0), ("laplace", 3)])
def test_environment_distribution(name, kurtosis):
    values = long_population(environment=name).environment.ravel()
    assert stats.kurtosis(values) == pytest.approx(kurtosis, abs=0.4)


def test_heavy_tailed_noise():
    population = long_population(noise="student")
    assert stats.kurtosis((disturbances(population) - population.environment).ravel()) > 6


def test_autocorrelation_keeps_the_variance():
    drive = disturbances(long_population(autocorrelation=0.8, noise_std=1))[0]
    np.testing.assert_allclose(correlation(drive[1:], drive[:-1]), 0.8, atol=0.02)
    np.testing.assert_allclose(drive.var(axis=0), 2, rtol=0.1)


def test_correlated_environment():
    environment = long_population(environment_correlation=0.3).environment
    np.testing.assert_allclose(np.cov(environment.T), 0.3 + 0.7 * np.eye(4), atol=0.05)


@pytest.mark.parametrize(
    ("knobs", "shared"), [({}, 4), ({"n_unshared": 1}, 3), ({"aligned": False}, 0)]
)
def test_which_variables_share_an_environment(knobs, shared):
    population = long_population(noise_std=1, **knobs)
    first, second, _ = disturbances(population)
    expected = [0] * (4 - shared) + [0.5] * shared
    np.testing.assert_allclose(np.sort(correlation(first, second)), expected, atol=0.03)
    assert (population.environment is None) == (shared == 0)


@pytest.mark.parametrize("seeded", [int, np.random.default_rng, np.random.RandomState])
def test_seeds(seeded):
    first, again, other = (make_population(random_state=seeded(seed)).data for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_variables", 1),
        ("n_samples", 10.5),
        ("n_individuals", 0),
        ("n_structures", 0),
        ("environment", "cauchy"),
        ("noise", None),
        ("noise_std", (1, 0.5)),
        ("noise_std", "ab"),
        ("noise_std", -1),
        ("edges_per_variable", np.nan),
        ("autocorrelation", 1),
        ("environment_correlation", -0.5),
        ("n_unshared", 11),
        ("random_state", "seed"),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ICSLError, match=f"^{name} must be"):
        make_population(**{name: value})
