"""Every method of the benchmark behind one call."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from ..estimator import ICSL

ICSL_LABELS = {DEFAULT_METHOD: "ICSL search", "j": "ICSL-J", "ml": "ICSL-ML"}
BOLD_METHOD = "search-bold"
PEER_LABELS = {
    "direct-lingam": "DirectLiNGAM",
    "ica-lingam": "ICA-LiNGAM",
    "multigroup": "MultiGroup",
    "pc": "PC",
    "boss": "BOSS",
    "cdnod": "CD-NOD",
    "mss": "MSS",
    "jpcmci": "J-PCMCI+",
    "sscm": "SSCM",
    "pcmci": "PCMCI+",
}
# These peers model the past themselves, and run by default only on series.
WITH_OWN_LAGS = ("pcmci",)
NEEDING_TIGRAMITE = ("jpcmci", "pcmci")
LABELS = ICSL_LABELS | {BOLD_METHOD: "ICSL search, skew and feedback"} | PEER_LABELS
# What a user who knows that the data are BOLD would say.
_VARIANTS: dict[str, dict[str, Any]] = {BOLD_METHOD: {"skew": "positive", "feedback": True}}
SEARCHES = (DEFAULT_METHOD, *_VARIANTS)


def fit_icsl(
    method: str,
    data: Any,
    lags: int = 0,
    interventions: Mapping[Any, Any] | None = None,
    **options: Any,
) -> ICSL:
    """Fit one of our own methods, without its warnings."""
    from ..estimator import ICSL

    model = ICSL(lags=lags, progress=False, **_VARIANTS.get(method, {"method": method}), **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(data, interventions=interventions)


def fit_method(method: str, tables: Sequence[Any], lags: int = 0) -> np.ndarray:
    """Fit one method, without its warnings, and return ``[individual, effect, cause]``.

    With `lags`, the peers get each individual's autoregression residuals, as in VARLiNGAM.
    They never get a row with a missing value.
    """
    arrays = [np.asarray(table, dtype=float) for table in tables]
    if method not in PEER_LABELS:
        return np.stack(fit_icsl(method, arrays, lags).adjacency_matrices_)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from . import baselines

        fit = getattr(baselines, f"fit_{method.replace('-', '_')}")
        if method in WITH_OWN_LAGS:
            return fit(arrays, lags)
        return fit([_innovations(table, lags) if lags else _complete(table) for table in arrays])


def peer_edges(estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A peer's edges, and those of them that it does not leave undirected."""
    found = estimate != 0
    undirected = found & found.swapaxes(1, 2) & (estimate.dtype == bool)
    return found, found & ~undirected


def model_edges(model: ICSL) -> tuple[np.ndarray, np.ndarray]:
    """A fit's same-row edges, and those of them that it does not mark as undecided."""
    found = np.stack(model.adjacency_matrices_) != 0
    return found, found & ~np.stack([model[name].undecided_ for name in model.individuals_])


def _complete(table: np.ndarray) -> np.ndarray:
    return table[~np.isnan(table).any(axis=1)]


def _innovations(table: np.ndarray, lags: int) -> np.ndarray:
    earlier = [table[lags - lag : -lag] for lag in range(1, lags + 1)]
    rows = _complete(np.column_stack([table[lags:], np.ones(len(table) - lags), *earlier]))
    present, past = np.hsplit(rows, [table.shape[1]])
    return present - past @ np.linalg.lstsq(past, present, rcond=None)[0]
