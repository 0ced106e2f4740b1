"""How far the bootstrap, the tests, subgroups and diagnostics can be trusted."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from ..datasets import make_population
from ..errors import ICSLWarning
from ..estimator import ICSL
from . import association, differences
from .simulated_bold import simulate_bold

# (setting, measure, observations); a measure's value is the mean of all seeds' observations.
Observations = Iterator[tuple[str, str, Any]]

_DRAWS = 40  # about the fewest that can bound a 95% interval
_UNALIGNED = {"aligned": False, "n_samples": 500, "noise_std": (0.1, 0.5)}
# The population, and the block length if it is not the default.
_BOOTSTRAPS: dict[str, tuple[dict[str, Any], int | None]] = {
    "laplace": ({}, None),
    "samples-30": ({"n_samples": 30}, None),
    "unaligned": (_UNALIGNED | {"n_individuals": 4}, None),
    "AR(0.8), blocks": ({"autocorrelation": 0.8, "n_individuals": 4}, None),
    "AR(0.8), single rows": ({"autocorrelation": 0.8, "n_individuals": 4}, 1),
}
_COMPARISONS_PER_SEED = 10
_GROUP_SIZE = 10
_TIMED_DRAWS = (100, 5)  # ours, lingam's


def run(seeds: int = 10) -> pd.DataFrame:
    """Run every study on simulated populations.

    Parameters
    ----------
    seeds : int, default=10
        How many populations each setting draws.

    Returns
    -------
    DataFrame
        ``study``, ``setting``, ``measure``, ``value``, and the ``count`` of observations.
    """
    studies: dict[str, Callable[[int], Observations]] = {
        "bootstrap": _bootstrap,
        "population_edges": _population_edges,
        "undecided": _undecided,
        "compare_groups": _comparison,
        "associate": association.studies,
        "subgroups": _subgroups,
        "prevalence": differences.prevalence,
        "unrelated graphs": differences.unrelated_graphs,
        "population_effects": differences.population_effects,
        "shifts": differences.shifts,
        "diagnose": _diagnostics,
        "speed": _speed,
    }
    jobs = [(name, seed) for name in studies for seed in range(1 if name == "speed" else seeds)]
    gathered: dict[tuple[str, str, str], list[float]] = {}
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ICSLWarning)
        for name, seed in tqdm(jobs, desc="Calibration", disable=None):
            for setting, measure, values in studies[name](seed):
                gathered.setdefault((name, setting, measure), []).extend(np.ravel(values))
    rows = [(*key, np.mean(values), len(values)) for key, values in gathered.items() if values]
    return pd.DataFrame(rows, columns=["study", "setting", "measure", "value", "count"])


def _fit(data: Any, **settings: Any) -> ICSL:
    return ICSL(progress=False, **settings).fit(data)


def _bootstrap(seed: int) -> Observations:
    for setting, (knobs, block_length) in _BOOTSTRAPS.items():
        population = make_population(**knobs, random_state=seed)
        model = _fit(population.data, random_state=seed)
        edges = model.bootstrap(n_sampling=_DRAWS, block_length=block_length).edges()
        for measure, values in judge_intervals(edges, population.adjacency_matrices).items():
            yield setting, measure, values


def judge_intervals(edges: pd.DataFrame, strengths: np.ndarray) -> dict[str, np.ndarray]:
    """Hits and misses of a bootstrap's edge table."""
    truth = strengths[(edges["individual"], *_ends(edges))]
    covered = edges["low"].le(truth) & edges["high"].ge(truth)
    # A true edge that no draw found has no interval, and counts as a miss.
    unseen = np.zeros(np.count_nonzero(strengths) - np.count_nonzero(truth), dtype=bool)
    coverage = {"95% interval covers a true edge": np.r_[covered[truth != 0], unseen]}
    return coverage | _by_probability(edges, truth != 0)


