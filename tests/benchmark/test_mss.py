from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from icsl_plugin.benchmark.mechanisms import Mechanisms
from icsl_plugin.benchmark.mss import fewest_shifts
from icsl_plugin.datasets import make_population


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_shift_at_the_root_orients_a_chain(order):
    rng = np.random.default_rng(0)
    chain = np.zeros((3, 3))
    chain[order[1], order[0]] = chain[order[2], order[1]] = 0.8
    tables = []
    for spread in (0.5, 1, 2):
        noise = rng.normal(size=(500, 3))
        noise[:, order[0]] *= spread
        tables.append(noise @ np.linalg.inv(np.eye(3) - chain).T)
    np.testing.assert_array_equal(fewest_shifts(chain + chain.T != 0, tables), chain != 0)


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_best_member_of_the_class(seed):
    tables = make_population(5, 40, 4, 1, random_state=seed).data
    mechanisms = Mechanisms(tables)
    pattern = np.zeros((5, 5), dtype=bool)
    for a, b in [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)]:
        pattern[a, b] = pattern[b, a] = True

    def cost(dag):
        p = np.array([mechanisms.pairwise_p_values(j, np.flatnonzero(dag[j])) for j in range(5)])
        return (p < 0.05 / 5).sum(), -p.sum()

    def has_collider(dag):
        return any(not pattern[pair] for row in dag for pair in combinations(row.nonzero()[0], 2))

    dags = [pattern & np.greater.outer(ranks, ranks) for ranks in permutations(range(5))]
    best = min((dag for dag in dags if not has_collider(dag)), key=cost)
    np.testing.assert_array_equal(fewest_shifts(pattern, tables), best)


def test_directed_edges_stay():
    collider = np.array([[0, 0, 0], [1, 0, 1], [0, 0, 0]], dtype=bool)
    np.testing.assert_array_equal(fewest_shifts(collider, make_population(3).data), collider)


def test_p_values_are_uniform_when_nothing_changes_or_depends():
    draws = [
        Mechanisms(tables) for tables in np.random.default_rng(0).normal(size=(300, 3, 200, 3))
    ]
    assert stats.kstest([draw.change_p_value(0, [1]) for draw in draws], "uniform").pvalue > 0.01
    independence = [draw.independence_p_value(0, 1, [2]) for draw in draws]
    assert stats.kstest(independence, "uniform").pvalue > 0.01


def test_opposite_slopes_are_a_change_and_a_dependence():
    tables = np.random.default_rng(0).normal(size=(2, 200, 2))
    tables[:, :, 1] += tables[:, :, 0] * [[1], [-1]]
    assert Mechanisms(tables).change_p_value(1, [0]) < 1e-10
    assert Mechanisms(tables).independence_p_value(0, 1, []) < 1e-10
