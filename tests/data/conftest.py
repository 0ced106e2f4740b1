import numpy as np
import pandas as pd
import pytest

from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import DataError


@pytest.fixture
def frames():
    """Three individuals with 20 rows; values have two decimals, and some pass 1,000."""
    rng = np.random.default_rng(0)
    return {
        name: pd.DataFrame(
            (rng.normal(size=(20, 3)) * [1, 30, 2000]).round(2),
            columns=["heart rate", "mood", "steps"],
        )
        for name in ("Ann", "Bo", "Cy")
    }


@pytest.fixture
def long(frames):
    parts = [frame.assign(subject=name, t=range(len(frame))) for name, frame in frames.items()]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def assert_intact(frames):
    """Check that data, in any form, come out as exactly the numbers of `frames`."""
    expected = [frame.to_numpy().copy() for frame in frames.values()]

    def check(data, **options):
        population = as_population(data, **options)
        np.testing.assert_array_equal(population.tables, expected)
        return population

    return check


@pytest.fixture
def refusal():
    """The message with which data are refused."""

    def message(data, **options):
        with pytest.raises(DataError) as caught:
            as_population(data, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message
