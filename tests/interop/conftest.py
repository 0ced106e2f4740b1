import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population


@pytest.fixture(scope="session")
def truth():
    """d -> b -> a <- c and a -> e: neither a transpose nor the column order gives it."""
    matrix = np.zeros((5, 5))
    matrix[1, 3], matrix[0, 1], matrix[0, 2], matrix[4, 0] = 0.9, 0.7, -0.8, 0.6
    return matrix


@pytest.fixture(scope="session")
def arrays(truth):
    drives = make_population(5, 300, 4, edges_per_variable=0, standardize=False).data
    return [drive @ np.linalg.inv(np.eye(5) - truth).T for drive in drives]


@pytest.fixture(scope="session")
def frames(arrays):
    return [pd.DataFrame(table, columns=list("abcde")) for table in arrays]


@pytest.fixture(scope="session")
def model(frames):
    return ICSL().fit(frames)
