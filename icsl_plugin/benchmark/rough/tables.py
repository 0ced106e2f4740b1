"""Rough single tables, whose rows are independent."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from . import parts
from .parts import Study, standardised

# A variable with fewer values was set by design, and is known without error.
_FEWEST_MEASURED_VALUES = 50


def rough_table(seed: int) -> Study:
    """One table of 4 to 8 variables and 150 to 3,000 rows.

    Its sources have mixed shapes, most mechanisms bend, and the spread of an effect may follow
    its causes. There may be a hidden cause, measurement noise, and stretched or coarse scales.
    """
    rng = np.random.default_rng([seed, 1])
    return _draw_table(rng, int(rng.integers(4, 9)))


def rough_pair(seed: int) -> Study:
    """One cause and its effect, with the troubles of `rough_table`."""
    return _draw_table(np.random.default_rng([seed, 2]), 2)


def _draw_table(rng: Generator, n_variables: int) -> Study:
    n_rows = int(np.exp(rng.uniform(np.log(150), np.log(3000))))
    strengths = parts.draw_strengths(rng, n_variables, edges_per_variable=1.2)
    hidden = np.outer(parts.draw_hidden_loadings(rng, n_variables), parts.draw_source(rng, n_rows))
    values = np.zeros((n_variables, n_rows))
    for effect, incoming in enumerate(strengths):
        if incoming.any():
            explained = np.zeros(n_rows)
            for cause in np.flatnonzero(incoming):
                explained += incoming[cause] * parts.draw_bend(rng, chance=0.6)(values[cause])
            unexplained = _noise_around(rng, explained) + hidden[effect]
            values[effect] = standardised(explained + rng.uniform(0.3, 1) * unexplained)
        else:
            values[effect] = standardised(parts.draw_source(rng, n_rows) + hidden[effect])
    errors = parts.draw_measurement_noise(rng, n_variables)
    columns = [_measured(rng, *each) for each in zip(values, errors, strict=True)]
    return parts.in_random_order(rng, [np.column_stack(columns)], strengths)


def _noise_around(rng: Generator, explained: np.ndarray) -> np.ndarray:
    """For half of the effects, the spread changes with what the causes explain."""
    kind = rng.choice(["gaussian", "gaussian", "heavy", "skewed"])
    noise = parts.draw_noise(rng, kind, len(explained), gamma_shape=rng.uniform(2, 8))
    widening = rng.uniform(-0.2, 0.5) * (rng.random() < 0.5)
    return noise * np.exp(widening * standardised(explained).clip(-3, 3))


def _measured(rng: Generator, values: np.ndarray, error: float) -> np.ndarray:
    if len(np.unique(values)) >= _FEWEST_MEASURED_VALUES:
        values = standardised(values + error * rng.normal(size=len(values)))
    return parts.draw_scale(rng)(values)
