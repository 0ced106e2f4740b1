"""Two more ways to a fitted estimator: a call shaped like causal-learn's, and a saved file."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from .estimator import ICSL
from .fitting import KeyColumns, read, solve
from .interop import cdnod, cdnod_names
from .interop.cdnod_result import causal_graph
from .results.storage import load_model


def icsl(
    data: Any,
    c_indx: Any = None,
    *cdnod_arguments: Any,
    node_names: Sequence[str] | None = None,
    background_knowledge: Any = None,
    individual: Hashable | None = None,
    time: Hashable | list[Hashable] | None = None,
    runs: Hashable | None = None,
    confounds: Any = None,
    interventions: Mapping[Hashable, Any] | None = None,
    categorical: Sequence[Hashable] | None = None,
    **settings: Any,
) -> Any:
    """Learn the graphs with a call shaped like causal-learn's ``cdnod``.

    Parameters
    ----------
    data : array or DataFrame of shape (rows, p), or anything that `ICSL.fit` takes
    c_indx : array of shape (rows, 1) or (rows,), optional
        Whose row it is, for a stacked table. Unlike in ``cdnod``, it does not become a node.
        Without it, one table is one individual, as with ``pc``.
    *cdnod_arguments
        ``alpha``, ``indep_test`` and the rest, by position or by name. ``show_progress`` and
        ``mvcdnod`` are honoured; those that tune independence tests are ignored with a warning.
    node_names : sequence of str, optional
        By default the columns' names, or ``X1``, ``X2``, ... as in causal-learn.
    background_knowledge : BackgroundKnowledge or Knowledge, optional
    individual, time, runs, confounds, interventions, categorical : optional
        As for `ICSL.fit`.
    **settings
        Passed to `ICSL`.

    Returns
    -------
    causallearn.graph.GraphClass.CausalGraph
        ``G`` is the consensus, ``individual_graphs`` a dict of ``GeneralGraph`` by individual,
        and ``model`` the fitted `ICSL`. ``shifts()`` lists the mechanisms that change, and
        ``with_context()`` gives cdnod's graph of p + 1 nodes, whose last points at them.
    """
    if background_knowledge is not None:
        settings["background_knowledge"] = background_knowledge
    model = ICSL(**cdnod.translate_arguments(cdnod_arguments, settings, list(ICSL().get_params())))
    keys, stacked = (
        KeyColumns.named_in(individual, time, runs, confounds, categorical),
        c_indx is not None,
    )
    if stacked:
        data = cdnod.split_by_context(data, c_indx)
        confounds = cdnod.split_confounds(confounds, c_indx)
    population = read(
        data,
        model._settings,
        individual=individual,
        time=time,
        runs=runs,
        confounds=confounds,
        interventions=cdnod_names.targets_by_position(interventions, data, node_names),
        categorical=cdnod_names.by_position(categorical, data, node_names),
    )
    population = cdnod_names.with_node_names(population, node_names, stacked)
    context = cdnod_names.context_name(population.variables, node_names)
    model.prior_knowledge = cdnod_names.knowledge_of_variables(
        model.prior_knowledge, population, context if stacked else None
    )
    fit = solve(population, model._settings)
    model._adopt(fit, keys)
    result = causal_graph(
        population.variables,
        context,
        fit.consensus(warn=False).edges(),
        {label: model[label].edges() for label in population.individuals},
        fit.shifts,
    )
    result.model = model
    return result


def load(path: str | os.PathLike[str]) -> ICSL:
    """Open a model written by `ICSL.save` or ``icsl fit``. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    ICSL
        The fitted model, with its settings, labels and data.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a saved model, or comes from a newer release.
    """
    settings, fit = load_model(path)
    key_columns = settings.pop("key_columns")
    return ICSL(**settings)._adopt(fit, key_columns, warn=False)
