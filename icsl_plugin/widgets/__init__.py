"""The explorer, the simulation playground and the folder of results with its report.

The views are imported on first use, so that writing a report loads no ipywidgets.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..estimator import ICSL
    from .explorer import Explorer
    from .playground_view import Playground

__all__ = ["explore", "playground", "reproduce", "write_results"]


def explore(
    model: Any,
    *,
    truth: Any = None,
    individual: Hashable | None = None,
    time: Hashable | list[Hashable] | None = None,
    clickable: bool = True,
    scores: Any = None,
    networks: Any = None,
    runs: Hashable | None = None,
    confounds: Any = None,
    interventions: Mapping[Hashable, Any] | None = None,
    categorical: Sequence[Hashable] | None = None,
    **settings: Any,
) -> Explorer:
    """Open the explorer: leave the result as a notebook cell's last line.

    Parameters
    ----------
    model : fitted ICSL, or data
        Data are anything that ``ICSL.fit`` takes, or a set from `icsl_plugin.datasets`; they
        are fitted with `settings`. A model that you pass is never changed.
    truth : DataFrame, matrix [effect, cause], Graph or networkx.DiGraph, optional
        A known graph to compare with, or a list or dict of them, one per individual. A set
        from `icsl_plugin.datasets` brings its own.
    individual, time, runs, confounds, interventions, categorical : optional
        What ``ICSL.fit`` needs to know about the data. A set from `icsl_plugin.datasets` brings
        its own interventions.
    clickable : bool, default=True
        If False, use core ipywidgets only, for front ends that cannot load anywidget. Edges
        are then chosen from menus.
    scores : sequence, dict, Series or DataFrame, optional
        A number or a group label for each individual, to hold each edge's strength against. A
        DataFrame, indexed by individual, gives a choice of several.
    networks : sequence, dict or Series, optional
        Each variable's network. The matrix is ordered and divided by them.
    **settings
        Parameters of `ICSL`, such as ``lags=1``, for data.

    Returns
    -------
    Explorer
        A widget whose ``model`` attribute is the current model.

    Notes
    -----
    The variables stay in place from one individual to the next, unless you choose "Own layout".
    "Draw as" switches between arrows and a matrix. "Vote threshold" and "Minimum strength" redraw
    without a refit, and with lags, "Edges from" shows the lagged edges.

    An edge is forbidden or required at the lag on show. A refit that fails leaves the model as it
    was, and one that succeeds discards the bootstrap. Changing ``missing`` needs the original
    tables if they had empty cells. The exported code calls `reproduce`, which raises an error if
    the data or the graphs have changed.
    """
    from .explorer import Explorer
    from .opening import open_state

    here = inspect.currentframe()
    state = open_state(
        model,
        truth,
        scores,
        networks,
        here and here.f_back,
        individual=individual,
        time=time,
        runs=runs,
        confounds=confounds,
        interventions=interventions,
        categorical=categorical,
        **settings,
    )
    return Explorer(state, clickable)


def reproduce(model: ICSL, data: Any, *, checksum: str, **described: Any) -> ICSL:
    """Fit the model that an explorer shows, or raise. The explorer's code calls this.

    Parameters
    ----------
    model : ICSL
        The settings. It is not changed.
    data : data, or a fitted ICSL
        Anything that ``ICSL.fit`` takes, or a model that holds the data.
    checksum : str
        Of the data and the graphs on show.
    **described
        Further arguments of ``ICSL.fit``.

    Returns
    -------
    ICSL
        A new, fitted model.
    """
    from ..estimator import ICSL
    from .checksum import require_checksum
    from .recipe import Recipe

    if isinstance(data, ICSL):
        fitted = Recipe.of(data).refitted(**model.get_params()).to_model()
    else:
        fitted = ICSL(**model.get_params()).fit(data, **described)
    require_checksum(fitted._fitted, checksum)
    return fitted


def write_results(
    model: ICSL,
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    threshold: float = 0.5,
    bootstrap: Any = None,
    reference: Any = None,
) -> list[str]:
    """Write what ``icsl fit`` writes: the tables, the report and the model.

    Parameters
    ----------
    model : fitted ICSL
    folder : str or path
        It is created if need be.
    overwrite : bool, default=False
        Replace an earlier model's results, and remove those that this model does not have.
        Other files are left alone.
    threshold : float, default=0.5
        The share of the individuals that the consensus asks for.
    bootstrap : result of ``model.bootstrap``, optional
    reference : label or list of labels, optional
        The conditions that the others are compared with, as for ``model.shifts``.

    Returns
    -------
    list of str
        The names of the files.
    """
    from .folder import write_folder

    return write_folder(
        model, Path(folder).expanduser(), overwrite, threshold, bootstrap, reference
    )


def playground(
    *,
    n_variables: int = 6,
    n_samples: int = 100,
    n_individuals: int = 9,
    n_structures: int = 4,
    environment: str = "laplace",
    noise_std: tuple[float, float] = (0.3, 1.0),
    aligned: bool = True,
    random_state: int = 0,
    method: str = "search",
) -> Playground:
    """Open the playground: simulate a population, and see who recovers its graphs.

    The arguments are where the controls start.

    Parameters
    ----------
    n_variables, n_samples, n_individuals, n_structures : int
    environment : {"laplace", "gaussian"}, default="laplace"
    noise_std : (float, float), default=(0.3, 1.0)
    aligned : bool, default=True
    random_state : int, default=0
        All as for `icsl_plugin.datasets.make_population`.
    method : {"search", "j", "ml", "shica"}, default="search"
        As for `ICSL`.

    Returns
    -------
    Playground
        A widget whose ``scores`` attribute holds each method's accuracy.
    """
    from .playground_state import Knobs
    from .playground_view import Playground

    return Playground(
        Knobs(
            n_variables=n_variables,
            n_samples=n_samples,
            n_individuals=n_individuals,
            n_structures=n_structures,
            environment=environment,
            noise_std=noise_std,
            aligned=aligned,
            random_state=random_state,
            method=method,
        )
    )
