"""The completion of tables, against the textbook's formulas."""

import numpy as np
import pytest

from icsl_plugin.core.holes.completion import complete
from icsl_plugin.core.holes.placeholders import with_placeholders
from icsl_plugin.core.holes.series import HoledSeries
from icsl_plugin.core.model.constraints import Constraints
from icsl_plugin.core.types import Options, Recording


def completed(table, levels=None):
    recording = with_placeholders(Recording(table, levels=levels))
    options = Options(Constraints.none(table.shape[1]), incomplete_rows=True)
    return complete([table], [recording], options).tables[0]


def test_a_hole_in_an_autoregression_lies_between_its_neighbours():
    table, memory = np.array([[1.0], [np.nan], [2.0]]), 0.6
    series = HoledSeries(table, np.isnan(table), None, np.ones(3), lags=1)
    model = [np.eye(2), np.array([[1, 0, 0], [0, 1, memory], [0, memory, 1]])]
    assert series.expected(model)[0] == pytest.approx(memory / (1 + memory**2) * 3, abs=1e-3)


def test_the_moments_are_those_of_maximum_likelihood():
    """With holes in one column, that is a regression on the other (Anderson's factoring)."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y, seen = 0.8 * x + rng.normal(size=400), x < 0.3
    table = completed(np.column_stack([x, np.where(seen, y, np.nan)]))
    np.testing.assert_array_equal(table[seen, 1], y[seen])
    line = np.polyfit(x[seen], y[seen], 1)
    np.testing.assert_allclose(np.polyfit(*table.T, 1), line, atol=0.03)
    noise = (y - np.polyval(line, x))[seen].var()
    assert (table[:, 1] - np.polyval(line, x)).var() == pytest.approx(noise, rel=0.05)


def test_categories_get_levels_and_are_no_numbers():
    rng = np.random.default_rng(1)
    place = rng.integers(3, size=900)
    truth = np.column_stack([place, 3.0 * (place == 1) + rng.normal(size=900)])
    holes = np.arange(900)[:, None] % 5 == [0, 1]
    table = completed(np.where(holes, np.nan, truth), np.array([3, 0]))
    assert set(table[:, 0]) == {0, 1, 2}
    assert ((table[:, 0] == 1) == (place == 1))[holes[:, 0]].mean() > 0.75
    assert table[holes[:, 1] & (place == 1), 1].mean() == pytest.approx(3, abs=0.4)
