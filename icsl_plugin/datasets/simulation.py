"""Populations drawn from the model, with their true graphs."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import ICSLError

# Each draws with mean 0 and variance 1.
_DISTRIBUTIONS = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "laplace": lambda rng, shape: rng.laplace(size=shape) / np.sqrt(2),
    "student": lambda rng, shape: rng.standard_t(3, size=shape) / np.sqrt(3),
}
_STRENGTHS = (0.5, 1.2)


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedPopulation:
    """What `make_population` returns.

    Attributes
    ----------
    data : list of m ndarrays of shape (n, p)
        One table per individual, ready for ``ICSL.fit``.
    adjacency_matrices : ndarray of shape (m, p, p)
        The true strengths ``[individual, effect, cause]``, in the units of `data`.
    structures : ndarray of shape (m,)
        Which structure each individual has.
    environment : ndarray of shape (n, p), or None if unaligned
        The shared environment; zero for the variables that have no shared part.
    """

    data: list[np.ndarray]
    adjacency_matrices: np.ndarray
    structures: np.ndarray
    environment: np.ndarray | None

    def __repr__(self) -> str:
        rows, variables = self.data[0].shape
        return (
            f"SimulatedPopulation(individuals={len(self.data)}, rows={rows}, "
            f"variables={variables}, structures={len(set(self.structures))})"
        )


def make_population(
    n_variables: int = 10,
    n_samples: int = 100,
    n_individuals: int = 9,
    n_structures: int = 4,
    environment: str = "laplace",
    noise_std: float | tuple[float, float] = (0.3, 1.0),
    edges_per_variable: float = 1.5,
    *,
    shared_order: bool = False,
    aligned: bool = True,
    standardize: bool = True,
    positive: bool = False,
    autocorrelation: float = 0.0,
    noise: str = "gaussian",
    environment_correlation: float = 0.0,
    n_unshared: int = 0,
    random_state: Any = 0,
) -> SimulatedPopulation:
    """Draw individuals that follow ``x_i = B_i x_i + s + e_i``.

    ``s`` is an environment of unit variance shared by all, and ``e_i`` private noise. Each
    strength is drawn for each individual, with a size between 0.5 and 1.2. The columns are in
    random order, so that their position says nothing about the graph.

    Parameters
    ----------
    n_variables, n_samples, n_individuals : int
        Columns, rows per individual, and individuals.
    n_structures : int, default=4
        How many edge sets are drawn; the individuals take them in turn. With more structures
        than individuals, everyone has their own.
    environment : {"laplace", "gaussian", "student"}, default="laplace"
        The distribution of ``s``. ``"student"`` is Student's t with 3 degrees of freedom.
    noise_std : float or (float, float), default=(0.3, 1.0)
        The range from which each individual's and variable's noise deviation is drawn.
    edges_per_variable : float, default=1.5
        The expected number of edges over `n_variables`, up to a complete graph.
    shared_order : bool, default=False
        Whether all structures follow one causal order.
    aligned : bool, default=True
        If False, every individual draws an environment of their own.
    standardize : bool, default=True
        Scale each column to variance 1, so that variances do not give the causal order away.
        Columns are centred either way.
    positive : bool, default=False
        Make all strengths positive, as in the paper, instead of giving them random signs.
    autocorrelation : float, default=0.0
        The AR(1) coefficient of environment and noise. Their variances stay the same.
    noise : {"gaussian", "laplace", "student"}, default="gaussian"
        The distribution of ``e_i``. The model assumes the first.
    environment_correlation : float, default=0.0
        The correlation between any two components of ``s``. The model assumes none.
    n_unshared : int, default=0
        How many variables have no shared part: each individual draws their own ``s`` there.
    random_state : int, Generator, RandomState or None, default=0

    Returns
    -------
    SimulatedPopulation
        With ``data``, ``adjacency_matrices``, ``structures`` and ``environment``.

    Examples
    --------
    >>> make_population(n_variables=5, n_individuals=3)
    SimulatedPopulation(individuals=3, rows=100, variables=5, structures=3)
    """
    _check_count("n_variables", n_variables, 2)
    _check_count("n_samples", n_samples, 2)
    _check_count("n_individuals", n_individuals, 1)
    _check_count("n_structures", n_structures, 1)
    _check_count("n_unshared", n_unshared, 0)
    _require(n_unshared <= n_variables, "n_unshared", "at most n_variables", n_unshared)
    _check_number("edges_per_variable", edges_per_variable, np.inf)
    _check_number("autocorrelation", autocorrelation, 1)
    _check_number("environment_correlation", environment_correlation, 1)
    for name, value in {"environment": environment, "noise": noise}.items():
        known = list(_DISTRIBUTIONS)
        _require(value in known, name, f"one of {', '.join(map(repr, known))}", value)
    low, high = _noise_range(noise_std)

    rng = _generator(random_state)
    shape = (n_samples, n_variables)
    n_structures = min(n_structures, n_individuals)
    edge_sets = _draw_edge_sets(rng, n_structures, n_variables, edges_per_variable, shared_order)
    structures = np.arange(n_individuals) % n_structures
    private = rng.permutation(n_variables) < (n_unshared if aligned else n_variables)

    def draw_series(distribution: str, correlation: float = 0.0) -> np.ndarray:
        values = _DISTRIBUTIONS[distribution](rng, shape)
        if correlation:
            common = _DISTRIBUTIONS[distribution](rng, (n_samples, 1))
            values = np.sqrt(1 - correlation) * values + np.sqrt(correlation) * common
        return _autocorrelate(values, autocorrelation)

    shared = draw_series(environment, environment_correlation) * ~private
    data, matrices = [], []
    for structure in structures:
        matrix = rng.uniform(*_STRENGTHS, (n_variables, n_variables))
        if not positive:
            matrix *= rng.choice([-1.0, 1.0], matrix.shape)
        matrix = np.where(edge_sets[structure], matrix, 0.0)
        drive = shared + draw_series(noise) * rng.uniform(low, high, n_variables)
        if private.any():
            drive += draw_series(environment, environment_correlation) * private
        table = drive @ np.linalg.inv(np.eye(n_variables) - matrix).T
        table -= table.mean(axis=0)
        if standardize:
            scale = table.std(axis=0)
            table /= scale
            matrix *= scale / scale[:, None]
        data.append(table)
        matrices.append(matrix)
    return SimulatedPopulation(data, np.stack(matrices), structures, shared if aligned else None)


def _draw_edge_sets(
    rng: np.random.Generator, count: int, size: int, edges_per_variable: float, shared_order: bool
) -> np.ndarray:
    """Erdős–Rényi DAGs as masks ``[structure, effect, cause]``."""
    ranks = np.array([rng.permutation(size) for _ in range(1 if shared_order else count)])
    allowed = ranks[:, :, None] > ranks[:, None, :]
    return allowed & (rng.random((count, size, size)) < edges_per_variable / ((size - 1) / 2))


def _autocorrelate(values: np.ndarray, coefficient: float) -> np.ndarray:
    if coefficient:
        values[1:] *= np.sqrt(1 - coefficient**2)
        for row in range(1, len(values)):
            values[row] += coefficient * values[row - 1]
    return values


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        _check_count("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def _noise_range(noise_std: Any) -> tuple[float, float]:
    ends = list(noise_std) if np.iterable(noise_std) else [noise_std, noise_std]
    sound = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    _require(
        sound and 0 <= ends[0] <= ends[1] < np.inf,
        "noise_std",
        "a number from 0, or a pair (low, high) with 0 <= low <= high",
        noise_std,
    )
    return ends[0], ends[1]


def _check_count(name: str, value: Any, least: int) -> None:
    sound = isinstance(value, Integral) and int(value) >= least
    _require(sound, name, f"a whole number from {least}", value)


def _check_number(name: str, value: Any, limit: float) -> None:
    expected = "a number from 0" + (f" and below {limit}" if np.isfinite(limit) else "")
    _require(isinstance(value, Real) and 0 <= float(value) < limit, name, expected, value)


def _require(sound: bool, name: str, expected: str, value: Any) -> None:
    if not sound:
        raise ICSLError(f"{name} must be {expected}; got {value!r}.")
