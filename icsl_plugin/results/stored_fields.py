"""The saved model, field by field (see docs/saving.md).

A new field needs one row here, and a default in its class for the files that lack it. The names
are frozen once released.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.methods import METHODS
from ..core.model.constraints import Constraints
from ..core.types import (
    ARTEFACTS,
    DOUBTS,
    LEVELS,
    SHAPES,
    SHIFTS,
    VERDICTS,
    WITNESSES,
    Estimate,
    Options,
)
from ..data.knowledge import from_background_knowledge, is_background_knowledge
from ..data.periods import plain_seasons
from ..data.population import Population, Source
from .fit import Fit
from .stored_kinds import (
    Array,
    Contents,
    Part,
    PerIndividual,
    Table,
    Tables,
    Value,
    read_rows,
    write_rows,
)
from .stored_labels import decode_index, decode_labels, encode_index, encode_labels
from .stored_settings import pack_knowledge, pack_seed, unpack_knowledge, unpack_seed


def _pack_source(source: Source) -> Contents:
    return write_rows((POPULATION, vars(source.population)), (SOURCE, vars(source)))


def _unpack_source(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Source:
    file = Contents(document, arrays, _population_sizes(document, arrays))
    return Source(Population(**read_rows(POPULATION, file)), **read_rows(SOURCE, file))


def _periods(stored: Any) -> Any:
    return stored if isinstance(stored, bool) else tuple(map(float, stored))


SETTINGS: Table = {
    "method": Value("settings", choices=METHODS),
    "aligned": Value("settings"),
    "lags": Value("settings"),
    "missing": Value("settings"),
    "n_jobs": Value("settings"),
    "sparsity": Value("settings"),
    "progress": Value("settings"),
    "apply_prior_knowledge_softly": Value("settings"),
    "artefacts": Value("settings", formerly="keep"),
    "detrend": Value("settings", formerly=False),
    "constant": Value("settings"),
    "skew": Value("settings"),
    "feedback": Value("settings"),
    "seasons": Value("settings", plain_seasons, formerly=False),
    "regimes": Value("settings", formerly=False),
    "curves": Value("settings", formerly=False),
    "random_state": Value(None, pack_seed, unpack_seed),
    "prior_knowledge": Value(None, pack_knowledge, unpack_knowledge),
    "key_columns": Value(None, encode_labels, decode_labels),
}
# Axes: m individuals, p variables, k lags, l = 1 + k, n rows, s kinds of shift, a artefacts,
# c curves, q knots, h changes, g steps, d claims on a direction, w witnesses.
POPULATION: Table = {
    "tables": Tables(),
    "individuals": Value(None, encode_labels, decode_labels),
    "variables": Value(None, list, tuple),
    "named": Value(),
    "times": Value(None, encode_index, decode_index),
    "notes": Value(None, list, tuple),
    "breaks": PerIndividual("bool", "n"),
    "runs": PerIndividual("int64", "n"),
    "confounds": PerIndividual("float64", "n*", gaps=True),
    "skipped": Array("bool", "mp"),
    "targets": Array("bool", "mp"),
    "pairable": Value(),
    "categories": Value(None, encode_labels, decode_labels),
    "source": Part(_pack_source, _unpack_source),
}
SOURCE: Table = {
    "missing": Value(),
    "constant": Value(),
    "moments": Value(None, encode_index, decode_index),
    "places": PerIndividual("int64", "n"),
    "ordered": Value(),
}
CONSTRAINTS: Table = {
    "forbidden_edges": Array("bool", "pp"),
    "required_edges": Array("bool", "pp"),
    "forbidden_paths": Array("bool", "pp"),
    "required_paths": Array("bool", "pp"),
    "exogenous": Array("bool", "p"),
    "named_lags": Array("int64", "j"),  # j: the lags that the knowledge speaks of
    "forbidden_by_lag": Array("bool", "jpp"),
    "required_by_lag": Array("bool", "jpp"),
}
OPTIONS: Table = {
    "method": Value("asked", choices=METHODS),
    "aligned": Value("asked", choices=(None, True, False)),
    "lags": Value("asked"),
    "auto_lags": Value("asked"),
    "sparsity": Value("asked"),
    "share_structure": Value("asked"),
    "artefacts": Value("asked", formerly="keep"),
    "detrend": Value("asked", formerly=False),
    "skew": Value("asked"),
    "feedback": Value("asked"),
    "seasons": Value("asked", decode=_periods, formerly=False),
    "calendar": Value("asked", decode=_periods),
    "regimes": Value("asked", formerly=False),
    "curves": Value("asked", formerly=False),
    "incomplete_rows": Value("asked"),
}
ESTIMATE: Table = {
    "method": Value("found", choices=METHODS),
    "aligned": Value("found", choices=(True, False)),
    "alignment_p_value": Value("found"),
    "alignment_correlation": Value("found"),
    "score": Value("found"),
    "converged": Value("found"),
    "skew": Value("found"),
    "adjacency": Array("float64", "mpp"),
    "standard_errors": Array("float64", "mpp"),
    "undecided": Array("bool", "mpp"),
    "orders": Array("int64", "mp"),
    "lagged": Array("float64", "mkpp"),
    "lagged_errors": Array("float64", "mkpp"),
    "rows_used": Array("int64", "m"),
    "common_columns": Array("bool", "p"),
    "environment": Array("float64", "np", formerly=None),
    "loadings": Array("float64", "mp", formerly=None),
    "noise_variances": Array("float64", "mp", formerly=None),
    "effective_rows": Array("float64", "m"),
    "artefacts": Array("int64", "a4"),
    "artefact_sizes": Array("float64", "a"),
    "fills": Array("float64", "*"),
    "trend_degrees": Array("int64", "m"),
    "seasons": Array("float64", "*2"),
    "sorted_by": Array("bool", "p"),
    "coarse_columns": Array("bool", "p"),
    "levels": Array("int8", "mlpp", LEVELS),
    "doubts": Array("int8", "mpp", DOUBTS),
    "stimulus_groups": Array("int64", "m"),
    "hidden_loadings": Array("float64", "mp*"),
    "shifts": Array("bool", "mps"),
    "activities": Array("bool", "mp"),
    "shapes": Array("int8", "mlpp", SHAPES),
    "curve_edges": Array("int64", "c4"),
    "curve_knots": Array("float64", "cq", gaps=True),
    "curve_values": Array("float64", "cq", gaps=True),
    "curve_covariances": Array("float64", "cqq", gaps=True),
    "level_scores": Array("float64", "p*", gaps=True),
    "changes": Array("int64", "h5"),
    "change_strengths": Array("float64", "h2"),
    "steps": Array("int64", "g2"),
    "heard_edges": Array("int64", "*4"),
    "evidence": Array("float64", "dw", gaps=True),
    "verdicts": Array("int8", "dw", VERDICTS),
}


def pack(settings: dict[str, Any], fit: Fit) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the JSON document and the arrays."""
    if is_background_knowledge(prior := settings["prior_knowledge"]):
        settings = settings | {"prior_knowledge": from_background_knowledge(prior, fit.population)}
    file = write_rows(
        (SETTINGS, settings),
        (POPULATION, vars(fit.population)),
        (CONSTRAINTS, vars(fit.options.constraints)),
        (OPTIONS, vars(fit.options)),
        (ESTIMATE, vars(fit.estimate)),
    )
    return file.document, file.arrays


