"""Ranges and counts, as the reports word them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..core.cleaning.waves import Season
from ..core.methods import METHODS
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


def may_bend(fit: Fit) -> bool:
    """Whether the fit looked for curves."""
    return fit.options.curves and METHODS[fit.options.method].fits_departures


def distortions(fit: Fit) -> str:
    """What can turn an edge round, of the things that this fit does not model."""
    return f"{'an interaction' if may_bend(fit) else 'a nonlinear effect'} or a hidden cause"
