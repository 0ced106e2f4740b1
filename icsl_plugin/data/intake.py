"""Bring the user's data to a Population."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.methods import DEFAULT_METHOD
from ..errors import DataError
from . import limits
from .categories import Declared, encode_categories, with_indicators
from .check.checks import SKIP_ADVICE, by_column, check_population
from .check.codes import mention_codes
from .check.missing import blank_incomplete_rows, with_common_values
from .label.columns import as_numbers, match_columns, mention_axes
from .label.confounds import as_confounds, confound_names, match_confounds, take_confounds
from .label.forms import (
    Frames,
    FromFiles,
    Run,
    by_owner,
    require_someone,
    split_individuals,
    take_labels,
)
from .label.ids import notice_long_table, without_sort_keys
from .names import as_list, find_variable, listing, name_key
from .notes import Report
from .order.rows import sort_rows
from .order.stamps import is_row_numbering
from .order.time_columns import index_by_time, mention_counters, nest, time_names
from .pair.pairing import pair_rows
from .population import ONE_TABLE, FitSettings, Population, Source


def as_population(
    X: Any,
    *,
    individual: Hashable | None = None,
    time: Any = None,
    missing: str = "raise",
    lags: int = 0,
    aligned: bool | None = None,
    method: str = DEFAULT_METHOD,
    runs: Hashable | None = None,
    confounds: Any = None,
    interventions: Any = None,
    categorical: Any = None,
    constant: str = "raise",
    new_rows: bool = False,
    to_fit: bool = True,
) -> Population:
    """Match columns and rows, and refuse what cannot be fitted with these settings.

    `X` is never modified. A Population is only laid out and checked again. With `new_rows`, the
    data are for a fitted model, whose variables will show a column that is out of place. Without
    `to_fit`, the rows are only to be scored, and may be few or constant.
    """
    settings, report = FitSettings(lags, aligned, method), Report()
    if isinstance(X, Population):
        return _settle(replace(_source_of(X), missing=missing), settings, report)
    report.notes += X.notes if isinstance(X, FromFiles) else ()
    tables = split_individuals(X, individual)
    require_someone(tables)
    is_bare = individual is None and ONE_TABLE in tables and not isinstance(X, Mapping)
    if is_bare and not (new_rows and to_fit):  # a newcomer must not take the label of a fitted one
        tables = {0: tables[ONE_TABLE]}
    frames = {label: pd.DataFrame(table, copy=False) for label, table in tables.items()}
    time = time_names(time, frames.values())
    keys = {name_key(name): name for name in ([] if runs is None else [runs]) + time}
    names, declared = confound_names(confounds), Declared.of(categorical)
    if len(frames) == 1 and individual is None and not new_rows:
        (only,) = frames.values()
        others = [*(names or []), *declared.names]
        notice_long_table(only, list(keys.values()), others, "table" if is_bare else "list")
    if names is None:
        regressors = match_confounds(confounds, X, tables, individual, list(keys.values()))
    else:
        frames, regressors = take_confounds(frames, names, keys)
    if hollow := [label for label, frame in frames.items() if not len(frame)]:
        frames = {label: frame for label, frame in frames.items() if len(frame)}
        if len(tables) == 1:
            raise DataError("The table has no rows.")
        if constant == "raise" or len(by_owner(frames)) < 2:
            raise DataError(f"Individual {listing(hollow, 100)} has no rows. Leave it out.")
        report.caution(f"Left out, as having no rows: {listing(hollow, 100)}.")

    has_runs = runs is not None or isinstance(next(iter(frames)), Run)
    frames, indexes = _index_rows(frames, runs, list(keys.values())[runs is not None :], report)
    frames, variables, named = match_columns(frames, lags, report, constant == "skip")
    if isinstance(X, np.ndarray) and X.ndim == 3:
        mention_axes(X, report)
    declared.require_in(
        [*variables, *{str(name): 0 for own in regressors.values() for name in own}]
    )
    frames, categories = encode_categories(frames, variables, declared, report)
    owned = by_owner(as_numbers(frames, report, variables))
    arrays = tuple(own[0] if len(own) == 1 else np.concatenate(own) for own in owned.values())
    population = Population(arrays, tuple(owned), tuple(variables), named, categories=categories)
    nuisance = None
    if regressors:
        regressors = with_indicators({k: regressors[k] for k in frames}, declared, report)
        nuisance = as_confounds(regressors, indexes, has_runs, report)
    if interventions is not None:
        targets = _targets(interventions, population, [*owned, *hollow], report)
        population = replace(population, targets=targets)

    source = blank_incomplete_rows(Source(population, missing, constant), indexes, nuisance, report)
    source = sort_rows(source, indexes, has_runs, report)
    if to_fit and not report.problems:
        own = source.population
        if (own := without_sort_keys(own) if own.is_single else own).variables:
            mention_counters(own, time, report)
        mention_codes(source.population, report)
    source = replace(source, population=replace(source.population, notes=tuple(report.notes)))
    return _settle(source, settings, report, to_fit)


def recheck(
    population: Population,
    *,
    lags: int,
    aligned: bool | None,
    method: str,
    constant: str | None = None,
) -> Population:
    """What a fresh read of the same data would give, or raise, with these settings.

    By default, `constant` is as the data were read.
    """
    source = _source_of(population)
    source = replace(source, constant=constant or source.constant)
    return _settle(source, FitSettings(lags, aligned, method), Report())


def _source_of(population: Population) -> Source:
    if source := population.source:  # the variables may have been renamed since
        own = replace(source.population, variables=population.variables, named=population.named)
        return replace(source, population=own)
    times, constant = population.times, "raise" if population.skipped is None else "skip"
    places = None if times is None else (np.arange(len(times)),) * len(population.tables)
    return Source(population, "drop", constant, times, places)


def _settle(
    source: Source, settings: FitSettings, report: Report, to_fit: bool = True
) -> Population:
    """Everything that depends on the settings."""
    own, skip = source.population, source.constant == "skip"
    limits.check_matrices(len(own.tables), len(own.variables), settings.lags)
    report.notes = list(own.notes)
    if own.skipped is not None and not skip and (to_fit or source.missing != "use"):
        where = by_column(own.skipped, own)
        report.problems.append(f"There are only missing values in {where}. {SKIP_ADVICE}")
    population = pair_rows(source, settings, report)
    if not to_fit:
        report.refuse()
        return population
    if source.missing == "use":
        population = with_common_values(population)
    population = check_population(population, settings, skip, report)
    kept = source if skip or source.moments is not None or population.skipped is not None else None
    return replace(population, notes=tuple(dict.fromkeys(report.notes)), source=kept)


def _index_rows(
    frames: Frames, runs: Hashable | None, time: list[Hashable], report: Report
) -> tuple[Frames, list[pd.Index]]:
    """The tables without their run and time columns, and an index for each individual."""
    frames = dict(frames)
    run_of: dict[Hashable, pd.Index] = {}
    for label, frame in frames.items():
        if isinstance(label, Run) and runs is not None:
            raise DataError("Give either lists of runs or the name of a runs column, not both.")
        if isinstance(label, Run):
            run_of[label] = pd.Index(np.full(len(frame), label.number), name="run")
        elif runs is not None:
            run_of[label], frames[label] = take_labels(frame, runs, label, "runs")
    frames = index_by_time(frames, time, report)
    indexes = {label: frame.index for label, frame in frames.items()}
    for label, run in run_of.items():
        index = indexes[label]
        if runs is not None and is_row_numbering(index):  # count from each run's start
            index = index - index.to_series().groupby(run.to_numpy()).transform("min").to_numpy()
        indexes[label] = nest([run, *map(index.get_level_values, range(index.nlevels))])
    owned = by_owner(indexes).values()
    return frames, [first.append(rest) if rest else first for first, *rest in owned]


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
