"""Ranges and counts, as the reports word them."""

from __future__ import annotations

import numpy as np

from .fit import Fit


def among(fit: Fit, words: str) -> str:
    """Words about the individuals, which are left unsaid if there is only one."""
    return "" if fit.population.is_single else words


def span(values: np.ndarray) -> str:
    low, high = round(values.min()), round(values.max())
    return f"{low}" if low == high else f"{low} to {high}"
