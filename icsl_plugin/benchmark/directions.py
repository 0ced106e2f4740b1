"""How often a method points an edge the wrong way: on real cases, and on rough simulations.

On real cases, ICSL gets ``missing="drop"`` and ``constant="skip"``, and the peers get each
individual's complete rows and varying columns. With one lag, DirectLiNGAM and PC get the residuals
of a vector autoregression, which makes the first VARLiNGAM. The saved rows have each case.

In the rough simulations every true edge is a known direction, and ``false`` counts the unmarked
edges between variables that have no edge.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from . import rough
from .cases import KnownCase
from .methods import (
    LABELS,
    PEER_LABELS,
    WITH_OWN_LAGS,
    fit_icsl,
    fit_method,
    model_edges,
    peer_edges,
)
from .settings import ROUGH_STUDIES

_FAMILIES: dict[str, Any] = {
    "pair": rough.rough_pair,
    "table": rough.rough_table,
    "series": rough.rough_series,
    "aligned-series": partial(rough.rough_series, aligned=True),
    "diary": rough.rough_diary,
    "bold": rough.rough_bold,
}
_WITHOUT_TIME = ("tables", "pairs", "table", "pair")
_KEY = ["setting", "lags", "method"]
_COUNTS = ["linked", "guessed", "right", "reversed"]
COLUMNS = [*_KEY, "cases", *_COUNTS, "error"]


def measure_cases(
    suite: str, cases: Mapping[str, KnownCase], methods: Sequence[str]
) -> pd.DataFrame:
    """A row for each real case, method and number of lags."""
    fits = [(name, case, *fit) for name, case in cases.items() for fit in _fits(suite, methods)]
    # A pair without a known direction may well be linked.
    return _measure(fits).drop(columns="false")


def measure_rough(
    families: Iterable[str], methods: Sequence[str], seeds: int | None
) -> pd.DataFrame:
    """A row for each family, method and number of lags, summed over the family's studies."""
    fits = []
    for family in families:
        for seed in range(seeds or ROUGH_STUDIES[family]):
            case = KnownCase(*_FAMILIES[family](seed))
            fits += [(family, case, *fit) for fit in _fits(family, methods)]
    return _measure(fits)


def count_directions(
    known: np.ndarray, found: np.ndarray, unmarked: np.ndarray
) -> dict[str, float]:
    """Count, per individual, the edges [individual, effect, cause] on pairs of known direction."""
    # An undirected edge is one link, and a guess between its directions is right half the time.
    guesses = np.where(found & found.swapaxes(1, 2) & ~unmarked, 0.5, found)
    edges = {
        "linked": guesses * (known | known.T),
        "guessed": guesses * known,
        "right": unmarked & known,
        "reversed": unmarked & known.T,
        "false": unmarked & ~(known | known.T),
    }
    return {name: each.sum() / len(found) for name, each in edges.items()}


def totals(results: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Sum the saved rows, and give the share reversed and the best guess's share right."""
    counts = [column for column in ("cases", *_COUNTS, "false") if column in results]
    sums = results.groupby(by, sort=False)[counts].sum()
    shares = {
        "share reversed": sums["reversed"] / (sums["right"] + sums["reversed"]),
        "best guess": sums["guessed"] / sums["linked"],
    }
    return sums.drop(columns="guessed").round(1).join(pd.DataFrame(shares).round(2)).reset_index()


def _fits(kind: str, methods: Sequence[str]) -> list[tuple[int, str]]:
    if kind in _WITHOUT_TIME:
        return [(0, method) for method in dict.fromkeys(methods)]
    fits = product((0, 1), dict.fromkeys(methods))
    return [(lags, method) for lags, method in fits if lags or method not in WITH_OWN_LAGS]


def _measure(fits: Sequence[tuple[str, KnownCase, int, str]]) -> pd.DataFrame:
    with threadpool_limits(1):
        rows = [
            {"setting": setting, "lags": lags, "method": LABELS[method]}
            | _score(case, lags, method)
            for setting, case, lags, method in tqdm(fits, unit="fit", disable=None, leave=False)
        ]
    counts = ["cases", *_COUNTS, "false"]
    by_row = pd.DataFrame(rows, columns=[*_KEY, *counts, "error"]).groupby(_KEY, sort=False)
    return by_row[counts].sum().round(3).join(by_row["error"].first()).reset_index()


def _score(case: KnownCase, lags: int, method: str) -> dict[str, Any]:
    find = _find_with_peer if method in PEER_LABELS else _find_with_icsl
    try:
        found, unmarked = find(method, case.data, lags)
    except (ValueError, ArithmeticError) as error:
        # A method that refuses a case is a result, and must not end the suite.
        return {"cases": 0, "error": " ".join(f"{type(error).__name__}: {error}".split())}
    return {"cases": 1} | count_directions(case.known, found, unmarked)


def _find_with_icsl(method: str, data: Any, lags: int) -> tuple[np.ndarray, np.ndarray]:
    return model_edges(fit_icsl(method, data, lags, missing="drop", constant="skip"))


def _find_with_peer(method: str, data: Any, lags: int) -> tuple[np.ndarray, np.ndarray]:
    tables = [
        np.asarray(table, float) for table in (data.values() if isinstance(data, dict) else data)
    ]
    size = tables[0].shape[1]
    found, unmarked = np.zeros((2, len(tables), size, size), dtype=bool)
    # No peer can fit a constant column, so those who lack the same columns are fitted together.
    varying = np.array([pd.DataFrame(table).nunique() > 1 for table in tables])
    for columns in np.unique(varying[varying.sum(axis=1) > 1], axis=0):
        members = np.flatnonzero((varying == columns).all(axis=1))
        estimate = fit_method(method, [tables[member][:, columns] for member in members], lags)
        places = np.ix_(members, columns, columns)
        found[places], unmarked[places] = peer_edges(estimate)
    return found, unmarked
