"""What the fit found beyond one acyclic graph: loops, hidden causes and several stimuli."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pandas as pd

from ..core.types import DOUBTS
from ..data.names import listing
from ..results.fit import Fit
from ..results.phrases import among
from ..results.prose import CONFOUNDS, Prose, Setting, refit_with
from ..results.statements import describe_hidden_factors, describe_stimulus_groups
from .findings import Check, Finding
from .residuals import stimulus_groups
from .wording import time_advice

_ROWS_OF_A_SENSOR = 30


def check_structure(fit: Fit) -> list[Check]:
    checks = [_check_loops(fit), _check_hidden_causes(fit)]
    return (
        checks
        if fit.population.is_single
        else [*checks, _check_shared_causes(fit), _check_stimulus_groups(fit)]
    )


def _check_loops(fit: Fit) -> Check:
    table = _doubted_pairs(fit, "loop")
    feedback = Setting("feedback", True)
    if fit.options.feedback:
        return Finding("loops", False, Prose("Loops were allowed, as ", feedback, " asks.")), table
    if table.empty:
        return Finding("loops", False, "No edge is marked as part of a loop."), table
    message = f"These links seem part of a loop: {_name(fit, table)}."
    if not _in_most(fit, table):
        message += Prose(
            " None does in most individuals. Noise causes such marks too, and ",
            feedback,
            " then adds false edges.",
        )
        return Finding("loops", False, message), table
    message += " A graph without loops cannot hold them."
    return Finding("loops", True, message, refit_with(feedback)), table


def _check_hidden_causes(fit: Fit) -> Check:
    name, table = "hidden_causes", _doubted_pairs(fit, "hidden cause")
    said = list(describe_hidden_factors(fit))
    raised = bool(said) or _in_most(fit, table)
    if not table.empty:
        said.insert(0, f"These links may be due to a hidden common cause: {_name(fit, table)}.")
    if not said:
        return Finding(name, False, "No hidden cause was found; not all can be."), table
    if not raised:
        return Finding(name, False, f"{said[0]} None is marked in most individuals."), table
    advice = Prose("If the cause was recorded, add it as a column or pass it as ", CONFOUNDS, ".")
    return Finding(name, True, " ".join(said), advice), table


def _check_shared_causes(fit: Fit) -> Check:
    name, table = "shared_causes", _doubted_pairs(fit, "shared cause")
    sensors = _describe_shared_sensors(fit)
    if table.empty and sensors:
        advice = "Count such individuals as one when you report how many have an edge of it."
        return Finding(name, True, sensors, advice), table
    if table.empty:
        return Finding(name, False, "No link rests only on what the individuals share."), table
    message = (
        f"These links show only in what the individuals share: {_name(fit, table)}. One variable "
        f"may act on the other, or something that everyone shares may act on both. {sensors}"
    ).rstrip()
    if not (sensors or _in_most(fit, table)):
        return Finding(name, False, f"{message} None is marked in most individuals."), table
    advice = Prose(
        "Report them without a direction. If a common cause was recorded, add it as a column or "
        "pass it as ",
        CONFOUNDS,
        ".",
    )
    return Finding(name, True, message, advice), table


def _describe_shared_sensors(fit: Fit) -> str:
    """The columns that some individuals, but not all, have value for value."""
    population, shared = fit.population, []
    for j in np.flatnonzero(~fit.estimate.common_columns):
        owners = defaultdict(list)
        for i, table in enumerate(population.tables):
            # A few rows of a rating may agree by chance.
            if fit.spreads[i, j] and np.isfinite(table[:, j]).sum() >= _ROWS_OF_A_SENSOR:
                owners[table[:, j].tobytes()].append(population.individuals[i])
        shared += [
            f"{fit.names[j]} in {listing(each, 4, str)}" for each in owners.values() if each[1:]
        ]
    if not shared:
        return ""
    return (
        "Some individuals have the very same values in a column, as if they shared a sensor: "
        f"{'; '.join(shared[:4])}{'; and more' * (len(shared) > 4)}."
    )


def _check_stimulus_groups(fit: Fit) -> Check:
    name, individuals = "stimulus_groups", pd.Series(fit.population.individuals)
    table = pd.DataFrame({"individual": individuals, "group": stimulus_groups(fit)})
    if not (message := describe_stimulus_groups(fit)):
        return Finding(name, False, "No groups with different stimuli were found."), table
    advice = Prose(
        "Nothing, if they did: the fit allows for it. If all saw the same, their rows are out of "
        "step: ",
        time_advice(fit.population),
        ".",
    )
    return Finding(name, True, message, advice), table


def _doubted_pairs(fit: Fit, doubt: str) -> pd.DataFrame:
    """The pairs with this doubt in either direction, and in how many individuals."""
    marked = fit.doubts == DOUBTS.index(doubt)
    counts = np.triu((marked | marked.swapaxes(1, 2)).sum(axis=0))
    first, second = np.nonzero(counts)
    table = pd.DataFrame(
        {
            "first": fit.names[first],
            "second": fit.names[second],
            "individuals": counts[first, second],
        }
    )
    return table.sort_values("individuals", ascending=False, kind="stable", ignore_index=True)


def _in_most(fit: Fit, pairs: pd.DataFrame) -> bool:
    return bool((2 * pairs["individuals"] > len(fit.population.individuals)).any())


def _name(fit: Fit, pairs: pd.DataFrame) -> str:
    named = (f"{a} & {b}" + among(fit, f" (in {count})") for a, b, count in pairs.to_numpy())
    return listing(named, 6, str)
