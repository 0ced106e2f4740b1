from itertools import permutations

import numpy as np
import pytest

from icsl_plugin.core.dags import reachability
from icsl_plugin.core.ordering import best_orders, edge_masses, match_rows


def noisy_unmixing(count, size, noise, seed):
    """I - B for random DAGs in random orders, with estimation noise."""
    rng = np.random.default_rng(seed)
    strengths = np.tril(rng.uniform(0.5, 1.2, (count, size, size)), -1)
    strengths *= rng.random(strengths.shape) < 0.7
    shuffles = [rng.permutation(size) for _ in range(count)]
    dags = np.array([b[np.ix_(s, s)] for b, s in zip(strengths, shuffles, strict=True)])
    return np.eye(size) - dags + noise * rng.normal(size=dags.shape)


def backward_mass(masses, order):
    return np.triu(masses[np.ix_(order, order)], 1).sum()


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_orders_match_brute_force(size):
    masses = edge_masses(noisy_unmixing(40, size, 0.1, seed=size))
    for matrix, order in zip(masses, best_orders(masses), strict=True):
        best = min(permutations(range(size)), key=lambda other: backward_mass(matrix, other))
        assert tuple(order) == best


def test_no_single_move_improves_an_order():
    masses = np.random.default_rng(0).random((5, 9, 9)) ** 2
    for matrix, order in zip(masses, best_orders(masses), strict=True):
        assert sorted(order) == list(range(9))
        moves = [np.insert(np.delete(order, a), b, order[a]) for a in range(9) for b in range(9)]
        best = min(backward_mass(matrix, move) for move in moves)
        assert backward_mass(matrix, order) == pytest.approx(best)


def test_fixed_pairs_win_against_the_data():
    masses = edge_masses(noisy_unmixing(30, 6, 0.1, seed=0))
    chain = np.zeros((6, 6), dtype=bool)
    chain[[1, 4], [5, 1]] = True

    def follows_chain(orders):
        rank = np.argsort(orders, axis=1)
        return (rank[:, 5] < rank[:, 1]) & (rank[:, 1] < rank[:, 4])

    assert follows_chain(best_orders(masses, reachability(chain))).all()
    assert not follows_chain(best_orders(masses)).all()


def test_masses_do_not_depend_on_units():
    unmixing = noisy_unmixing(4, 5, 0.1, seed=1)
    units = 10 ** np.random.default_rng(1).uniform(-2, 2, (4, 1, 5))
    np.testing.assert_allclose(edge_masses(unmixing * units), edge_masses(unmixing))


def test_shuffled_and_flipped_components_return_to_their_variables():
    unmixing = noisy_unmixing(6, 5, 0.05, seed=2)
    scrambled = unmixing[:, [3, 0, 4, 2, 1]] * np.array([1, -1, -1, 1, -1])[:, None]
    np.testing.assert_array_equal(match_rows(scrambled), unmixing)
