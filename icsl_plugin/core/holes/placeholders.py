"""Stand-ins for the holes, until the tables are clean enough to be completed properly."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..types import Recording


def with_placeholders(recording: Recording) -> Recording:
    """Mark as holes the values that are NaN in a row that holds others.

    Each then repeats its column's last value. That keeps the column's range, drift and order.
    """
    table = recording.values
    missing = np.isnan(table)
    if not missing.any() or not (holes := missing & ~missing.all(axis=1, keepdims=True)).any():
        return recording
    rows = np.where(missing, missing.argmin(axis=0), np.arange(len(table))[:, None])
    repeated = np.take_along_axis(table, np.maximum.accumulate(rows), axis=0)
    return replace(recording, values=np.where(holes, np.nan_to_num(repeated), table), holes=holes)
