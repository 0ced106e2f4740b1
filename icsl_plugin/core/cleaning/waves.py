"""A season as regressors: the sines and cosines of its period and of its harmonics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

OWN_PHASE_ROWS = 40  # a run this long has its own phase; shorter ones continue each other


class Season(NamedTuple):
    period: float  # in rows
    harmonics: int  # 1 is a sine; more make it square or peaked. 0: a stimulus, which is left in


def as_seasons(stored: np.ndarray | None) -> tuple[Season, ...]:
    """Those to take out, from the (k, 2) array that an `Estimate` holds."""
    return tuple(Season(float(p), int(h)) for p, h in (() if stored is None else stored) if h)


def frequencies(seasons: Sequence[Season]) -> np.ndarray:
    """In cycles per row, each once: every first harmonic, then every second, and so on."""
    lines = sorted((k, k / period) for period, count in seasons for k in range(1, count + 1))
    return np.array(list({round(line, 10): line for _, line in lines}.values()))


def waves(rows: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """(rows, 2 * lines): a cosine and a sine at each frequency, which together take any phase."""
    angles = 2 * np.pi * rows[:, None] * lines
    # At a period of two rows the sine is zero, and its rounding must not pass for a regressor.
    sines = np.sin(angles) * ~np.isclose(lines, 0.5, rtol=1e-9)
    return np.stack([np.cos(angles), sines], axis=2).reshape(len(rows), 2 * len(lines))
