"""The rows that were left out, in the user's labels.

Where rows are paired by time, a row's number counts the moments that anyone has.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..core.types import ARTEFACTS, Estimate
from ..data.population import Population
from ..data.row_times import given_rows, row_times


def artefact_table(population: Population, estimate: Estimate) -> pd.DataFrame:
    found = np.zeros((0, 4), int) if estimate.artefacts is None else estimate.artefacts
    who, rows, variables, reasons = found.T
    cells = list(zip(who, rows, strict=True))
    times = row_times(population) if cells else None
    # The blank rows that fill gaps in time are not in the user's tables, and are not counted.
    numbers = [given.cumsum() - 1 for given in given_rows(population)] if cells else []
    table = pd.DataFrame(
        {
            "individual": pd.Series(population.individuals).array.take(who),
            "row": np.array([numbers[i][row] for i, row in cells], dtype=rows.dtype),
            "time": [None if times is None else times[i][row] for i, row in cells],
            "variable": np.array(population.variables, object)[variables],
            "size": np.nan if estimate.artefact_sizes is None else estimate.artefact_sizes,
            "reason": np.array(ARTEFACTS, object)[reasons],
        }
    )
    return table.take(np.lexsort((rows, who))).reset_index(drop=True)
