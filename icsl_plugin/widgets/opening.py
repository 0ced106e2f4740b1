"""From the arguments of `explore` to the explorer's first state."""

from __future__ import annotations

from types import FrameType
from typing import Any

from ..datasets.real import Dataset
from ..datasets.simulation import SimulatedPopulation
from ..errors import ICSLError
from ..estimator import ICSL
from .code import find_origin
from .recipe import Recipe
from .state import ExplorerState

_DESCRIBING = ("individual", "time", "runs", "confounds", "interventions", "categorical")


def open_state(
    source: Any,
    truth: Any = None,
    scores: Any = None,
    networks: Any = None,
    caller: FrameType | None = None,
    **fitting: Any,
) -> ExplorerState:
    """Start from a fitted model, a data set or plain data. `fitting` is for ICSL and its `fit`."""
    described = {k: value for k in _DESCRIBING if (value := fitting.pop(k, None)) is not None}
    if unknown := [name for name in fitting if name not in ICSL().get_params()]:
        raise TypeError(f"explore() got an unexpected keyword argument {unknown[0]!r}")
    is_data_set = isinstance(source, Dataset | SimulatedPopulation)
    origin = find_origin(source, described.get("confounds"), caller, ".data" * is_data_set)
    if isinstance(source, ICSL):
        if given := [*described, *fitting]:
            raise ICSLError(
                f"{given[0]}= says how to fit data, and this model is fitted already. Leave it "
                "out, or pass the data in place of the model."
            )
        return ExplorerState(Recipe.of(source), truth, scores, networks, origin, source)
    if isinstance(source, Dataset):
        truth = source.truth if truth is None else truth
        described.setdefault("interventions", source.interventions)
    elif isinstance(source, SimulatedPopulation) and truth is None:
        truth = source.adjacency_matrices
    model = ICSL(**fitting).fit(source.data if is_data_set else source, **described)
    return ExplorerState(Recipe.of(model), truth, scores, networks, origin, model)
