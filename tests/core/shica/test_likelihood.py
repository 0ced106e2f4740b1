from itertools import islice

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from icsl_plugin.core.shica.descent import TOLERANCE, descend
from icsl_plugin.core.shica.joint import shica_j
from icsl_plugin.core.shica.likelihood import shica_ml, start_likelihood


def start_at_j(tables):
    return start_likelihood(tables, shica_j(tables, 100)[0])


def somewhere(tables, seed):
    start = start_at_j(tables)
    return start.moved(0.2 * np.random.default_rng(seed).normal(size=start.gradient.shape))


def negative_log_density(point, tables):
    """The model's density written out: per component, a mixture of two m-variate Gaussians."""
    components = tables @ point.unmixing.swapaxes(1, 2)
    total = np.linalg.slogdet(point.unmixing)[1].sum()
    for j, noise in enumerate(point.noise.T):
        laws = [multivariate_normal(cov=np.diag(noise) + width) for width in (0.5, 1.5)]
        total += np.logaddexp(*(law.logpdf(components[:, :, j].T) for law in laws)).mean()
    return -total


def test_loss_is_the_negative_log_likelihood_up_to_a_constant(mixture):
    tables = mixture(m=3, n=60, p=3).tables
    points = [somewhere(tables, seed) for seed in range(3)]
    gaps = [point.loss - negative_log_density(point, tables) for point in points]
    assert np.ptp(gaps) < 1e-9 < 0.1 < np.ptp([point.loss for point in points])


def test_gradient_matches_finite_differences(mixture):
    point = somewhere(mixture(m=3, n=60, p=3).tables, 0)
    steps = 1e-6 * np.eye(point.gradient.size).reshape(-1, *point.gradient.shape)
    slopes = [(point.moved(step).loss - point.moved(-step).loss) / 2e-6 for step in steps]
    assert np.abs(slopes).max() > 0.1
    np.testing.assert_allclose(point.gradient.ravel(), slopes, atol=1e-6)


def test_preconditioner_is_symmetric_and_positive_definite(mixture):
    point = somewhere(mixture(m=3, n=60, p=3, noise_std=(0.0, 1.0)).tables, 0)
    basis = np.eye(point.gradient.size).reshape(-1, *point.gradient.shape)
    matrix = np.array([point.precondition(direction).ravel() for direction in basis])
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-8)
    assert np.linalg.eigvalsh(matrix).min() > 0


def test_loss_never_rises(mixture):
    start = somewhere(mixture(m=5, n=100, p=5, noise_std=(0.0, 1.0)).tables, 0)
    losses = [point.loss for point in islice(descend(start), 60)]
    assert (np.diff(losses) <= 0).all()
    assert losses[-1] < losses[0] - 1


def test_recovers_mixtures_whose_equal_noise_defeats_shica_j(mixture, recovery_error):
    drawn = mixture(n=5000, noise_std=(0.5, 0.5))
    start, _ = shica_j(drawn.tables, 500)
    unmixing, _ = shica_ml(drawn.tables, start, 500)
    assert recovery_error(unmixing, drawn.mixing) < 0.15 < recovery_error(start, drawn.mixing)


@pytest.mark.parametrize("seed", range(4))
def test_converges_in_few_steps_when_some_noise_is_tiny(mixture, seed):
    tables = mixture(m=9, n=100, p=8, noise_std=(0.0, 1.0), seed=seed).tables
    assert shica_ml(tables, shica_j(tables, 100)[0], 200)[1] <= TOLERANCE


def test_converges_when_nothing_is_shared():
    tables = np.random.default_rng(0).laplace(size=(4, 200, 3))
    tables -= tables.mean(axis=1, keepdims=True)
    assert shica_ml(tables, shica_j(tables, 100)[0], 1000)[1] <= TOLERANCE
