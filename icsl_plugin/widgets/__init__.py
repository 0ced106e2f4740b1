"""Notebook applications: the explorer and the simulation playground.

The views are imported on first use, so that writing a report loads no ipywidgets.
"""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .explorer import Explorer
    from .playground_view import Playground

__all__ = ["explore", "playground"]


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