def _ends(edges: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """The positions of the effects and of the causes, which are named x0, x1, ..."""
    return tuple(edges[end].str[1:].to_numpy(dtype=int) for end in ("effect", "cause"))


def _by_probability(edges: pd.DataFrame, true: np.ndarray) -> dict[str, np.ndarray]:
    return {
        f"true among probability {low} to {high}": true[
            edges["probability"].between(low, high, inclusive="right")
        ]
        for low, high in ((0.1, 0.5), (0.5, 0.9), (0.9, 1))
    }


def _population_edges(seed: int) -> Observations:
    few_rows = make_population(n_samples=30, n_structures=1, random_state=seed)
    cases = {
        "samples-30, one structure": (few_rows.data, few_rows.adjacency_matrices[0] != 0),
        "simulated BOLD": simulate_bold(random_state=seed),
    }
    for setting, (data, true) in cases.items():
        edges = _fit(data, random_state=seed).bootstrap(n_sampling=_DRAWS).population_edges()
        for measure, values in _by_probability(edges, true[_ends(edges)]).items():
            yield setting, measure, values


def _undecided(seed: int) -> Observations:
    settings: dict[str, dict[str, Any]] = {
        "laplace": {},
        "unaligned": _UNALIGNED,
        "unaligned gaussian": _UNALIGNED | {"environment": "gaussian"},
    }
    drawn = {name: make_population(**knobs, random_state=seed) for name, knobs in settings.items()}
    cases = {name: (each.data, each.adjacency_matrices != 0) for name, each in drawn.items()}
    # The others follow the model; these scans show what the marks are worth when it is wrong.
    cases["simulated BOLD"] = simulate_bold(random_state=seed)
    for setting, (data, true) in cases.items():
        model = _fit(data)
        found = np.stack(model.adjacency_matrices_) != 0
        marked = found & np.stack([model[name].undecided_ for name in model.individuals_])
        reversed_ = found & true.swapaxes(-1, -2)
        yield setting, "edges marked", marked[found]
        yield setting, "reversed among marked", reversed_[marked]
        yield setting, "reversed among unmarked", reversed_[found & ~marked]
        yield setting, "false or reversed among unmarked", (found & ~true)[found & ~marked]


def _comparison(seed: int) -> Observations:
    """Two groups share strong and borderline edges; the second may have three more."""
    labels = np.repeat([0, 1], _GROUP_SIZE)
    for repeat in range(_COMPARISONS_PER_SEED):
        rng = np.random.default_rng([seed, repeat])
        pairs = rng.permutation(np.argwhere(np.tri(6, k=-1)))
        common, extra = np.zeros((2, 6, 6))
        common[tuple(pairs[:4].T)] = 0.7
        common[tuple(pairs[4:8].T)] = 0.18
        extra[tuple(pairs[8:11].T)] = 0.5
        drives = make_population(
            6, 100, len(labels), edges_per_variable=0, standardize=False, random_state=rng
        )
        for setting, difference in (("groups alike", 0 * extra), ("three edges differ", extra)):
            data = [
                drive @ np.linalg.inv(np.eye(6) - common - label * difference).T
                for drive, label in zip(drives.data, labels, strict=True)
            ]
            table = _fit(data, random_state=seed).compare_groups(labels, n_permutations=999)
            flagged = np.zeros((6, 6), dtype=bool)
            flagged[_ends(table)] = table["differs"]
            yield setting, "any false positive", flagged[difference == 0].any()
            yield setting, "power", flagged[difference != 0]


def _subgroups(seed: int) -> Observations:
    settings: dict[str, dict[str, Any]] = {
        "laplace": {},
        "samples-30": {"n_samples": 30},
        "one structure": {"n_structures": 1},
        "all-different": {"n_structures": 9},
        "individuals-60": {"n_individuals": 60},
    }
    for setting, knobs in settings.items():
        population = make_population(**knobs, random_state=seed)
        groups = _fit(population.data).subgroups()
        score = adjusted_rand_score(population.structures, groups.labels)
        yield setting, "adjusted Rand index", score
        yield setting, "right number", groups.n_groups == len(set(population.structures))


def _diagnostics(seed: int) -> Observations:
    for rows in (100, 1000):
        model = _fit(make_population(n_samples=rows, random_state=seed).data)
        raised = [finding.raised for finding in model.diagnose().findings]
        yield f"samples-{rows}", "any false alarm", any(raised)


def _speed(seed: int) -> Observations:
    from lingam import MultiGroupDirectLiNGAM

    data = make_population(random_state=seed).data
    model, (ours, theirs) = _fit(data), _TIMED_DRAWS
    start = time.process_time()
    model.bootstrap(data, ours)
    middle = time.process_time()
    MultiGroupDirectLiNGAM().bootstrap(data, theirs)
    ratio = (middle - start) / (time.process_time() - middle)
    yield "laplace", f"CPU time of {ours} draws over {theirs} of lingam's", ratio
