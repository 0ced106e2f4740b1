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

_READERS = ("load", "read_population")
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
    origin = _origin(source, described.get("confounds"), caller, ".data" * is_data_set)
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


def _origin(source: Any, confounds: Any, caller: FrameType | None, suffix: str = "") -> Origin:
    """Repeat what the user passed to `explore`, in so far as repeating it changes nothing."""
    names = {} if caller is None else caller.f_globals | dict(caller.f_locals)

    def name_of(value: Any) -> str | None:
        return next((k for k, v in names.items() if v is value and not k.startswith("_")), None)

    written, imports = (name, ()) if (name := name_of(source)) else _first_argument(caller)
    is_model = bool(written) and isinstance(source, ICSL)
    tables = None if confounds is None else name_of(confounds)
    return Origin(written and written + suffix, is_model, imports, tables)


def _first_argument(caller: FrameType | None) -> tuple[str | None, tuple[str, ...]]:
    call = Source.executing(caller).node if caller else None
    if not (isinstance(call, ast.Call) and call.args) or isinstance(call.args[0], ast.Starred):
        return None, ()
    given = call.args[0]
    calls = [node for node in ast.walk(given) if isinstance(node, ast.Call | ast.NamedExpr)]
    if not calls and isinstance(given, ast.Attribute | ast.Subscript | ast.List | ast.Dict):
        return ast.unparse(given), ()
    if calls == [given] and isinstance(given, ast.Call):
        function = ast.unparse(given.func)
        name, arguments = function.rpartition(".")[2], ast.unparse(given).removeprefix(function)
        if name in datasets.__all__:
            return f"datasets.{name}{arguments}", ("datasets",)
        if function in _READERS:
            return function + arguments, ()
    return None, ()
