import numpy as np
import pytest

from icsl_plugin.core.shica.gaussianity import (
    combined_p_value,
    gaussianity_p_values,
    is_heavy_tailed,
)

pytestmark = pytest.mark.filterwarnings("error")


def test_holds_its_level_on_gaussian_columns():
    p_values = gaussianity_p_values(np.random.default_rng(0).normal(size=(200, 100, 10)))
    assert p_values.shape == (200, 10)
    assert 0.03 < np.mean(p_values < 0.05) < 0.08
    assert np.mean([combined_p_value(row) < 0.01 for row in p_values]) < 0.06


@pytest.mark.parametrize(
    ("law", "heavy"), [("laplace", True), ("normal", False), ("uniform", False)]
)
def test_only_heavy_tails_suit_the_ml_prior(law, heavy):
    samples = getattr(np.random.default_rng(1), law)(size=(200, 6))
    assert is_heavy_tailed(samples) is heavy
    assert (combined_p_value(gaussianity_p_values(samples)) < 0.01) == (law != "normal")


def test_few_rows_and_constant_columns_give_no_evidence():
    samples = np.random.default_rng(2).exponential(size=(300, 2))
    samples[:, 0] = 3.0
    constant, skewed = gaussianity_p_values(samples)
    assert constant == 1 and skewed < 1e-6
    assert (gaussianity_p_values(samples[:10]) == 1).all()
