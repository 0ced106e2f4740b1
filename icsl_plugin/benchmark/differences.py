"""Whether a fit says truly who differs: in an edge, as a subgroup, from zero, or in a mechanism."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.signal import lfilter

from ..datasets import make_population
from ..estimator import ICSL

Observations = Iterator[tuple[str, str, Any]]  # as in `calibration`

_STUDIES_PER_SEED = 10
_SLOW_STUDIES_PER_SEED = 5
_WARM_UP = 100  # rows, after which a series has forgotten its start
_LEVEL = 0.05
_CROSS_LAG = 0.08
_NOISES = {  # a distribution, and the rows' autocorrelation
    "Gaussian": ("normal", 0.0),
    "Laplace": ("laplace", 0.0),
    "exponential": ("exponential", 0.0),
    "AR(0.7)": ("normal", 0.7),
    "AR(0.9)": ("normal", 0.9),
}


def prevalence(seed: int) -> Observations:
    """Forty people with 60 rows share three edges, and some of them have a fourth of 0.45."""
    for repeat in range(_SLOW_STUDIES_PER_SEED):
        rng = np.random.default_rng([seed, repeat])
        pairs = rng.permutation(np.argwhere(np.tri(6, k=-1)))
        effect, cause = pairs[3]
        for holders in (8, 16, 32):
            holds, strengths = np.arange(40) < holders, np.zeros((40, 6, 6))
            strengths[:, pairs[:3, 0], pairs[:3, 1]] = 0.6
            strengths[holds, effect, cause] = 0.45
            mixing = np.linalg.inv(np.eye(6) - strengths).swapaxes(1, 2)
            model = ICSL(progress=False).fit(rng.laplace(size=(40, 60, 6)) @ mixing)
            found = np.array(model.adjacency_matrices_) != 0
            linked = found[:, effect, cause] | found[:, cause, effect]
            yield f"{holders} of 40", "holders linked", linked[holds]
            yield f"{holders} of 40", "others linked", linked[~holds]


def unrelated_graphs(seed: int) -> Observations:
    """Ten people with 100 slow rows each, and no graph in common."""
    for repeat in range(_SLOW_STUDIES_PER_SEED):
        rng = np.random.default_rng([seed, repeat])
        population = make_population(
            10, 100, 10, 10, aligned=False, autocorrelation=0.7, random_state=rng
        )
        model = ICSL(progress=False).fit(population.data)
        yield "AR(0.7)", "edges with a shared level", model.edges()["level"] != "individual"
        yield "AR(0.7)", "any subgroup", 1 < model.subgroups().n_groups < 10


def population_effects(seed: int) -> Observations:
    """Eighty people with 50 rows: inertia that varies between them, and one weak cross-lag."""
    means = 0.3 * np.eye(5)
    means[1, 0] = _CROSS_LAG
    for repeat in range(_STUDIES_PER_SEED):
        rng = np.random.default_rng([seed, repeat])
        strengths = means + np.eye(5) * rng.normal(0, 0.1, (80, 5, 5))
        values = rng.normal(size=(80, _WARM_UP + 50, 5))
        for row in range(1, values.shape[1]):
            values[:, row] += np.einsum("iec,ic->ie", strengths, values[:, row - 1])
        table = ICSL(lags=1, progress=False).fit(values[:, _WARM_UP:]).population_effects()
        effects, causes = (table[end].str[1:].astype(int) for end in ("effect", "cause"))
        truth = means[effects, causes] * table["lag"]
        found, covers = table["p_value"] <= _LEVEL, table["low"].le(truth) & table["high"].ge(truth)
        yield "80 × 50", "any false positive", found[truth == 0].any()
        yield "80 × 50", "power", found[truth == _CROSS_LAG]
        yield "80 × 50", "95% interval covers a cross-lag", covers[effects != causes]
        yield "80 × 50", "95% interval covers an inertia", covers[effects == causes]


def shifts(seed: int) -> Observations:
    """Six conditions of 200 rows: all alike, or with one noise's deviation doubled."""
    for repeat in range(_STUDIES_PER_SEED):
        rng = np.random.default_rng([seed, repeat])
        strengths = np.tril(rng.random((6, 6)) < 0.4, -1) * rng.uniform(0.4, 0.9, (6, 6))
        mixing = np.linalg.inv(np.eye(6) - strengths).T
        for setting, (distribution, memory) in _NOISES.items():
            noise = getattr(rng, distribution)(size=(6, _WARM_UP + 200, 6))
            drives = lfilter([1], [1, -memory], noise, axis=1)[:, _WARM_UP:]
            alike = ICSL(progress=False).fit(drives @ mixing, interventions={}).shifts()
            yield setting, "any false positive", not alike.empty
            drives[0, :, 3] += drives[0, :, 3] - drives[0, :, 3].mean()
            found = ICSL(progress=False).fit(drives @ mixing, interventions={}).shifts()
            planted = found.query("individual == 0 and variable == 'x3' and change == 'variance'")
            yield setting, "power", not planted.empty
