import numpy as np
import pytest
from scipy.stats import linregress

from icsl_plugin.core.pruning import adaptive_lasso, least_squares


def regressions(count, n_rows, size, seed):
    """Standardised tables of strongly correlated predictors, with the target last."""
    rng = np.random.default_rng(seed)
    predictors = rng.laplace(size=(count, n_rows, size)) @ rng.normal(size=(count, size, size))
    truth = rng.normal(size=(count, size, 1)) * (rng.random((count, size, 1)) < 0.5)
    target = predictors @ truth + 2 * rng.normal(size=(count, n_rows, 1))
    tables = np.concatenate([predictors, target], axis=2)
    tables = (tables - tables.mean(axis=1, keepdims=True)) / tables.std(axis=1, keepdims=True)
    return tables, tables.swapaxes(1, 2) @ tables / n_rows


@pytest.mark.parametrize(("n_rows", "size"), [(100, 1), (100, 5), (20, 9), (300, 15)])
@pytest.mark.parametrize("share_allowed", [1.0, 0.6])
def test_agrees_with_lingam(n_rows, size, share_allowed):
    from lingam.utils import predict_adaptive_lasso

    tables, grams = regressions(30, n_rows, size, seed=size)
    allowed = np.random.default_rng(0).random((30, size)) < share_allowed
    allowed[:, 0] = True
    chosen = adaptive_lasso(grams, allowed, np.zeros_like(allowed), n_rows)
    expected = np.zeros(allowed.shape)
    for row, table, mask in zip(expected, tables, allowed, strict=True):
        row[mask] = predict_adaptive_lasso(table, list(np.flatnonzero(mask)), size)
    assert 0 < chosen.sum() < allowed.sum()
    np.testing.assert_allclose(least_squares(grams, chosen, n_rows)[0], expected, atol=1e-6)


def test_sparsity_prices_the_predictors_but_not_the_required_ones():
    _, grams = regressions(30, 100, 6, seed=0)
    allowed = np.ones((30, 6), dtype=bool)
    required = allowed & (np.arange(6) == 2)
    masks = [adaptive_lasso(grams, allowed, required, 100, price) for price in (0.1, 1, 10, 1e9)]
    assert (np.diff([mask.sum() for mask in masks]) < 0).all()
    assert all(mask[:, 2].all() for mask in masks)
    np.testing.assert_array_equal(masks[-1], required)


def test_standard_errors_are_those_of_least_squares():
    tables, grams = regressions(1, 50, 3, seed=0)
    coefficients, errors = least_squares(grams, np.array([[False, True, False]]), 50)
    line = linregress(tables[0, :, 1], tables[0, :, 3])
    np.testing.assert_allclose(coefficients, [[0, line.slope, 0]])
    np.testing.assert_allclose(errors, [[0, line.stderr, 0]])
