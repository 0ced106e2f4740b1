"""The paper's methods as users call them."""

import numpy as np
import pytest

from icsl_plugin import ICSL
from icsl_plugin.core.dags import reachability
from icsl_plugin.datasets import fetch_fmri_rhyming, make_population
from icsl_plugin.metrics import f1

pytestmark = pytest.mark.parametrize("method", ["j", "ml", "shica"])


def graphs(data, method):
    return np.array(ICSL(method=method).fit(data).adjacency_matrices_)


@pytest.fixture(params=[0, 1])
def tables(request):
    return np.array(make_population(random_state=request.param).data)


def test_column_order_changes_nothing(tables, method):
    columns = np.random.default_rng(0).permutation(10)
    expected = graphs(tables, method)[:, columns][:, :, columns]
    assert np.count_nonzero(expected) > 50
    np.testing.assert_allclose(graphs(tables[:, :, columns], method), expected, rtol=1e-6)


def test_the_order_of_individuals_changes_nothing(tables, method):
    people = np.random.default_rng(0).permutation(9)
    expected = graphs(tables, method)[people]
    np.testing.assert_allclose(graphs(tables[people], method), expected, rtol=1e-6)


def test_units_signs_and_offsets_only_convert_the_strengths(tables, method):
    rng = np.random.default_rng(0)
    units = 10 ** rng.uniform(-3, 3, (9, 1, 10)) * rng.choice([-1, 1], 10)
    converted = (tables + rng.uniform(-100, 100, (9, 1, 10))) * units
    expected = graphs(tables, method) * units.swapaxes(1, 2) / units
    np.testing.assert_allclose(graphs(converted, method), expected, rtol=1e-6)


def test_integers_fit_like_the_same_values_as_floats(tables, method):
    whole = np.round(1000 * tables)
    np.testing.assert_array_equal(graphs(whole.astype(np.int16), method), graphs(whole, method))


def test_strengths_are_in_the_users_units(method):
    population = make_population(n_variables=6, n_samples=2000, standardize=False)
    found = graphs(population.data, method)
    assert f1(population, found) > 0.95
    np.testing.assert_allclose(found, population.adjacency_matrices, atol=0.15)


@pytest.mark.filterwarnings("error::icsl_plugin.errors.ConvergenceWarning")
@pytest.mark.parametrize("lags", [0, 1])
def test_the_fmri_stimulus_has_effects_and_no_parents(real_data, method, lags):
    real_data("fmri_rhyming")
    model = ICSL(method=method, lags=lags).fit(fetch_fmri_rhyming().data)
    stimulus = list(model.feature_names_in_).index("I")
    found = np.array(model.adjacency_matrices_)
    assert not found[:, stimulus].any()
    assert found[:, :, stimulus].any(axis=1).all()
    assert not any(reachability(graph).trace() for graph in found)
