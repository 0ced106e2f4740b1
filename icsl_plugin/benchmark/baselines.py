"""The peers, from their own libraries. Each returns ``[individual, effect, cause]``.

A peer that estimates no strengths returns booleans, with both entries set for an edge that it
leaves undirected. A peer that estimates one graph for all returns that graph for everyone.

The peers run with their libraries' defaults, except as said here.

- PC uses Fisher's z at 0.05.
- BOSS has ``lambda_value=1``, which beat its default of 2 on trial seeds.
- CD-NOD tests at 0.05, with the individual as its context.
- MSS chooses within the equivalence class that BOSS finds on the pooled rows.
- J-PCMCI+ uses partial correlations at 0.01, no lags, and dummies for the individual and the row.
  It gets the row dummy by subtracting each row's mean over the individuals, which conditions every
  test on that dummy.
- PCMCI+ uses partial correlations at 0.01 and one lag. By default it runs only in the suite
  `series`. Like J-PCMCI+, it needs ``pip install tigramite``.

All independence tests are linear, which suits linear data. Where CD-NOD and MSS ask whether a
mechanism changes, the test is a Gaussian likelihood ratio on slopes, intercept and variance. The
peers that estimate one graph are on their own ground in `paper-laplace-structures-1`, where
everyone has the same.
"""

from __future__ import annotations

import contextlib
import io
import random
from collections.abc import Sequence
from typing import Any

import lingam
import numpy as np
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.PC import pc
from causallearn.search.PermutationBased.BOSS import boss
from causallearn.utils.cit import CIT_Base, register_ci_test

from . import sscm
from .mechanisms import Mechanisms
from .mss import fewest_shifts

Tables = Sequence[np.ndarray]

_TIGRAMITE_EDGES = ["-->", "o-o", "x-x"]  # directed, undirected, and in conflict


def fit_direct_lingam(tables: Tables) -> np.ndarray:
    return np.stack([lingam.DirectLiNGAM().fit(table).adjacency_matrix_ for table in tables])


def fit_ica_lingam(tables: Tables) -> np.ndarray:
    models = [lingam.ICALiNGAM(random_state=0).fit(table) for table in tables]
    return np.stack([model.adjacency_matrix_ for model in models])


def fit_multigroup(tables: Tables) -> np.ndarray:
    return np.stack(lingam.MultiGroupDirectLiNGAM().fit(list(tables)).adjacency_matrices_)


def fit_pc(tables: Tables) -> np.ndarray:
    return np.stack([_edges(pc(table, show_progress=False).G) for table in tables])


def fit_boss(tables: Tables) -> np.ndarray:
    # Half the default penalty did better than the default on one individual's few rows.
    return np.stack([_boss_pattern(table, penalty=1) for table in tables])


def fit_mss(tables: Tables) -> np.ndarray:
    pooled = np.vstack([table - table.mean(axis=0) for table in tables])
    return np.stack([fewest_shifts(_boss_pattern(pooled, penalty=2), tables)] * len(tables))


def fit_sscm(tables: Tables) -> np.ndarray:
    return sscm.fit(tables).strengths


def fit_cdnod(tables: Tables) -> np.ndarray:
    index = np.repeat(np.arange(len(tables)), [len(table) for table in tables])[:, None]
    register_ci_test(_IndividualTest.NAME, _IndividualTest)
    # cdnod draws progress bars whatever show_progress says.
    with contextlib.redirect_stderr(io.StringIO()):
        result = cdnod(np.vstack(tables), index, indep_test=_IndividualTest.NAME)
    return np.stack([_edges(result.G)[:-1, :-1]] * len(tables))


def fit_jpcmci(tables: Tables) -> np.ndarray:
    """J-PCMCI+ without lags. The tables must be equally long."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr_mult import ParCorrMult
    from tigramite.jpcmciplus import JPCMCIplus

    # Removing each row's mean over individuals is regressing on the time dummy, which tigramite
    # would otherwise do in every test with one column per row.
    residuals = np.stack(tables) - np.mean(tables, axis=0)
    count, rows, size = residuals.shape
    dummies = np.repeat(np.eye(count)[:, None, :], rows, axis=1)
    columns = {variable: [(variable, 0)] for variable in range(size)}
    columns[size] = [(size + individual, 0) for individual in range(count)]
    frame = DataFrame(
        dict(enumerate(np.concatenate([residuals, dummies], axis=2))),
        vector_vars=columns,
        analysis_mode="multiple",
        var_names=[str(variable) for variable in columns],
    )
    search = JPCMCIplus(
        dataframe=frame,
        cond_ind_test=ParCorrMult(),
        node_classification=dict.fromkeys(range(size), "system") | {size: "space_dummy"},
    )
    links = search.run_jpcmciplus(tau_min=0, tau_max=0)["graph"][:size, :size, 0]
    return np.stack([np.isin(links.T, _TIGRAMITE_EDGES)] * count)


def fit_pcmci(tables: Tables, lags: int) -> np.ndarray:
    """The same-row edges of PCMCI+, for each individual."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    graphs = []
    for table in tables:
        # tigramite takes no NaN, but leaves out the rows that hold a flag.
        flag = np.nanmin(table) - np.nanmax(np.abs(table)) - 1
        frame = DataFrame(np.nan_to_num(table, nan=flag), missing_flag=flag)
        links = PCMCI(frame, ParCorr()).run_pcmciplus(tau_min=0, tau_max=lags)["graph"][:, :, 0]
        graphs.append(np.isin(links.T, _TIGRAMITE_EDGES))
    return np.stack(graphs)


class _IndividualTest(CIT_Base):
    """Linear tests in which the last column labels the individual.

    Plain Fisher's z would read the label as a quantity, and see no change of slope or variance.
    """

    NAME = "icsl_individuals"

    def __init__(self, data: np.ndarray, **options: Any) -> None:
        super().__init__(data, **options)
        self.method = self.NAME
        values, labels = data[:, :-1], data[:, -1]
        self._label = values.shape[1]
        self._pooled = Mechanisms([values])
        self._apart = Mechanisms([values[labels == label] for label in np.unique(labels)])

    def __call__(self, first: int, second: int, condition_set: Any = ()) -> float:
        given = [variable for variable in condition_set if variable != self._label]
        if self._label in (first, second):
            return self._apart.change_p_value(min(first, second), given)
        mechanisms = self._apart if self._label in condition_set else self._pooled
        return mechanisms.independence_p_value(first, second, given)


def _boss_pattern(table: np.ndarray, penalty: float) -> np.ndarray:
    # BOSS shuffles with the global generator and takes no seed.
    state = random.getstate()
    random.seed(0)
    try:
        return _edges(boss(table, parameters={"lambda_value": penalty}, verbose=False))
    finally:
        random.setstate(state)


def _edges(graph: Any) -> np.ndarray:
    """causal-learn marks an arrowhead at i with graph[i, j] = 1, and a tail with -1."""
    marks = graph.graph
    return (marks == 1) | ((marks == -1) & (marks.T == -1))
