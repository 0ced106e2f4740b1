"""The suites' settings. Those of the sweeps are keywords of `make_population`."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

# The centre of the sweep is our choice, as are the density and the noise, which the paper does
# not state. These values give scores like the ones it reports.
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
    "samples-10": {"n_samples": 10, "n_individuals": 40},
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

# For the suite `speed`. With little Gaussian noise the drives stay as DirectLiNGAM needs them.
ONE_TABLE: dict[str, dict[str, Any]] = {
    "one-table": {"n_individuals": 1, "n_structures": 1, "n_samples": 1000, "noise_std": (0.1, 0.5)}
}

SETTINGS = PAPER | ACCURACY | ONE_TABLE

# The one thing that any method is told about a setting.
LAGS = {"autocorrelated": 1}

# The settings of the suites `tunnel` and `sachs` in which the search is told the targets.
WITH_TARGETS = ("targets", "raw-targets", "log-targets")

# The suites of real cases with known directions. Their settings are the user's files.
CASE_SUITES = ("series", "tables", "pairs")
# How many studies of each rough family are drawn: more where a study has few edges.
ROUGH_STUDIES = {
    "pair": 100,
    "table": 40,
    "series": 30,
    "aligned-series": 10,
    "diary": 6,
    "bold": 6,
}


class Workload(NamedTuple):
    """One timed fit of the suite `scale`."""

    variables: int
    individuals: int
    rows: int
    # From `make_population`, drawn with DENSE_SCANS, or the user's scans, cut to at most this size.
    data: Literal["population", "bold", "real"] = "population"
    threads: int | None = None  # None: as many as the command was given
    peer: str | None = None  # None: the default search
    cold: bool = False  # it starts with no compiled code


# Keywords of `simulate_bold`. Like scans of a film, these are strongly correlated, share part of
# their input, and are worth about a sixth of their rows.
DENSE_SCANS: dict[str, Any] = {
    "edges_per_variable": 5.0,
    "strengths": (0.1, 0.5),
    "band": (0.005, 0.05),
    "stimulus": 0.15,
}
IMPORTS = {
    "import": "from icsl_plugin import ICSL",
    "import-lingam": "from lingam import MultiGroupDirectLiNGAM",
}
SCALE = {
    "first-fit-lingam": Workload(10, 9, 100, threads=1, peer="multigroup"),
    "first-fit": Workload(10, 9, 100, cold=True),
    "reference": Workload(10, 100, 200),
    "rows-x10": Workload(10, 100, 2000),
    "individuals-x10": Workload(10, 1000, 200),
    "variables-30": Workload(30, 50, 1000, threads=2),
    "variables-30-one-thread": Workload(30, 50, 1000, threads=1),
    "variables-100": Workload(100, 50, 1000, threads=2),
    "variables-100-one-thread": Workload(100, 50, 1000, threads=1),
    "regions-100": Workload(100, 20, 380, data="bold"),
    "regions-100-lasso": Workload(100, 20, 380, data="bold", threads=1, peer="graphical-lasso"),
    "regions-268": Workload(268, 20, 380, data="bold"),
    "variables-400": Workload(400, 200, 500),
    "real-100": Workload(100, 20, 380, data="real"),
    "real-100-lasso": Workload(100, 20, 380, data="real", threads=1, peer="graphical-lasso"),
    "real-150": Workload(150, 20, 380, data="real", threads=2),
    "real-150-one-thread": Workload(150, 20, 380, data="real", threads=1),
    "real-268": Workload(268, 20, 380, data="real"),
}
NEEDING_SCANS = [name for name, work in SCALE.items() if work.data == "real"]
# The setting whose time each one's is divided by.
REFERENCES = {
    "import-lingam": "import",
    "first-fit": "first-fit-lingam",
    "rows-x10": "reference",
    "individuals-x10": "reference",
    "variables-30-one-thread": "variables-30",
    "variables-100-one-thread": "variables-100",
    "regions-100-lasso": "regions-100",
    "regions-268": "regions-100",
    "variables-400": "variables-100",
    "real-100-lasso": "real-100",
    "real-150-one-thread": "real-150",
    "real-268": "real-100",
}
