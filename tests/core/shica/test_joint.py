import numpy as np
import pytest
from scipy.linalg import block_diag, eigh, subspace_angles

from icsl_plugin.core.shica import joint
from icsl_plugin.core.shica.descent import TOLERANCE
from icsl_plugin.core.shica.diagonalisation import Diagonaliser, diagonalise
from icsl_plugin.core.shica.factor import fit_loadings, fit_noise


@pytest.mark.parametrize("gaussian", [False, True])
def test_known_mixtures_are_recovered(mixture, recovery_error, gaussian):
    drawn = mixture(n=10_000, gaussian=gaussian)
    unmixing, reached = joint.shica_j(drawn.tables, 500)
    assert reached <= TOLERANCE
    assert recovery_error(unmixing, drawn.mixing) < 0.1
    assert recovery_error(joint.multiset_cca(drawn.tables)[0], drawn.mixing) > 0.1


@pytest.mark.parametrize(("n_rows", "largest_gram"), [(200, 1000), (15, 1000), (200, 10)])
def test_cca_spans_the_generalised_eigenvectors(mixture, monkeypatch, n_rows, largest_gram):
    monkeypatch.setattr(joint, "_LARGEST_GRAM", largest_gram)
    tables = mixture(m=6, n=n_rows, p=4).tables
    stack = np.hstack(list(tables))
    blocks = block_diag(*(table.T @ table for table in tables))
    expected = eigh(stack.T @ stack, blocks)[1][:, -4:]
    found = np.hstack(list(joint.multiset_cca(tables)[0])).T
    assert subspace_angles(found, expected).max() < 1e-6


def test_diagonalises_matrices_that_share_their_axes():
    rng = np.random.default_rng(0)
    axes = rng.normal(size=(5, 5))
    covariances = (axes * rng.uniform(0.2, 3, (8, 1, 5))) @ axes.T
    matrix, reached = diagonalise(covariances, 200)
    product = np.abs(matrix @ axes)
    product /= product.max(axis=1, keepdims=True)
    assert reached <= TOLERANCE
    np.testing.assert_allclose(product.T @ product, np.eye(5), atol=5e-3)


def test_pham_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    roots = rng.normal(size=(4, 3, 8))
    point = Diagonaliser(rng.normal(size=(3, 3)), roots @ roots.swapaxes(1, 2))
    steps = 1e-6 * np.eye(9).reshape(9, 3, 3)
    slopes = [(point.moved(step).loss - point.moved(-step).loss) / 2e-6 for step in steps]
    np.testing.assert_allclose(point.gradient.ravel(), slopes, atol=1e-6)


def test_loadings_noise_and_environment_are_recovered():
    rng = np.random.default_rng(2)
    shared = rng.normal(size=(3, 20_000))
    noise = rng.uniform(0.1, 1.0, (5, 3))
    loadings = rng.uniform(0.5, 3.0, (5, 3))
    loadings[1, 2] *= -1
    unit = shared + np.sqrt(noise)[:, :, None] * rng.normal(size=(5, 3, 20_000))
    np.testing.assert_allclose(fit_loadings(loadings[:, :, None] * unit), loadings, rtol=0.03)
    found_noise, environment = fit_noise(unit)
    np.testing.assert_allclose(found_noise, noise, rtol=0.06)
    expected_error = 1 / (1 + np.sum(1 / noise, axis=0))
    np.testing.assert_allclose(np.var(environment - shared, axis=1), expected_error, rtol=0.06)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", ["one individual", "few rows", "collinear", "constant"])
def test_degenerate_tables_raise_only_linalg_errors(mixture, fault):
    tables = mixture(m=1 if fault == "one individual" else 3, n=4 if fault == "few rows" else 50)
    tables = tables.tables
    if fault == "collinear":
        tables[1, :, 3] = tables[1, :, 0] - 0.3 * tables[1, :, 1]
    if fault == "constant":
        tables[1, :, 3] = 0
    with pytest.raises(np.linalg.LinAlgError):
        joint.shica_j(tables, 100)
