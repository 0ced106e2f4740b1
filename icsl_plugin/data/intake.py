"""Take the user's tables through the steps label, order, pair and check, to a Population."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.methods import DEFAULT_METHOD
from ..errors import DataError
from . import limits
from .check.checks import SKIP_ADVICE, by_column, check_population
from .check.codes import mention_codes
from .check.counters import mention_counters
from .frames import FromFiles
from .label.tables import label_tables
from .notes import Report
from .order.rows import sort_rows
from .pair.pairing import pair_rows, with_common_values
from .population import FitSettings, Population, Source


def as_population(
    X: Any,
    *,
    missing: str = "raise",
    lags: int = 0,
    aligned: bool | None = None,
    method: str = DEFAULT_METHOD,
    constant: str = "raise",
    new_rows: bool = False,
    to_fit: bool = True,
    **description: Any,
) -> Population:
    """Match columns and rows, and refuse what cannot be fitted with these settings.

    `description` holds `fit`'s keywords, such as ``time``. `X` is never modified. A Population is
    only paired and checked again. With `new_rows`, the data are for a fitted model, whose
    variables will show a column that is out of place. Without `to_fit`, the rows are only to be
    scored, and may be few or constant.
    """
    settings = FitSettings(lags, aligned, method)
    if isinstance(X, Population):
        return _pair_and_check(replace(_source_of(X), missing=missing), settings, Report())
    report = Report(list(X.notes) if isinstance(X, FromFiles) else [])
    population, indexes, has_runs = label_tables(
        X, report, lags, missing, constant, new_rows, to_fit, **description
    )
    source = sort_rows(Source(population, missing, constant), indexes, has_runs, report)
    if to_fit and not report.problems:  # the checks that no setting bears on are made only once
        mention_counters(source.population, description.get("time") is not None, report)
        mention_codes(source.population, report)
    source = replace(source, population=replace(source.population, notes=tuple(report.notes)))
    return _pair_and_check(source, settings, report, to_fit)


def recheck(
    population: Population,
    *,
    lags: int,
    aligned: bool | None,
    method: str,
    constant: str | None = None,
    missing: str | None = None,
) -> Population:
    """What a fresh read of the same data would give, or raise, with these settings.

    By default, `constant` and `missing` are as the data were read.
    """
    source = _source_of(population)
    # A model of the first format has no source, and its absent rows look like missing values.
    is_known = population.source is not None or population.times is None
    changed = is_known and missing not in (None, source.missing)
    if changed and any(np.isnan(table).any() for table in source.population.tables):
        raise DataError(
            f'These data have missing values, and are kept as missing="{source.missing}" left '
            f'them. For missing="{missing}", fit the original tables again.'
        )
    source = replace(
        source, constant=constant or source.constant, missing=missing or source.missing
    )
    return _pair_and_check(source, FitSettings(lags, aligned, method), Report())


def _source_of(population: Population) -> Source:
    if source := population.source:  # the variables may have been renamed since
        own = replace(source.population, variables=population.variables, named=population.named)
        return replace(source, population=own)
    times, constant = population.times, "raise" if population.skipped is None else "skip"
    places = None if times is None else (np.arange(len(times)),) * len(population.tables)
    return Source(population, "use" if population.has_holes else "drop", constant, times, places)


def _pair_and_check(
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
    # The source is kept wherever `_source_of` could not make it again.
    is_needed = skip or source.moments is not None or population.skipped is not None
    kept = source if is_needed or (source.missing == "use" and not population.has_holes) else None
    return replace(population, notes=tuple(dict.fromkeys(report.notes)), source=kept)
