import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError
from icsl_plugin.inference.partitions import count_groups, stability
from icsl_plugin.results.latent_classes import count_classes, edge_profiles, pair_states
from icsl_plugin.results.ward import cut_into, distances_between


def noisy_graphs(individuals, structures, errors=0.02, seed=0):
    population = make_population(10, 2, individuals, structures, random_state=seed)
    edges = population.adjacency_matrices != 0
    flips = np.random.default_rng(seed).random(edges.shape)
    found = np.where(edges, flips > 3 * errors, (flips < errors / 3) & ~edges.swapaxes(1, 2))
    return found & ~np.eye(10, dtype=bool), population.structures


def cluster(edges, undecided=None):
    states = pair_states(edges, np.zeros_like(edges) if undecided is None else undecided)
    return cut_into(distances_between(edge_profiles(states)), count_classes(states))


@pytest.mark.parametrize("seed", range(3))
def test_finds_the_four_structures_and_their_graphs(seed):
    population = make_population(random_state=seed)
    groups = ICSL().fit(population.data).subgroups()
    assert adjusted_rand_score(population.structures, groups.labels) == 1
    assert groups.n_groups == len(groups.graphs) == 4
    largest = groups.graphs[0].adjacency_matrix_ != 0
    assert (largest != (population.adjacency_matrices[0] != 0)).sum() <= 1


@pytest.mark.parametrize(
    ("individuals", "structures"),
    [(2, 1), (2, 2), (3, 2), (9, 1), (9, 9), (40, 1), (40, 7), (1000, 1), (1000, 5)],
)
def test_chooses_the_number_of_groups(individuals, structures):
    edges, truth = noisy_graphs(individuals, structures)
    labels = cluster(edges)
    assert labels.max() + 1 == structures
    assert adjusted_rand_score(truth, labels) == 1


def test_empty_and_nearly_empty_graphs_are_one_group():
    edges = np.zeros((9, 10, 10), dtype=bool)
    assert not cluster(edges).any()
    edges[[0, 1, 2], [1, 2, 3], [4, 5, 6]] = True
    assert not cluster(edges).any()


def test_finds_one_stranger_among_many():
    edges, _ = noisy_graphs(100, 1)
    edges[17] = noisy_graphs(1, 1, seed=1)[0][0]
    np.testing.assert_array_equal(cluster(edges), np.arange(100) == 17)


def test_three_edges_part_two_groups_but_undecided_directions_do_not():
    edges, _ = noisy_graphs(20, 1, errors=0)
    effects, causes = np.argwhere(edges[0])[:3].T
    edges[10:, effects, causes], edges[10:, causes, effects] = False, True
    np.testing.assert_array_equal(cluster(edges), np.arange(20) >= 10)
    undecided = np.zeros_like(edges)
    undecided[:10, effects, causes] = undecided[10:, causes, effects] = True
    assert not cluster(edges, undecided).any()


def test_labels_reach_the_result_and_stay_text(population):
    names = ["<b>α</b>", "b", "c", "d", "e", "{f}"]
    groups = ICSL().fit(dict(zip(names, population.data, strict=True))).subgroups()
    assert list(groups.labels.index) == names
    assert "<b>α</b>, c, e" in repr(groups)
    assert "&lt;b&gt;α&lt;/b&gt;" in groups._repr_html_()


@pytest.fixture(scope="module")
def two_strengths(simulate):
    matrices = np.zeros((24, 3, 3))
    matrices[:, 1, 0], matrices[:, 2, 1] = np.repeat([0.5, 2], [14, 10]), 0.8
    return ICSL().fit(simulate(matrices, rows=400))


def test_strengths_part_groups_that_have_the_same_edges(two_strengths):
    assert two_strengths.subgroups().n_groups == 1
    groups = two_strengths.subgroups(2, on="strengths")
    assert adjusted_rand_score(np.arange(24) >= 14, groups.labels) > 0.8
    assert groups.stability > 0.75


def test_the_gap_statistic_finds_groups_but_not_gradients():
    rng = np.random.default_rng(0)
    centres = 4 * rng.normal(size=(3, 8))
    assert count_groups(centres.repeat(12, axis=0) + rng.normal(size=(36, 8)), rng) == 3
    gradients = [rng.normal(size=(30, 4)) * [5, 1, 1, 1] for _ in range(10)]
    assert [count_groups(each, rng) for each in gradients].count(1) >= 9


def test_a_forced_split_of_one_cloud_is_unstable():
    rng = np.random.default_rng(0)
    distances = squareform(pdist(rng.normal(size=(60, 10))))
    assert stability(distances, cut_into(distances, 3), rng) < 0.5


def test_similarity_is_the_overlap_of_edges(model):
    groups = model.subgroups(n_groups=2)
    first, second = (matrix != 0 for matrix in model.adjacency_matrices_[:2])
    overlap = 2 * (first & second).sum() / (first.sum() + second.sum())
    assert groups.similarity.loc[0, 1] == pytest.approx(overlap) and overlap < 1
    assert groups.stability == 1 and "Stability 1.00" in repr(groups)
    assert np.isnan(model.subgroups(1).stability)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"n_groups": 0}, "n_groups must"), ({"n_groups": 7}, "too many"), ({"on": "x"}, "on must")],
)
def test_bad_arguments_are_named(model, arguments, message):
    with pytest.raises(ICSLError, match=message):
        model.subgroups(**arguments)


def test_lagged_edges_part_groups_too():
    values = np.random.default_rng(0).laplace(size=(16, 200, 3))
    values[10:, 1:, 1:] += 0.7 * values[10:, :-1, :1]
    model = ICSL(lags=1).fit(values)
    assert model.subgroups().labels.tolist() == [0] * 10 + [1] * 6
    assert (model.edges().level == "subgroup").sum() == 12


def test_individuals_beyond_the_panel_join_the_nearest_group(monkeypatch):
    monkeypatch.setattr("icsl_plugin.results.groups._PANEL", 10)
    population = make_population(6, 200, 30, 2)
    labels = ICSL().fit(population.data).subgroups().labels
    assert adjusted_rand_score(population.structures, labels) == 1
