from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def mixture():
    """Return a function that draws dense mixtures x_i = A_i (s + e_i)."""

    def draw(m=5, n=3000, p=4, *, gaussian=False, noise_std=(0.2, 1.0), seed=0):
        rng = np.random.default_rng(seed)
        shared = rng.normal(size=(n, p)) if gaussian else rng.laplace(size=(n, p)) / np.sqrt(2)
        spread = rng.uniform(*noise_std, (m, 1, p))
        mixing = rng.normal(size=(m, p, p))
        tables = (shared + spread * rng.normal(size=(m, n, p))) @ mixing.swapaxes(1, 2)
        tables -= tables.mean(axis=1, keepdims=True)
        return SimpleNamespace(tables=tables, mixing=mixing)

    return draw


@pytest.fixture
def recovery_error():
    """Return the largest distance of W_i A_i from one signed permutation common to everyone."""

    def measure(unmixing, mixing):
        products = unmixing @ mixing
        permutation = np.round(products.mean(axis=0))
        if not np.array_equal(permutation @ permutation.T, np.eye(len(permutation))):
            return np.inf
        return np.abs(products - permutation).max()

    return measure
