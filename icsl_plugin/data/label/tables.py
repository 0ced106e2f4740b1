"""From the user's tables to each individual's numbers, with their labels."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from ..categories import Declared, encode_categories, with_indicators
from ..frames import Frames, Run, by_owner, column_names, has_column, mention_axes
from ..names import as_list, find_variable, listing, name_key
from ..notes import Report
from ..population import ONE_TABLE, Population
from .columns import as_numbers, match_columns
from .confounds import (
    as_confounds,
    confound_names,
    match_confounds,
    require_patterns_to_fit,
    take_confounds,
)
from .forms import as_frames, as_pandas, is_table, require_someone, split_individuals
from .ids import notice_long_table
from .missing import blank_incomplete_rows
from .runs import index_rows


def label_tables(
    X: Any,
    report: Report,
    lags: int,
    missing: str,
    constant: str,
    new_rows: bool,
    to_fit: bool,
    *,
    individual: Hashable | None = None,
    time: Any = None,
    runs: Hashable | None = None,
    confounds: Any = None,
    interventions: Any = None,
    categorical: Any = None,
) -> tuple[Population, list[pd.Index], bool]:
    """With the rows as they came; also their stamps, and whether those start with the run."""
    # Whose rows they are
    X = as_pandas(X, individual, time)
    tables = split_individuals(X, individual)
    require_someone(tables)
    is_bare = individual is None and is_table(X)
    if is_bare and not (new_rows and to_fit):  # a newcomer must not take the label of a fitted one
        tables = {0: tables[ONE_TABLE]}
    frames, declared = as_frames(tables), Declared.of(categorical)
    # A tuple is several names, unless it names a column under a header of several rows.
    is_one = isinstance(time, tuple) and any(has_column(own, time) for own in frames.values())
    times = [time] if is_one else as_list(time)
    keys = times if runs is None else [runs, *times]
    keys = list({name_key(name): name for name in keys}.values())
    names = confound_names(confounds)
    if len(frames) == 1 and individual is None and not new_rows:
        (only,) = frames.values()
        others = [*(names or []), *declared.names]
        notice_long_table(only, keys, others, "table" if is_bare else "list")

    # Which columns are confounds, runs and times
    if names is None:
        regressors = match_confounds(confounds, X, tables, individual, keys)
    else:
        require_patterns_to_fit(frames, [] if new_rows else names)
        frames, regressors = take_confounds(frames, names, keys)
    frames = _with_rows(frames, constant, report)
    has_runs = runs is not None or isinstance(next(iter(frames)), Run)
    frames, indexes = index_rows(frames, runs, keys[runs is not None :], report)

    # The variables, as numbers
    frames, variables, named = match_columns(frames, lags, report, constant == "skip")
    if isinstance(X, np.ndarray) and X.ndim == 3:
        mention_axes(X, report)
    declared.require_in([*variables, *column_names(regressors)])
    frames, categories = encode_categories(frames, variables, declared, report)
    owned = by_owner(as_numbers(frames, report, variables))
    arrays = tuple(own[0] if len(own) == 1 else np.concatenate(own) for own in owned.values())
    population = Population(arrays, tuple(owned), tuple(variables), named, categories=categories)
    nuisance = None
    if any(own.shape[1] for own in regressors.values()):
        regressors = with_indicators({k: regressors[k] for k in frames}, declared, report)
        nuisance = as_confounds(regressors, indexes, has_runs, report)
    if interventions is not None:
        targets = _targets(interventions, population, list(by_owner(tables)), report)
        population = replace(population, targets=targets)
    population = blank_incomplete_rows(population, indexes, nuisance, missing, constant, report)
    return population, indexes, has_runs


def _with_rows(frames: Frames, constant: str, report: Report) -> Frames:
    kept = {label: frame for label, frame in frames.items() if len(frame)}
    if hollow := [label for label in frames if label not in kept]:
        if len(frames) == 1:
            raise DataError("The table has no rows.")
        if constant == "raise" or len(by_owner(kept)) < 2:
            raise DataError(f"Individual {listing(hollow, 100)} has no rows. Leave it out.")
        report.caution(f"Left out, as having no rows: {listing(hollow, 100)}.")
    return kept


def _targets(
    interventions: Any, population: Population, known: list[Hashable], report: Report
) -> np.ndarray:
    if not isinstance(interventions, Mapping):
        raise DataError(
            "interventions must map each condition to the variables acted on, as in "
            f'{{"drug": ["mek"]}}; got a {type(interventions).__name__}.'
        )
    labels, names = population.individuals, population.variables
    targets = np.zeros((len(labels), len(names)), dtype=bool)
    rows = {str(label): i for i, label in enumerate(labels)} | {k: i for i, k in enumerate(labels)}
    strangers = [key for key in interventions if key not in known and str(key) not in rows]
    unknown = []
    for condition, acted_on in interventions.items():
        for name in as_list(acted_on):
            if (j := find_variable(name, names)) is None:
                unknown.append(name)
            elif (i := rows.get(condition, rows.get(str(condition)))) is not None:
                targets[i, j] = True
    for kind, odd, real in (("condition", strangers, labels), ("variable", unknown, names)):
        if odd:
            report.problems.append(
                f"interventions names the {kind} {listing(dict.fromkeys(odd), 100)}, which the "
                f"data do not have. Use {listing(real, 30)}."
            )
    return targets
