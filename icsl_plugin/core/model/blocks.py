"""Some blocks of rows, in the form that the kernels take."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .environment import Covariates
from .study import Members, Study


class Blocks(NamedTuple):
    """k blocks, with all that a regression within one of them needs."""

    series: np.ndarray  # (width, N) the whole study's
    starts: np.ndarray  # (k,) each block's first row there
    lengths: np.ndarray  # (k,) its rows, gaps included
    used: np.ndarray  # (k,) the rows in use
    rows: np.ndarray  # (k,) effective rows
    shape_worth: np.ndarray  # (k,) as in `Study`
    grams: np.ndarray  # (k, width, width) the columns' correlations
    variances: np.ndarray  # (k, width) their diagonals, which are slow to read from them
    environment: np.ndarray  # (k, p, n) these two as in `Covariates`
    cross: np.ndarray  # (k, p, width + 1)
    companions: np.ndarray  # (width + 1, 2) as in `Columns`

    @classmethod
    def of(cls, study: Study, members: Members, covariates: Covariates | None = None) -> Blocks:
        rows = study.rows[members]
        if covariates is None:
            shape = len(rows), study.variables
            environment, cross = np.zeros((*shape, 0)), np.zeros((*shape, study.width + 1))
        else:
            environment, cross = covariates.values, covariates.cross
        return cls(
            study.series,
            study.borders[:-1][members],
            study.lengths[members],
            study.used[members],
            rows,
            study.shape_worth[members],
            study.grams[members],
            study.variances[members],
            environment,
            cross,
            study.columns.companions,
        )
