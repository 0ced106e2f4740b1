import numpy as np
import pytest

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population


@pytest.fixture(scope="session")
def population():
    return make_population(5, 150, 6, 2, edges_per_variable=1)


@pytest.fixture(scope="session")
def model(population):
    return ICSL(progress=False).fit(population.data)


@pytest.fixture(scope="session")
def simulate():
    """Return a function from each individual's true matrix to their tables."""

    def tables(matrices, rows=200, **knobs):
        size = len(matrices[0])
        drives = make_population(
            size, rows, len(matrices), edges_per_variable=0, standardize=False, **knobs
        )
        return [
            drive @ np.linalg.inv(np.eye(size) - matrix).T
            for drive, matrix in zip(drives.data, matrices, strict=True)
        ]

    return tables
