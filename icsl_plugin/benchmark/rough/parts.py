"""What the rough simulations are made of: graphs, sources, bends and instruments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

Curve = Callable[[np.ndarray], np.ndarray]


class Study(NamedTuple):
    """One (rows, variables) table for each individual, and everyone's graph, [effect, cause]."""

    tables: list[np.ndarray]
    truth: np.ndarray


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def draw_strengths(rng: Generator, n_variables: int, edges_per_variable: float) -> np.ndarray:
    """[effect, cause] strengths in causal order, a third negative. A pair is always linked."""
    shape = (n_variables, n_variables)
    chance = 1.0 if n_variables == 2 else 2 * edges_per_variable / (n_variables - 1)
    linked = np.tril(rng.random(shape) < chance, -1)
    return linked * rng.uniform(0.4, 1.1, shape) * rng.choice([-1, 1, 1], shape)


def draw_hidden_loadings(rng: Generator, n_variables: int) -> np.ndarray:
    """In half of the studies, one unmeasured cause acts on about half of the variables."""
    reached = (rng.random(n_variables) < 0.5) & (rng.random() < 0.5)
    return reached * rng.uniform(0.3, 0.8, n_variables)


def draw_measurement_noise(rng: Generator, n_variables: int) -> np.ndarray:
    """Each instrument's deviation, relative to that of what it measures."""
    return rng.choice([0, 0.1, 0.3], n_variables)


def draw_source(rng: Generator, n_rows: int) -> np.ndarray:
    """A variable without causes, as nature or an experimenter might have set it."""
    kinds: list[Callable[[], np.ndarray]] = [
        lambda: rng.uniform(size=n_rows),
        lambda: rng.normal(size=n_rows),
        lambda: rng.gamma(rng.uniform(1, 6), size=n_rows) * rng.choice([1, 1, -1]),
        lambda: _two_groups(rng, n_rows),
        lambda: rng.integers(rng.choice([2, 3, 4, 6, 10, 20]), size=n_rows),
        lambda: rng.beta(rng.uniform(1, 4), rng.uniform(1, 4), size=n_rows),
    ]
    return standardised(kinds[rng.integers(len(kinds))]())


def _two_groups(rng: Generator, n_rows: int) -> np.ndarray:
    in_second = rng.random(n_rows) < rng.uniform(0.2, 0.5)
    return rng.normal(size=n_rows) + rng.uniform(1, 3) * in_second


def draw_noise(rng: Generator, kind: str, n_rows: int, gamma_shape: float = 3.0) -> np.ndarray:
    """Standardised noise that is "gaussian", "heavy" in its tails, or "skewed"."""
    kinds: dict[str, Callable[[], np.ndarray]] = {
        "gaussian": lambda: rng.normal(size=n_rows),
        "heavy": lambda: rng.standard_t(5, size=n_rows),
        "skewed": lambda: rng.gamma(gamma_shape, size=n_rows),
    }
    return standardised(kinds[kind]())


def draw_bend(rng: Generator, chance: float) -> Curve:
    """How an effect follows a standardised cause: bent with this chance, and else straight."""
    if rng.random() > chance:
        return lambda cause: cause
    sharpness, centre, side = rng.uniform(0.3, 1), rng.normal(0, 0.7), rng.choice([-1, 1])

    def saturating(cause: np.ndarray) -> np.ndarray:
        return np.tanh(1.3 * sharpness * (cause - centre))

    def exponential(cause: np.ndarray) -> np.ndarray:
        return side * np.exp(0.7 * side * sharpness * cause.clip(-4, 4))

    def threshold(cause: np.ndarray) -> np.ndarray:
        return side * np.logaddexp(0, 3 * side * (cause - centre))

    def quadratic(cause: np.ndarray) -> np.ndarray:
        return cause + 0.6 * side * sharpness * cause.clip(-3, 3) ** 2

    bend = (saturating, exponential, threshold, quadratic)[rng.integers(4)]
    return lambda cause: standardised(bend(cause))


def draw_scale(rng: Generator) -> Curve:
    """How an instrument reports a standardised value. Most scales are fine, and some coarse.

    Three in ten also stretch the large values, as if the mechanism acted on logarithms.
    """
    stretch = rng.uniform(0.15, 0.7) if rng.random() < 0.3 else 0.0
    cut, wide_step, narrow_step = rng.uniform([-1, 0.5, 0.03], [0.5, 1.3, 0.35])

    def fine(values: np.ndarray) -> np.ndarray:
        return standardised(np.exp(stretch * values.clip(-4, 4))) if stretch else values

    def rounded(values: np.ndarray) -> np.ndarray:
        return np.round(fine(values) / narrow_step)

    def rating(values: np.ndarray) -> np.ndarray:
        return np.round(fine(values) / wide_step + cut)

    def floored(values: np.ndarray) -> np.ndarray:
        return fine(np.maximum(values, cut))

    def yes_or_no(values: np.ndarray) -> np.ndarray:
        return (values > cut).astype(float)

    scales = (fine, rounded, rating, floored, yes_or_no)
    return scales[rng.choice(len(scales), p=[0.6, 0.23, 0.07, 0.06, 0.04])]


def in_random_order(rng: Generator, tables: Sequence[np.ndarray], strengths: np.ndarray) -> Study:
    """Shuffle the columns, so that their order does not give the directions away."""
    order = rng.permutation(len(strengths))
    return Study([table[:, order] for table in tables], strengths[np.ix_(order, order)] != 0)
