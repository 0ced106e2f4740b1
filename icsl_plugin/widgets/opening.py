"""From the arguments of `explore` to the explorer's first state."""

from __future__ import annotations

import ast
from types import FrameType
from typing import Any

from executing import Source

from .. import datasets
from ..datasets.real import Dataset
from ..datasets.simulation import SimulatedPopulation
from ..errors import ICSLError
from ..estimator import ICSL
from .recipe import Origin, Recipe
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
    origin = Origin()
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
    if isinstance(source, Dataset | SimulatedPopulation):
        source, origin = source.data, _origin_of_data_set(caller)
    model = ICSL(**fitting).fit(source, **described)
    return ExplorerState(Recipe.of(model), truth, scores, networks, origin, model)


def _origin_of_data_set(caller: FrameType | None) -> Origin:
    """Repeat what the user wrote for the data set, so that the code runs where it is pasted."""
    call = Source.executing(caller).node if caller else None
    if not (isinstance(call, ast.Call) and call.args) or isinstance(call.args[0], ast.Starred):
        return Origin("data.data", (), "# data: the data set that you explored")
    given = call.args[0]
    if isinstance(given, ast.Name):
        return Origin(f"{given.id}.data", (), "")
    written = ast.unparse(given)
    if isinstance(given, ast.Call):
        function = ast.unparse(given.func)
        if (name := function.rpartition(".")[2]) in datasets.__all__:
            written = f"datasets.{name}{written.removeprefix(function)}"
            return Origin("dataset.data", ("datasets",), f"dataset = {written}")
    return Origin("dataset.data", (), f"dataset = {written}")
