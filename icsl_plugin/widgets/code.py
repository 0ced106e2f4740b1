"""Python that gives the model on show, and the check that stops it from giving another."""

from __future__ import annotations

import ast
import hashlib
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
from executing import Source

from .. import datasets
from ..errors import ICSLError
from ..estimator import ICSL
from ..results.fit import Fit
from .recipe import Recipe

_READERS = ("load", "read_population")
_DIGITS = 6  # of each half of a checksum


@dataclass(frozen=True)
class Origin:
    """How the code gets at the data. What has no name is left for the user to fill in."""

    data: str | None = None
    is_model: bool = False  # a fitted model, which holds its data and what describes them
    imports: tuple[str, ...] = ()
    confounds: str | None = None


def find_origin(source: Any, confounds: Any, caller: FrameType | None, suffix: str = "") -> Origin:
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


def write_code(recipe: Recipe, origin: Origin, n_draws: int | None) -> str:
    """One statement fits and checks, so that a failure leaves every variable as it was."""
    imports, settings = ["ICSL", *origin.imports], _keywords(recipe.chosen)
    if recipe.settings.prior_knowledge is not None:
        imports.insert(1, "Knowledge")
        settings.append(f"prior_knowledge={recipe.knowledge!r}")
    data = f"{origin.data},  # for the data that it holds"
    described = []
    if not origin.is_model:
        data = (
            f"{origin.data}," if origin.data else "data,  # put the tables that you explored here"
        )
        described = [f"{keyword}," for keyword in _keywords(recipe.described)]
        if recipe.fit.population.confounds is not None and recipe.key_columns.confounds is None:
            described.append(f"confounds={origin.confounds or 'confounds'},")
    check = f"checksum={checksum(recipe.fit)!r},  # stops if the data or the graphs differ"
    arguments = [f"ICSL({', '.join(settings)}),", data, *described, check]
    lines = [
        f"from icsl_plugin import {', '.join(imports)}",
        "from icsl_plugin.widgets import reproduce",
        "",
        "model = reproduce(",
        *(f"    {argument}" for argument in arguments),
        ")",
        *[f"bootstrap = model.bootstrap(n_sampling={n_draws})"] * bool(n_draws),
    ]
    return "\n".join(lines) + "\n"


def checksum(fit: Fit) -> str:
    """Of the data and of the edges. Strengths are left out: their last digits vary by machine."""
    population = fit.population
    # Adding zero gives -0.0 the bytes of 0.0, and a NaN may have many forms.
    tables = (*population.tables, *(population.confounds or ()))
    data = [np.nan_to_num(table, nan=np.inf) + 0.0 for table in tables]
    labels = "\0".join(map(str, (*population.individuals, *population.variables)))
    parts = [np.frombuffer(labels.encode(errors="replace"), np.uint8), *data]
    return _digest(parts) + _digest([fit.estimate.strengths_by_lag() != 0, fit.estimate.undecided])


def require_checksum(fit: Fit, expected: str) -> None:
    found = checksum(fit)
    if found[:_DIGITS] != expected[:_DIGITS]:
        raise ICSLError(
            "These are not the data that were explored. Pass those as the second argument, or "
            "take the model on show from the explorer's attribute 'model'."
        )
    if found != expected:
        raise ICSLError(
            "These data now give other graphs than the explorer showed: the settings differ, or "
            "another release fitted them. Take the model on show from the explorer's attribute "
            "'model', or call fit() to accept the new graphs."
        )


def _digest(arrays: list[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:_DIGITS]


def _keywords(values: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]
