"""A table that is sorted by a column is no time series, and a series with a clock is one."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL, load


def tables(people, memory=0.0, shared=0.0, rows=200):
    rng = np.random.default_rng(0)
    noise = rng.laplace(size=(people, rows, 4)) + shared * rng.laplace(size=(rows, 4))
    drives = lfilter([1], [1, -memory], noise, axis=1)
    X = drives @ np.linalg.inv(np.eye(4) - np.diag([0.8, 0.8, 0.8], -1)).T
    return [pd.DataFrame(table, columns=list("abcd")) for table in X]


def words(model):
    return " ".join(str(model.summary()).split())


@pytest.mark.parametrize("people", [1, 6])
@pytest.mark.parametrize(
    ("sort", "keys"),
    [
        (lambda table: table.sort_values("b"), "b"),
        (lambda table: table.sort_values("b", ascending=False), "b"),
        (lambda table: table.assign(b=table.b.round()).sort_values("b"), "b"),
        (lambda table: table.assign(a=(table.a > 0) * 1).sort_values(["a", "c"]), "a, c"),
    ],
    ids=["rising", "falling", "ties", "two columns"],
)
def test_sorted_rows_are_no_series(sort, keys, people):
    data = [sort(table).reset_index(drop=True) for table in tables(people)]
    model = ICSL().fit(data)
    assert f"The rows are sorted by {keys}," in words(model)
    assert not model.aligned_
    assert (model.effective_rows_ >= 198).all()
    assert not any(word in words(model) for word in ("Detrended", "lags=", "Seasons"))
    shuffled = ICSL().fit(
        [table.sample(frac=1, random_state=k).to_numpy() for k, table in enumerate(data)]
    )
    # A guess that nothing backs may fall either way.
    for name in model.individuals_:
        ours, theirs = model[name], shuffled[name]
        linked = [
            (each.adjacency_matrix_ != 0) | (each.adjacency_matrix_ != 0).T
            for each in (ours, theirs)
        ]
        np.testing.assert_array_equal(*linked)
        backed = ~(ours.undecided_ | ours.undecided_.T)
        np.testing.assert_allclose(
            ours.adjacency_matrix_[backed], theirs.adjacency_matrix_[backed], atol=0.02
        )


@pytest.mark.parametrize(("people", "memory", "shared"), [(1, 0.5, 0), (5, 0.3, 0), (5, 0, 1)])
@pytest.mark.parametrize("column", ["total", "dose"])
def test_a_series_with_a_rising_column_stays_a_series(column, people, memory, shared):
    rng = np.random.default_rng(1)
    steps = {"total": lambda: rng.exponential(size=200), "dose": lambda: rng.random(200) < 0.04}
    data = [table.assign(e=steps[column]().cumsum()) for table in tables(people, memory, shared)]
    model = ICSL().fit(data)
    assert "sorted by" not in words(model)
    assert model.aligned_ == bool(shared)


@pytest.mark.parametrize("clock", [np.arange(200), np.arange(200) // 5])
def test_a_clock_sorts_nothing(clock):
    assert "sorted by" not in words(ICSL().fit(tables(1)[0].assign(e=clock)))


def test_time_stamps_settle_it():
    table = tables(1)[0].sort_values("b").assign(day=np.arange(200))
    assert "sorted by" not in words(ICSL().fit(table, time="day"))


@pytest.mark.filterwarnings("error")
def test_a_sorting_column_is_not_called_a_clock():
    ICSL().fit([table.sort_values("b", ignore_index=True) for table in tables(3)])


def test_the_finding_is_saved(tmp_path):
    ICSL().fit(tables(1)[0].sort_values("b", ignore_index=True)).save(tmp_path / "model.icsl")
    assert "sorted by b" in words(load(tmp_path / "model.icsl"))
