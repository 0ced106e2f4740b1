"""The simulated settings, as keywords of `make_population`."""

from __future__ import annotations

from typing import Any

# The paper states neither its density nor its noise, and our copy of it does not show which of
# the swept values are its defaults. These values give scores like the ones it reports.
PAPER_CENTRE: dict[str, Any] = {
    "n_variables": 8,
    "n_samples": 100,
    "n_individuals": 9,
    "n_structures": 4,
    "noise_std": (0.0, 1.0),
    "edges_per_variable": 1.0,
    "standardize": False,
    "positive": True,
}
PAPER_ENVIRONMENTS = ("laplace", "gaussian")
PAPER_AXES = {
    "variables": ("n_variables", (6, 8, 10, 12)),
    "samples": ("n_samples", (50, 100, 500, 1000)),
    "individuals": ("n_individuals", (3, 5, 7, 9)),
    "structures": ("n_structures", (1, 2, 4, 8)),
}


def paper_setting(environment: str, axis: str, value: int) -> str:
    """Name a point of the paper's sweep. All four axes pass through one centre."""
    at_centre = PAPER_CENTRE[PAPER_AXES[axis][0]] == value
    return f"paper-{environment}" + ("" if at_centre else f"-{axis}-{value}")


PAPER: dict[str, dict[str, Any]] = {
    paper_setting(environment, axis, value): PAPER_CENTRE
    | {"environment": environment, keyword: value}
    for environment in PAPER_ENVIRONMENTS
    for axis, (keyword, values) in PAPER_AXES.items()
    for value in values
}

ACCURACY: dict[str, dict[str, Any]] = {
    "paper-laplace": PAPER["paper-laplace"],
    "paper-gaussian": PAPER["paper-gaussian"],
    "laplace": {},
    "gaussian": {"environment": "gaussian"},
    "samples-20": {"n_samples": 20},
    "samples-50": {"n_samples": 50},
    "samples-1000": {"n_samples": 1000},
    "individuals-3": {"n_individuals": 3, "n_structures": 3},
    "all-different": {"n_structures": 9},
    "shared-order": {"shared_order": True},
    "noisy": {"noise_std": (1.0, 2.0)},
    "dense": {"edges_per_variable": 3.0},
    "variables-30": {"n_variables": 30, "n_samples": 200},
    "unaligned": {"n_samples": 500, "noise_std": (0.1, 0.5), "aligned": False},
    "autocorrelated": {"autocorrelation": 0.8},
    "heavy-tailed-noise": {"noise": "student"},
    "correlated-environment": {"environment_correlation": 0.3},
    "partly-shared": {"n_unshared": 3},
    "empty": {"edges_per_variable": 0.0},
}

SETTINGS = PAPER | ACCURACY

# The one thing that any method is told about a setting.
LAGS = {"autocorrelated": 1}

# (variables, individuals, rows). "first-fit" starts with no compiled code.
SCALE = {
    "first-fit": (10, 9, 100),
    "reference": (10, 100, 200),
    "rows-x10": (10, 100, 2000),
    "individuals-x10": (10, 1000, 200),
    "variables-100": (100, 50, 1000),
}
