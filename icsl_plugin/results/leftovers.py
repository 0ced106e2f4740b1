"""What a fit left in the data that another setting would deal with."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.autocorrelation import autocorrelations
from ..core.cleaning import all_breaks, clean_with_steps
from ..core.cleaning.waves import Season, as_seasons, frequencies
from ..core.methods import DEFAULT_METHOD, METHODS
from ..core.model.design import lagged_columns, make_design
from .fit import Fit

_ROWS_PER_REGRESSOR = 3  # with fewer, a variable is regressed on its own past alone
_WORTH_A_LAG = 0.05  # share of the variance that one more lag must explain
_CHANCE_GAIN = 5.0  # divided by the rows: what a useless lag may seem to explain
_SAME_CYCLE = 0.3  # two periods that part by less of a cycle than this, over a recording, are one
_LAGS_CHECKED = 5  # rows over which what the lags leave must be uncorrelated
# Beyond chance, the root of their summed squares is under 0.05 for autoregressions, and mostly
# over 0.15 for simulated BOLD, whose same-row edges a lag only damages.
_WHITE, _SMOOTH = 0.05, 0.15


@dataclass(frozen=True, eq=False)
class Leftovers:
    artefacts: np.ndarray  # as in `Estimate`: those that the default would have left out
    artefact_sizes: np.ndarray
    trend_degrees: np.ndarray  # (m,) the drift that the default would have removed
    seasons: tuple[
        Season, ...
    ]  # the cycles that the default would have removed, and this fit did not
    lags: int  # how many suit these data; the fit's own unless another number is clearly better


def find_leftovers(fit: Fit) -> Leftovers:
    options, estimate = fit.options, fit.estimate
    artefacts, sizes = np.zeros((0, 4), dtype=int), np.zeros(0)
    degrees = np.zeros(len(estimate.orders), dtype=int)
    automatic = METHODS[options.method].cleans and estimate.artefacts is not None
    dropped = options.artefacts == "drop" or (automatic and options.artefacts == "auto")
    detrended = automatic if options.detrend is None else options.detrend
    searched = automatic and options.seasons is True
    seasons: tuple[Season, ...] = ()
    in_time_order = estimate.in_time_order
    if not (dropped and detrended and searched):
        default = replace(
            options, method=DEFAULT_METHOD, artefacts="auto", detrend=None, seasons=True
        )
        cleaned = clean_with_steps(fit.population.recordings, default)
        if not dropped:
            artefacts, sizes = cleaned.artefacts, cleaned.artefact_sizes
        if not detrended:
            degrees = cleaned.trend_degrees
        if not searched:
            seasons = _not_removed(as_seasons(cleaned.seasons), fit)
        in_time_order = cleaned.in_time_order
    # A lag hides drift and cycles from every check, and leaves their false edges.
    judged = in_time_order and not (degrees.any() or seasons or options.auto_lags)
    return Leftovers(
        artefacts, sizes, degrees, seasons, _best_lags(fit) if judged else options.lags
    )


def _not_removed(seasons: tuple[Season, ...], fit: Fit) -> tuple[Season, ...]:
    removed, rows = frequencies(as_seasons(fit.estimate.seasons)), fit.estimate.rows_used.mean()
    return tuple(
        season
        for season in seasons
        if not (np.abs(removed - 1 / season.period) * rows < _SAME_CYCLE).any()
    )


def _best_lags(fit: Fit) -> int:
    lags, rows, measures = fit.options.lags, [], []
    for table, recording, spreads in zip(
        fit.tables, fit.population.recordings, fit.spreads, strict=True
    ):
        columns = (spreads > 0) & ~fit.estimate.common_columns
        breaks = all_breaks(recording)
        usable = ~np.isnan(lagged_columns(table[:, :1], lags + 1, breaks)).any(axis=1)
        if columns.any() and usable.sum() > _ROWS_PER_REGRESSOR * (lags + 2):
            rows.append(usable.sum())
            measures.append(_measure_memory(table[:, columns], lags, breaks))
    if not rows:
        return lags
    now, then = np.average(measures, axis=0, weights=rows)
    # Aligned individuals repeat each other's chance autocorrelations.
    repeats = 1 + (len(rows) - 1) * max(fit.estimate.alignment_correlation or 0, 0)
    values = len(fit.names) * np.sum(rows) / repeats
    chance = 3 * _LAGS_CHECKED / values
    # Smoothing leaves what follows a lag rising and falling together; a missing lag does not.
    if lags and now[1] > 0:
        return 0 if (now[1:] ** 2).sum() > _SMOOTH**2 + chance and now[1:].min() < 0 else lags
    gains = 1 - then[0] / now[0] > max(_WORTH_A_LAG, _CHANCE_GAIN / np.mean(rows))
    return lags + int(gains and (then[1:] ** 2).sum() < _WHITE**2 + chance)


def _measure_memory(table: np.ndarray, lags: int, breaks: np.ndarray | None) -> np.ndarray:
    """With `lags` and with one more: the variance left, then its first autocorrelations."""
    design, size = make_design(table, lags + 1, breaks), table.shape[1]
    stacked = design.columns[:, design.present].reshape(lags + 2, size, -1)
    if design.rows > _ROWS_PER_REGRESSOR * (lags + 1) * size:
        current, past = stacked[0].T[None], stacked[1:].reshape(-1, design.rows).T[None]
    else:
        current, past = stacked[0][:, :, None], stacked[1:].transpose(1, 2, 0)
    measures = []
    for used in (lags, lags + 1):
        basis = np.linalg.qr(past)[0][:, :, : past.shape[2] // (lags + 1) * used]
        rest = np.hstack(list(current - basis @ (basis.swapaxes(1, 2) @ current)))
        squares = max((rest**2).mean(), 1e-12)
        series = np.zeros(table.shape[::-1])
        series[:, design.present] = rest.T
        each = autocorrelations(series, _LAGS_CHECKED, present=design.present, breaks=breaks)
        shares = (rest**2).mean(axis=0) / (size * squares)  # of the variance left, by variable
        # Taking out the mean lowers every autocorrelation by about 1 / rows.
        pooled = shares @ each + 1 / design.rows
        measures.append([squares / (design.rows - 1 - basis.shape[2]) * design.rows, *pooled])
    return np.array(measures)