def unpack(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[dict[str, Any], Fit]:
    """Return the estimator's settings and its fit."""
    lags = document["asked"]["lags"]
    sizes = {
        "k": lags,
        "l": 1 + lags,
        "s": len(SHIFTS),
        "w": len(WITNESSES),
        "2": 2,
        "4": 4,
        "5": 5,
    }
    file = Contents(document, arrays, sizes | _population_sizes(document, arrays))
    fit = Fit(
        Population(**read_rows(POPULATION, file)),
        Options(Constraints(**read_rows(CONSTRAINTS, file)), **read_rows(OPTIONS, file)),
        Estimate(**read_rows(ESTIMATE, file)),
    )
    _check_agreement(fit.population, fit.estimate)
    has_holes = any(recording.holes is not None for recording in fit.population.recordings)
    if has_holes and not fit.options.incomplete_rows:
        raise ValueError("data holds NaN in rows that were fitted")
    return {"key_columns": ()} | read_rows(SETTINGS, file), fit


def _population_sizes(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, int]:
    individuals, variables, rows = document["individuals"], document["variables"], arrays["lengths"]
    return {"m": len(individuals), "p": len(variables), "n": rows[0], "r": rows.sum()}


def _check_agreement(population: Population, estimate: Estimate) -> None:
    """What no single row can see."""
    count, size = estimate.orders.shape
    if len(set(population.individuals)) < count or len(set(population.variables)) < size:
        raise ValueError("two individuals or variables have one name")
    if any(np.isnan(table).all() for table in population.tables):
        raise ValueError("data holds NaN in all of an individual's rows")
    if (np.sort(estimate.orders) != np.arange(size)).any():
        raise ValueError("orders does not list each variable once")
    if (
        estimate.seasons is not None
        and not (estimate.seasons[:, 0] >= 2 * estimate.seasons[:, 1]).all()
    ):
        raise ValueError("seasons holds a wave of less than two rows")
    shared = (estimate.environment, estimate.loadings, estimate.noise_variances)
    if estimate.aligned and any(array is None for array in shared):
        raise ValueError("the model is aligned, but lacks its environment")
    _check_changes(population, estimate)
    if (heard := estimate.heard_edges) is not None:
        claims = 0 if estimate.verdicts is None else len(estimate.verdicts)
        if ((heard < 0) | (heard >= [count, size, size, claims])).any():
            raise ValueError("heard_edges names an edge or a claim that the model lacks")
    for who, row, column, reason in () if estimate.artefacts is None else estimate.artefacts:
        limits = ((who, count), (column, size), (reason, len(ARTEFACTS)))
        if not all(0 <= value < end for value, end in limits) or not (
            0 <= row < len(population.tables[who])
        ):
            raise ValueError("artefacts names a place that the data lack")


def _check_changes(population: Population, estimate: Estimate) -> None:
    changes, lengths = estimate.listed_changes()[0], np.array(list(map(len, population.tables)))
    inside = ((changes[:, :4] >= 0) & (changes[:, :4] < estimate.strengths_by_lag().shape)).all()
    steps = changes[:0, [0, 4]] if estimate.steps is None else estimate.steps
    dated = np.vstack([changes[:, [0, 4]], steps])
    if not inside or not all(0 <= i < len(lengths) and 0 < row < lengths[i] for i, row in dated):
        raise ValueError("changes or steps names a place that the data lack")
