"""The check that stops the explorer's code from giving another model than the one on show."""

from __future__ import annotations

import hashlib

import numpy as np

from ..errors import ICSLError
from ..results.fit import Fit

_DIGITS = 6  # of each half of a checksum


def checksum(fit: Fit) -> str:
    """Of the data and of the edges. Strengths are left out: their last digits vary by machine."""
    population = fit.population
    # Adding zero gives -0.0 the bytes of 0.0, and a NaN may have many forms.
    tables = (*population.tables, *(population.confounds or ()))
    data = [np.nan_to_num(table, nan=np.inf) + 0.0 for table in tables]
    labels = "\0".join(map(str, (*population.individuals, *population.variables)))
    parts = [np.frombuffer(labels.encode(errors="replace"), np.uint8), *data]
    return _digest(parts) + _digest([fit.estimate.strengths_by_lag() != 0, fit.estimate.undecided])


def require_checksum(fit: Fit, expected: str) -> None:
    found = checksum(fit)
    if found[:_DIGITS] != expected[:_DIGITS]:
        raise ICSLError(
            "These are not the data that were explored. Pass those as the second argument, or "
            "take the model on show from the explorer's attribute 'model'."
        )
    if found != expected:
        raise ICSLError(
            "These data now give other graphs than the explorer showed: the settings differ, or "
            "another release fitted them. Take the model on show from the explorer's attribute "
            "'model', or call fit() to accept the new graphs."
        )


def _digest(arrays: list[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:_DIGITS]
