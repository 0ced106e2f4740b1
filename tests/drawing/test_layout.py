from itertools import combinations, permutations

import numpy as np
import pytest

from icsl_plugin.datasets import make_population
from icsl_plugin.drawing.layout import arrange


def population_layout(size, structures, name="x"):
    truth = make_population(size, 5, 8, structures).adjacency_matrices != 0
    return arrange([f"{name}{k}" for k in range(size)], truth.mean(axis=0)), truth


def passes_through(layout, cause, effect):
    points = layout.router.route(cause, effect).trimmed(spacing=2)
    inside = (np.abs(points[:, None] - layout.centres) < layout.sizes / 2).all(axis=2).any(axis=0)
    return set(np.flatnonzero(inside)) - {cause, effect}


@pytest.mark.parametrize("size", [3, 11, 30])
@pytest.mark.parametrize("name", ["x", "a rather long name for a brain region ", "前頭前野の血流"])
def test_nodes_neither_overlap_nor_leave_the_picture(size, name):
    layout, _ = population_layout(size, 4, name)
    low, high = layout.centres - layout.sizes / 2, layout.centres + layout.sizes / 2
    assert (low > 0).all() and (high < layout.extent).all()
    for a, b in combinations(range(size), 2):
        assert (low[a] > high[b]).any() or (low[b] > high[a]).any()


def test_the_majority_s_edges_point_down():
    layout, truth = population_layout(30, 1)
    effects, causes = np.nonzero(truth[0])
    assert len(effects) > 30
    assert (layout.centres[effects, 1] > layout.centres[causes, 1]).all()


def test_any_edge_of_any_direction_avoids_the_other_nodes():
    layout, _ = population_layout(11, 4)
    assert not any(passes_through(layout, *edge) for edge in permutations(range(11), 2))


@pytest.mark.parametrize("name", ["x", "left frontal region "])
def test_edges_against_the_layering_avoid_nodes_at_30_variables(name):
    layout, truth = population_layout(30, 4, name)
    edges = np.argwhere(truth.any(axis=0).T).tolist()
    assert sum(layout.centres[a, 1] > layout.centres[b, 1] for a, b in edges) > 20
    assert not any(passes_through(layout, *edge) for edge in edges)


def test_an_empty_graph_wraps_into_rows():
    layout = arrange([f"variable {k}" for k in range(30)], np.zeros((30, 30)))
    assert layout.extent[0] < 750 and len(set(layout.centres[:, 1])) > 2


def test_a_cyclic_vote_can_be_placed():
    layout = arrange("abc", np.roll(np.eye(3), 1, axis=0))
    assert len(set(layout.centres[:, 1])) == 3


def test_opposite_edges_get_separate_curves():
    router = arrange("ab", np.array([[0, 0], [1, 0]])).router
    there, back = (router.route(*edge, two_way=True).points for edge in [(0, 1), (1, 0)])
    assert np.linalg.norm(there.mean(axis=0) - back.mean(axis=0)) > 15
