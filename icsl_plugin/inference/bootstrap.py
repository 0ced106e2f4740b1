"""Refit on resampled rows, through whichever joblib backend is active.

Inside ``joblib.parallel_config(backend="dask")`` the draws go to a cluster, whose workers need the
package installed. The results are the same. Draws that fail are left out with a warning.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from ..core.cleaning import all_breaks
from ..core.model.constraints import ANY_LAG
from ..core.model.design import lagged_columns
from ..core.pipeline import estimate_graphs
from ..core.types import SHAPES, Options, Recording
from ..errors import DataError, ICSLError, ICSLWarning
from ..results.fit import Fit
from .bootstrap_results import BootstrapResults
from .directions import open_pairs, redirected, with_directions
from .resampling import choose_block_length, draw_rows

# A resample carries the sample's chance correlations and adds its own, so at the fit's penalty
# it would report false edges far more often than a fit to new data does. Doubling the penalty
# cures that, but then true weak edges vanish from most draws.
_STIFFER_PENALTY = 1.25
_SECONDS_BEFORE_BAR = 2
_SECONDS_BETWEEN_LOG_LINES = 60  # a bar cannot redraw itself in a file


def bootstrap(
    fit: Fit,
    n_draws: int,
    rng: np.random.Generator,
    *,
    block_length: int | None = None,
    n_jobs: int | None = None,
    skip_constant: bool = False,
    progress: bool = False,
    on_draw: Callable[[int, int], object] | None = None,
) -> BootstrapResults:
    """`on_draw(done, total)` is called in this thread after each draw; it may raise to stop."""
    if block_length is None:
        block_length = choose_block_length(fit)
    elif 2 * block_length > (fewest := fit.estimate.rows_used.min()):
        raise ICSLError(
            f"block_length={block_length} leaves too little to resample in {fewest} rows. Use "
            f"at most {fewest // 2}, or None to have it chosen."
        )
    # All rows are drawn here, so that the result does not depend on who runs which draw.
    rows = draw_rows(fit, n_draws, block_length, rng)
    count, size = fit.estimate.orders.shape
    ranks = rng.random((n_draws, size))
    votes = rng.multinomial(count, np.full(count, 1 / count), n_draws)
    options = replace(fit_options(fit), sparsity=fit.options.sparsity * _STIFFER_PENALTY)
    if fit.estimate.changes is None and fit.estimate.steps is None:
        options = replace(options, regimes=False)  # as with the rest, the fit's choice stands
    if fit.estimate.shapes is None or SHAPES.index("curved") not in fit.estimate.shapes:
        options = replace(options, curves=False)  # repeated rows would pass for bends
    study = _Study(
        fit.population.recordings,
        fit.tables,
        options,
        open_pairs(fit),
        skip_constant,
        fit.estimate.level_scores,
    )
    tasks = (
        delayed(_fit_draw)(study, [own[draw] for own in rows], ranks[draw])
        for draw in range(n_draws)
    )
    outcomes = []
    # catch_warnings undoes whatever draws running in threads do to the filters.
    with warnings.catch_warnings(), _bar(n_draws, progress) as bar:
        for outcome in _parallel(n_jobs)(tasks):
            outcomes.append(outcome)
            bar.update()
            if on_draw is not None:
                on_draw(len(outcomes), n_draws)

    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    _report(failures, n_draws)
    sound = [draw for draw, outcome in enumerate(outcomes) if not isinstance(outcome, str)]
    strengths = np.stack([outcomes[draw] for draw in sound], axis=1)
    kept_rows = [own[sound] for own in rows] if failures else rows
    return BootstrapResults(fit, strengths, kept_rows, votes[sound], len(failures), block_length)


def fit_options(fit: Fit) -> Options:
    """The options that repeat the fit's own choices instead of testing again."""
    return replace(fit.options, aligned=fit.estimate.aligned, method=fit.estimate.method)


@dataclass(frozen=True, eq=False)
class _Study:
    """What every draw starts from."""

    recordings: Sequence[Recording]
    tables: Sequence[np.ndarray]  # as cleaned for the fit
    options: Options
    undecided: np.ndarray
    skip_constant: bool
    level_scores: np.ndarray | None


def _parallel(n_jobs: int | None) -> Parallel:
    try:
        return Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # a backend such as "multiprocessing" hands over all results at the end
        return Parallel(n_jobs=n_jobs)


def _bar(n_draws: int, progress: bool) -> tqdm:
    watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    rarely = dict.fromkeys(("mininterval", "maxinterval"), _SECONDS_BETWEEN_LOG_LINES)
    return tqdm(
        total=n_draws,
        desc="Bootstrap",
        delay=_SECONDS_BEFORE_BAR,
        disable=not progress,
        **({} if watched else rarely),
    )


def _fit_draw(study: _Study, rows: Sequence[np.ndarray], rank: np.ndarray) -> np.ndarray | str:
    """(m, 1 + lags, p, p) strengths, or why there are none."""
    recordings, options = list(study.recordings), study.options
    for i, (recording, own) in enumerate(zip(study.recordings, rows, strict=True)):
        drawn = recording.values[own[~np.isnan(study.tables[i][own, 0])]]
        if (lost := _varies(recording.values) & ~_varies(drawn)).any():
            numbers = lost if recording.levels is None else lost & (recording.levels == 0)
            if numbers.any() and not study.skip_constant:
                return "a column was constant in the resampled rows"
            skipped = lost if recording.skipped is None else lost | recording.skipped
            recordings[i] = replace(recording, values=recording.values * ~lost, skipped=skipped)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ICSLWarning)  # the fit itself has given them once
            estimate = estimate_graphs(recordings, options, rows=rows)
    except (ICSLError, np.linalg.LinAlgError, ArithmeticError) as error:
        return str(error)
    strengths = estimate.strengths_by_lag()
    if study.level_scores is not None and estimate.level_scores is not None:
        # A draw may count a category's levels the other way round.
        turned = np.where(np.nansum(study.level_scores * estimate.level_scores, axis=1) < 0, -1, 1)
        strengths *= np.outer(turned, turned)
    if not np.isfinite(strengths).all():
        return "the strengths were not finite"
    held = strengths[:, 0] != 0
    for i in np.flatnonzero((held & study.undecided).any(axis=(1, 2))):
        # An edge that is required at any lag cannot turn if it is at no other.
        needed = options.constraints.required_at(ANY_LAG) & ~strengths[i, 1:].any(axis=0)
        edges = redirected(held[i], study.undecided[i] & ~needed, rank, options.constraints)
        if (edges != held[i]).any():
            columns = lagged_columns(study.tables[i], options.lags, all_breaks(recordings[i]))
            strengths[i] = with_directions(strengths[i], edges, columns[rows[i]])
    return strengths


def _varies(table: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(table, initial=-np.inf) > np.fmin.reduce(table, initial=np.inf)


def _report(failures: Sequence[str], n_draws: int) -> None:
    if not failures:
        return
    message = (
        f"{len(failures)} of {n_draws} bootstrap draws failed and are left out (the first: "
        f"{failures[0]}). Use more rows. If some columns rarely change, leave them out or "
        'fit with constant="skip".'
    )
    if len(failures) == n_draws:
        raise DataError(message)
    warnings.warn(message, ICSLWarning, stacklevel=4)
