"""Checks of how the rows were recorded: memory, drift, seasons, artefacts and coarse scales."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.cleaning.waves import as_seasons
from ..core.methods import DEFAULT_METHOD, METHODS
from ..data.names import counted, listing
from ..results.fit import Fit
from ..results.leftovers import Leftovers, find_leftovers
from ..results.phrases import among, may_bend, periods
from ..results.prose import Prose, Setting, refit_with
from ..results.statements import artefact_setting, coarse_numbers, season_setting
from .delay_check import check_delays
from .findings import Check, Finding
from .residuals import breaks_of, typical_autocorrelation
from .wording import direction_advice


def check_recordings(fit: Fit, residuals: Sequence[np.ndarray]) -> list[Check]:
    left = find_leftovers(fit)
    return [
        _check_autocorrelation(fit, residuals, left),
        check_delays(fit, residuals, left),
        _check_drift(fit, left),
        _check_seasons(fit, left),
        _check_artefacts(fit, left),
        _check_coarseness(fit),
    ]


def _check_autocorrelation(fit: Fit, residuals: Sequence[np.ndarray], left: Leftovers) -> Check:
    name, lags = "autocorrelation", fit.options.lags
    size, serial = typical_autocorrelation(residuals, breaks_of(fit))
    serial &= ~fit.estimate.common_columns  # a stimulus may follow any schedule
    table = pd.DataFrame({"variable": fit.names, "autocorrelation": size, "serial": serial})
    if not fit.estimate.in_time_order:
        return Finding(name, False, "The rows are sorted by a column, and are no series."), table
    message = (
        f"The residuals of {listing(fit.names[serial], show=str)} follow the previous row "
        f"(correlation up to {size[serial].max():.2f})."
        if serial.any()
        else "No variable's residuals clearly follow their own previous row."
    )
    if left.lags > lags:
        message += " One more lag would explain how each row depends on earlier ones."
        return Finding(name, True, message, refit_with(Setting("lags", int(left.lags)))), table
    if left.lags < lags:
        message += " The series are smooth or filtered, so lags distort the same-row edges."
        return Finding(name, True, message, refit_with(Setting("lags", 0))), table
    if not serial.any():
        return Finding(name, False, message), table
    if left.trend_degrees.any():
        return Finding(name, False, f"{message} See the check of drift."), table
    if left.seasons:
        return Finding(name, False, f"{message} See the check of seasons."), table
    if METHODS[fit.estimate.method].cleans and fit.estimate.effective_rows is not None:
        message += " The fit allows for that, and a further lag would not help."
        return Finding(name, False, message), table
    message += " The edges were chosen as if rows were independent, which adds false ones."
    advice = Prose("Refit with ", Setting("method", DEFAULT_METHOD), ", which allows for that.")
    return Finding(name, True, message, advice), table


def _check_drift(fit: Fit, left: Leftovers) -> Check:
    removed = fit.estimate.trend_degrees
    table = pd.DataFrame(
        {
            "individual": pd.Series(fit.population.individuals),
            "degree_removed": 0 if removed is None else removed,
            "degree_left": left.trend_degrees,
        }
    )
    if len(drifting := table["individual"][left.trend_degrees > 0]):
        whose = among(fit, f" of {listing(drifting, show=str)}")
        message = f"The series{whose} drift, which adds false edges."
        return Finding("drift", True, message, refit_with(Setting("detrend", True))), table
    count = np.count_nonzero(table["degree_removed"])
    whose = among(fit, f" in {counted(count, 'individual')}")
    message = f"Trends were removed{whose}." if count else "None found."
    return Finding("drift", False, message), table


def _check_seasons(fit: Fit, left: Leftovers) -> Check:
    name, removed = "seasons", as_seasons(fit.estimate.seasons)
    rows = [(*season, season in removed) for season in (*removed, *left.seasons)]
    table = pd.DataFrame(rows, columns=["period", "harmonics", "removed"])
    if left.seasons:
        message = f"A cycle of {periods(fit, left.seasons)} was left in, which adds false edges."
        advice = refit_with(season_setting(fit, left.seasons))
        return Finding(name, True, message, advice), table
    message = f"Taken out: cycles of {periods(fit, removed)}." if removed else "None found."
    return Finding(name, False, message), table


def _check_artefacts(fit: Fit, left: Leftovers) -> Check:
    if count := len(left.artefacts):
        found = replace(fit.estimate, artefacts=left.artefacts, artefact_sizes=left.artefact_sizes)
        message = f"Artefacts were left in {counted(count, 'row')}, which adds false edges."
        finding = Finding("artefacts", True, message, refit_with(artefact_setting(fit)))
        return finding, replace(fit, estimate=found).artefacts().drop(columns="time")
    table = fit.artefacts().drop(columns="time")
    message = f"Left out: {counted(len(table), 'row')}." if len(table) else "None found."
    return Finding("artefacts", False, message), table


def _check_coarseness(fit: Fit) -> Check:
    name, coarse = "coarse_scale", fit.estimate.coarse_columns
    if coarse is None:
        empty = pd.DataFrame(columns=["variable", "coarse"])
        return Finding(name, False, "This fit did not look for coarse scales."), empty
    table = pd.DataFrame({"variable": fit.names, "coarse": (coarse := coarse_numbers(fit))})
    if not coarse.any():
        return Finding(name, False, "No variable has a floor, a ceiling or many ties."), table
    names = listing(fit.names[coarse], 12, str)
    message = (
        f"A floor, a ceiling or many ties shape the values of {names}. "
        "Such a shape comes from the scale, and is no evidence of direction."
    )
    message += " An edge there can bend only if its direction is given, or as a U." * may_bend(fit)
    advice = direction_advice(fit, coarse)
    return Finding(name, True, message, advice), table
