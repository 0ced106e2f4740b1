"""Every method of the benchmark behind one call."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

ICSL_LABELS = {"search": "ICSL search", "j": "ICSL-J", "ml": "ICSL-ML"}
PEER_LABELS = {
    "direct-lingam": "DirectLiNGAM",
    "ica-lingam": "ICA-LiNGAM",
    "multigroup": "MultiGroup",
    "pc": "PC",
    "boss": "BOSS",
    "cdnod": "CD-NOD",
    "mss": "MSS",
    "jpcmci": "J-PCMCI+",
}
LABELS = ICSL_LABELS | PEER_LABELS


def fit_method(method: str, tables: Sequence[Any], lags: int = 0) -> np.ndarray:
    """Fit one method, without its warnings, and return ``[individual, effect, cause]``.

    With `lags`, the peers get each individual's autoregression residuals, as in VARLiNGAM.
    """
    arrays = [np.asarray(table, dtype=float) for table in tables]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if method in ICSL_LABELS:
            from ..estimator import ICSL

            return np.stack(ICSL(method, lags=lags, progress=False).fit(arrays).adjacency_matrices_)
        from . import baselines

        fit = getattr(baselines, f"fit_{method.replace('-', '_')}")
        return fit([_innovations(table, lags) for table in arrays] if lags else arrays)


def _innovations(table: np.ndarray, lags: int) -> np.ndarray:
    present = table[lags:]
    past = np.column_stack(
        [np.ones(len(present)), *(table[lags - lag : -lag] for lag in range(1, lags + 1))]
    )
    return present - past @ np.linalg.lstsq(past, present, rcond=None)[0]
