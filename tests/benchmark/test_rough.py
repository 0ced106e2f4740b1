from functools import partial

import networkx as nx
import numpy as np
import pytest

from icsl_plugin.benchmark import rough

aligned_series = partial(rough.rough_series, aligned=True)
FAMILIES = [
    rough.rough_table,
    rough.rough_pair,
    rough.rough_series,
    aligned_series,
    rough.rough_diary,
    rough.rough_bold,
]


def autocorrelation(values):
    return np.corrcoef(values[1:], values[:-1])[0, 1]


@pytest.mark.parametrize("draw", FAMILIES)
def test_a_seed_gives_one_study_of_finite_tables_and_an_acyclic_graph(draw):
    for seed in range(4):
        tables, truth = draw(seed)
        assert all(np.isfinite(table).all() and table.shape[1] == len(truth) for table in tables)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(truth))
    np.testing.assert_array_equal(draw(3).tables, tables)
    assert not np.array_equal(draw(2).tables, tables)


def test_a_pair_is_linked_and_its_columns_come_in_either_order():
    studies = [rough.rough_pair(seed) for seed in range(60)]
    assert all(truth.sum() == 1 for _, truth in studies)
    assert 20 < sum(truth[1, 0] for _, truth in studies) < 40
    assert np.median([abs(np.corrcoef(tables[0].T)[0, 1]) for tables, _ in studies]) > 0.5


def test_tables_have_both_coarse_and_fine_scales_and_no_memory():
    columns = [column for seed in range(20) for column in rough.rough_table(seed).tables[0].T]
    assert 0.05 < np.mean([len(np.unique(column)) <= 10 for column in columns]) < 0.4
    assert abs(np.mean([autocorrelation(column) for column in columns])) < 0.02


@pytest.mark.parametrize("draw", [rough.rough_series, rough.rough_diary])
def test_recordings_have_a_memory(draw):
    tables = [table for seed in range(4) for table in draw(seed).tables[:5]]
    varying = [column for table in tables for column in table.T if column[1:-1].std()]
    assert np.mean([autocorrelation(column) for column in varying]) > 0.15


def test_only_aligned_individuals_share_their_drives():
    def likeness(draw):
        populations = [tables for tables, _ in map(draw, range(12)) if len(tables) > 1]
        return np.mean([np.corrcoef(a[:, 0], b[:, 0])[0, 1] for a, b, *_ in populations])

    assert likeness(aligned_series) > 0.25
    assert abs(likeness(rough.rough_series)) < 0.1


def test_a_diary_holds_ratings_from_one_to_five():
    assert set(np.unique(rough.rough_diary(0).tables)) == {1, 2, 3, 4, 5}
