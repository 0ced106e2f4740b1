"""Scores on others' data with a known graph: simulated BOLD, the light tunnel and Sachs.

The search's consensus is ``model.consensus()``. On the Sachs data the other methods get the paper's
`vote`, and on the other two `vote_on_pairs`, which keeps a pair as the search does.

The Sachs settings without targets take the first 707 cells of each condition, since the paper's
methods need equal lengths. Those methods have no shared environment to work with there, and on the
logarithms, noise in the ninth digit changes ICSL-ML's graph.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import metrics
from ..datasets import fetch_bold_simulation, fetch_light_tunnel, load_sachs
from ..errors import ICSLError
from .methods import LABELS, PEER_LABELS, SEARCHES, fit_icsl, fit_method, model_edges, peer_edges
from .real_data import Tables, equal_lengths, score_graphs
from .settings import WITH_TARGETS


class Case(NamedTuple):
    """What the methods are given, and the graph that everyone has."""

    data: Tables
    truth: pd.DataFrame | None
    interventions: Mapping[Any, Any] | None = None


class Graphs(NamedTuple):
    """What a method found, as booleans ``[..., effect, cause]``."""

    found: np.ndarray  # (m, p, p)
    unmarked: np.ndarray  # those of `found` whose direction it asserts
    consensus: np.ndarray  # (p, p)


def measure_bold(networks: Iterable[str], methods: Sequence[str]) -> pd.DataFrame:
    """Score each method on the ten subjects of each network."""
    datasets = {network: fetch_bold_simulation(network) for network in networks}
    cases = {network: Case(found.data, found.truth) for network, found in datasets.items()}
    return _measure(cases, methods, judge, vote_on_pairs)


def measure_tunnel(settings: Iterable[str], methods: Sequence[str]) -> pd.DataFrame:
    """Score each method on the light tunnel.

    ``"targets"`` has all experiments and their targets. ``"no-targets"`` has neither the targets
    nor the experiments with a constant column, which the peers cannot fit.
    """
    tunnel = fetch_light_tunnel()
    varied = {name: table for name, table in tunnel.data.items() if table.nunique().min() > 1}
    cases = {
        "targets": Case(tunnel.data, tunnel.truth, tunnel.interventions),
        "no-targets": Case(varied, tunnel.truth),
    }
    return _measure({name: cases[name] for name in settings}, methods, judge, vote_on_pairs)


def measure_sachs(settings: Iterable[str], methods: Sequence[str]) -> pd.DataFrame:
    """Score each method's consensus on the Sachs data, with the paper's vote and scores."""

    def score(truth: Any, graphs: Graphs) -> dict[str, float]:
        return score_graphs(truth, {"": graphs.consensus}).iloc[0].to_dict()

    return _measure({name: sachs_case(name) for name in settings}, methods, score, vote)


def sachs_case(setting: str) -> Case:
    """Raw intensities or logarithms: all cells with the drugs' targets, or 707 of each without."""
    sachs = load_sachs()
    data = sachs.data
    if setting.startswith("log"):
        data = {condition: cells.apply(np.log) for condition, cells in data.items()}
    if setting in WITH_TARGETS:
        return Case(data, sachs.truth, sachs.interventions)
    return Case(equal_lengths(data), sachs.truth)


def judge(truth: Any, graphs: Graphs) -> dict[str, float]:
    """F1, the share of unmarked edges that are wrong, and of true edges found and unmarked."""
    true, asserted = np.asarray(truth) != 0, graphs.unmarked.sum()
    right = (graphs.unmarked & true).sum()
    return {
        "individual F1": metrics.f1(true, graphs.found),
        "consensus F1": metrics.f1(true, graphs.consensus),
        "wrong": 1 - right / asserted if asserted else np.nan,
        "settled": right / (true.sum() * len(graphs.found)),
    }


def vote(found: np.ndarray) -> np.ndarray:
    """The paper's rule: an edge needs more than half the individuals. Cycles stay."""
    return found.mean(axis=0) > 0.5


def vote_on_pairs(found: np.ndarray) -> np.ndarray:
    """As `vote`, but a pair that most have is kept, in its commoner direction or, if tied, both."""
    shares = found.mean(axis=0)
    return vote(found) | (vote(found | found.swapaxes(1, 2)) & (shares >= shares.T))


def find_graphs(method: str, case: Case, voting: Callable[[np.ndarray], np.ndarray]) -> Graphs:
    """Fit one method. The search has its own consensus; the others get theirs by `voting`."""
    if method in PEER_LABELS:
        found, unmarked = peer_edges(fit_method(method, list(case.data.values())))
        return Graphs(found, unmarked, voting(found))
    model = fit_icsl(method, case.data, interventions=case.interventions)
    found, unmarked = model_edges(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        consensus = model.adjacency_matrix_ != 0 if method in SEARCHES else voting(found)
    return Graphs(found, unmarked, consensus)


def _measure(
    cases: Mapping[str, Case],
    methods: Sequence[str],
    score: Callable[[Any, Graphs], dict[str, float]],
    voting: Callable[[np.ndarray], np.ndarray],
) -> pd.DataFrame:
    runs = [
        (setting, method)
        for setting, case in cases.items()
        for method in dict.fromkeys(methods)
        if case.interventions is None or method in SEARCHES
    ]
    if not runs:
        raise ICSLError(f"Only the methods {' and '.join(SEARCHES)} can use the known targets.")
    with threadpool_limits(1):
        rows = [
            {"setting": setting, "method": LABELS[method]}
            | score(cases[setting].truth, find_graphs(method, cases[setting], voting))
            for setting, method in tqdm(runs, unit="fit", disable=None, leave=False)
        ]
    return pd.DataFrame(rows).round(3)
