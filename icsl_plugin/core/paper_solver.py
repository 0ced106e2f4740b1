"""The paper's methods, behind the interface that all methods share."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .evidence.hearing import Hearing
from .evidence.marks import mark
from .evidence.record import record_of
from .evidence.reversals import Reversals
from .model.graphs import Graphs
from .model.study import Study
from .paper import fit_paper
from .score.total import Score
from .search.sweeps import refit
from .types import Solution


def solve(study: Study) -> Solution:
    """Every design must have the same rows in use."""
    options, size, used = study.options, study.variables, study.paired_present[0] > 0
    data = np.ascontiguousarray(study.paired_series[:, :, used].swapaxes(1, 2))
    current, past = data[:, :, :size], data[:, :, size:]
    found = fit_paper(
        current, past, study.common, study.constraints, options.method, options.sparsity
    )
    errors = found.errors / np.sqrt(study.worth)[:, None, None]
    found = replace(found, errors=errors, rows=study.rows)
    if study.aligned:
        environment = np.zeros((len(used), size))
        environment[used] = found.environment
        found = replace(found, environment=environment)
    else:
        found = replace(found, environment=None, loadings=None, noise=None)
    return found if study.resampled else _marked(study, found)


def _marked(study: Study, solution: Solution) -> Solution:
    """With the default method's marks, on these graphs."""
    graphs = Graphs.empty(study)
    graphs.orders[:], graphs.edges[:] = solution.orders, solution.coefficients != 0
    refit(graphs, afresh=True)
    hearing = Hearing(Reversals(graphs, Score.first(study).with_shapes_of(graphs)))
    doubts = mark(graphs, graphs, hearing)
    return replace(solution, doubts=doubts, record=record_of(graphs, doubts, hearing))
