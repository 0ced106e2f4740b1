"""Ranges and counts, as the reports word them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..core.cleaning.waves import Season
from ..data.names import listing
from ..data.periods import describe_period
from .fit import Fit


def among(fit: Fit, words: str) -> str:
    """Words about the individuals, which are left unsaid if there is only one."""
    return "" if fit.population.is_single else words


def periods(fit: Fit, seasons: Iterable[Season]) -> str:
    return listing((describe_period(each.period, fit.population) for each in seasons), 8, str)


def span(values: np.ndarray) -> str:
    low, high = round(values.min()), round(values.max())
    return f"{low}" if low == high else f"{low} to {high}"
