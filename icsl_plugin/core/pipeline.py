"""From recordings to an Estimate: the steps that every method shares."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import DataError, ICSLWarning
from .alignment import Alignment, measure_alignment
from .cleaning import Cleaned, clean_with_steps
from .effective_rows import row_worth
from .holes.completion import complete
from .holes.information import typical_share, with_wider_errors
from .methods import METHODS
from .model.categories import with_categories
from .model.design import Design, canonical_orders, common_columns, make_design
from .model.study import Study
from .runtime import running
from .types import Change, Curve, Estimate, Options, Recording, Solution

_LARGE = 50  # columns, from which one individual's search may take a noticeable time


def estimate_graphs(
    recordings: Sequence[Recording],
    options: Options,
    *,
    rows: Sequence[np.ndarray] | None = None,
    n_jobs: int = 1,
    progress: bool = False,
) -> Estimate:
    """Learn a graph from each recording.

    `rows` picks a resample: for each individual the row numbers to use, each with its own lags.
    A resample is fitted for its graphs alone: nothing is tested, and no direction is marked.
    """
    method, variables = METHODS[options.method], recordings[0].values.shape[1]
    with running(n_jobs, progress, variables * (options.lags + 1) > _LARGE) as runtime:
        cleaned = clean_with_steps(recordings, options, runtime)
        completed = complete(cleaned.tables, recordings, options, rows)
        tables = zip(completed.tables, cleaned.breaks, completed.filled, strict=True)
        designs = runtime.map(lambda each: make_design(each[0], options.lags, *each[1:]), tables)
        cleaned, fills = replace(cleaned, tables=[]), completed.fills
        del completed, tables  # the designs have their own copies
        pairable = len(designs) > 1 and len({len(design.present) for design in designs}) == 1
        common = common_columns(designs, variables) if pairable else np.zeros(variables, bool)
        people, columns = canonical_orders(designs, variables)
        designs, common = [designs[i].permuted(columns) for i in people], common[columns]
        spent = cleaned.spent[people] / [design.rows for design in designs]
        worth = np.maximum(1 - spent, 0.1)
        if cleaned.in_time_order:
            worth *= row_worth(designs, common, runtime)
        resampled = rows is not None
        if resampled or not cleaned.in_time_order:
            lengths = [len(recording.values) for recording in recordings]
            drawn = list(map(np.arange, lengths)) if rows is None else rows
            rows = [
                _arranged(*each, cleaned.in_time_order) for each in zip(drawn, lengths, strict=True)
            ]
            designs = [each.restricted(rows[i]) for each, i in zip(designs, people, strict=True)]
        worth *= [typical_share(design, variables) for design in designs]

        alignment = None
        pairable = pairable and cleaned.in_time_order
        if pairable and options.aligned is not False and not (resampled and options.aligned):
            # Running totals rise together whether or not their rows are the same moments.
            tested = np.flatnonzero(~common & ~cleaned.monotone[columns])
            alignment = measure_alignment(designs, tested, runtime)
        aligned = pairable and bool(options.aligned or (alignment and alignment.found))
        if not resampled:
            _warn_if_misaligned(options, alignment, aligned)
        if aligned:  # one likelihood joins everyone's rows, so they have one weight
            worth[:] = 1 / (1 / worth).mean()
        if method.needs_paired_rows:
            designs = _with_rows_of_everyone(designs)

        constraints = options.constraints.permuted(columns).with_roots(common)
        # A root's shape cannot mislead: none of its edges may turn.
        levels = np.zeros(variables, int) if recordings[0].levels is None else recordings[0].levels
        coarse = (cleaned.coarse_columns | (levels > 0))[columns] & constraints.allowed.any(axis=1)
        skipped = _stacked([each.skipped for each in recordings], people, columns)
        targets = _stacked([each.targets for each in recordings], people, columns)
        study = Study.of(
            designs,
            options,
            constraints=constraints,
            worth=worth,
            common=common,
            coarse=coarse,
            aligned=aligned,
            resampled=resampled,
            row_numbers=None if rows is None else np.concatenate([rows[i] for i in people]),
            in_time_order=cleaned.in_time_order,
            skipped=skipped,
            targets=targets,
            runtime=runtime,
        )
        del designs  # the study has its own copy
        if levels.any():
            study = with_categories(study, levels[columns])
        solution = with_wider_errors(method.solve(study), study)
    estimate = _in_users_terms(solution, study, people, columns, cleaned, alignment)
    return replace(estimate, fills=fills)


def _arranged(rows: np.ndarray, length: int, in_time_order: bool) -> np.ndarray:
    """As time passed. A sorted table is mixed, or each stretch would hold a slice of its values."""
    places = np.arange(length) if in_time_order else np.random.default_rng(0).permutation(length)
    return rows[places[rows].argsort(kind="stable")]


def _stacked(
    masks: list[np.ndarray | None], people: np.ndarray, columns: np.ndarray
) -> np.ndarray | None:
    """(m, p) in canonical order. In a resample, only some individuals may have a mask."""
    if all(mask is None for mask in masks):
        return None
    nothing = np.zeros(len(columns), dtype=bool)
    return np.array([nothing if mask is None else mask for mask in masks])[np.ix_(people, columns)]


def _warn_if_misaligned(options: Options, alignment: Alignment | None, aligned: bool) -> None:
    if METHODS[options.method].needs_paired_rows and not aligned:
        message = (
            f"method={options.method!r} relies on an environment that the individuals share row "
            "by row, and these rows are unaligned. Its graphs are unreliable: use method='search'."
        )
    elif aligned and alignment and alignment.p_value > 0.05:
        message = (
            f"aligned=True, but the data show no shared environment (p = {alignment.p_value:.2g})."
            " Check that a row is the same moment for everyone, or use aligned='auto'."
        )
    else:
        return
    warnings.warn(message, ICSLWarning, stacklevel=5)


def _with_rows_of_everyone(designs: list[Design]) -> list[Design]:
    if len({len(design.present) for design in designs}) > 1:
        raise DataError(
            "The paper's methods need the same number of rows from everyone. Cut the tables to "
            "one length, or use method='search'."
        )
    used = np.all([design.present for design in designs], axis=0)
    everything = np.arange(len(used))
    return [replace(design, present=used).restricted(everything) for design in designs]


def _in_users_terms(
    solution: Solution,
    study: Study,
    people: np.ndarray,
    columns: np.ndarray,
    cleaned: Cleaned,
    alignment: Alignment | None,
) -> Estimate:
    """Undo the standardising and the canonical orders."""
    count, variables = solution.orders.shape
    who, which = np.argsort(people), np.argsort(columns)
    spreads = study.spreads
    units = spreads[:, :variables, None] / spreads[:, None, :]

    def by_lag(matrices: np.ndarray) -> np.ndarray:
        split = matrices.reshape(count, variables, -1, variables).swapaxes(1, 2)
        return split[who][:, :, which[:, None], which]

    def by_variable(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[np.ix_(who, which)]

    strengths, errors = by_lag(solution.coefficients * units), by_lag(solution.errors * units)
    doubts = by_lag(solution.doubts)[:, 0]
    loadings = None if solution.loadings is None else solution.loadings * spreads[:, :variables]
    shaped: dict[str, Any] = {}
    if solution.shapes is not None and (solution.shapes.any() or study.contrasts):
        shaped = _curves_in_users_terms(solution.curves, study, people, columns)
        shaped["shapes"] = by_lag(solution.shapes)
    if solution.changes:
        shaped |= _changes_in_users_terms(solution.changes, units, people, columns)
    if record := solution.record:
        holders, effects, causes, claims = record.edges.T
        edges = np.column_stack([people[holders], columns[effects], columns[causes], claims])
        shaped |= {"heard_edges": edges, "evidence": record.evidence, "verdicts": record.verdicts}
    return Estimate(
        method=solution.method,
        adjacency=strengths[:, 0],
        standard_errors=errors[:, 0],
        undecided=doubts != 0,
        orders=columns[solution.orders][who],
        lagged=strengths[:, 1:],
        lagged_errors=errors[:, 1:],
        rows_used=study.rows_seen[who],
        common_columns=study.common[which],
        aligned=solution.environment is not None,
        alignment_p_value=alignment.p_value if alignment else None,
        alignment_correlation=alignment.correlation if alignment else None,
        environment=None if solution.environment is None else solution.environment[:, which],
        loadings=by_variable(loadings),
        noise_variances=by_variable(solution.noise),
        score=solution.score,
        converged=solution.converged,
        effective_rows=solution.rows[who],
        artefacts=cleaned.artefacts,
        artefact_sizes=cleaned.artefact_sizes,
        trend_degrees=cleaned.trend_degrees,
        steps=cleaned.steps,
        seasons=cleaned.seasons,
        sorted_by=cleaned.sorted_by,
        coarse_columns=cleaned.coarse_columns,
        doubts=doubts,
        skew=solution.skew,
        stimulus_groups=None if solution.stimulus is None else solution.stimulus[who],
        hidden_loadings=by_variable(solution.hidden_loadings),
        shifts=by_variable(solution.shifts),
        activities=by_variable(solution.activities),
        **shaped,
    )


def _changes_in_users_terms(
    changes: Sequence[Change], units: np.ndarray, people: np.ndarray, columns: np.ndarray
) -> dict[str, np.ndarray]:
    who, effects, causes, rows, *strengths = map(np.array, zip(*changes, strict=True))
    lags, variables = np.divmod(causes, len(columns))
    places = np.column_stack([people[who], lags, columns[effects], columns[variables], rows])
    order = np.lexsort(places.T[::-1])
    scaled = (strengths * units[who, effects, causes]).T
    return {"changes": places[order], "change_strengths": scaled[order]}


def _curves_in_users_terms(
    curves: Sequence[Curve], study: Study, people: np.ndarray, columns: np.ndarray
) -> dict[str, np.ndarray]:
    """The fields of `Estimate` that describe curves and categories."""
    size, most = study.variables, max((len(curve.at) for curve in curves), default=0)
    edges = np.empty((len(curves), 4), dtype=np.int64)
    knots, values = np.full((2, len(curves), most), np.nan)
    covariances = np.full((len(curves), most, most), np.nan)
    for k, (i, effect, column, at, own, covariance) in enumerate(curves):
        edges[k] = people[i], column // size, columns[effect], columns[column % size]
        if column not in study.contrasts:
            at = study.means[i, column] + study.spreads[i, column] * at
        unit, used = study.spreads[i, effect], slice(len(at))
        knots[k, used], values[k, used], covariances[k, used, used] = (
            at,
            unit * own,
            unit**2 * covariance,
        )
    order = np.lexsort(edges.T[::-1])
    found = {"edges": edges, "knots": knots, "values": values, "covariances": covariances}
    fields = {f"curve_{name}": each[order] for name, each in found.items()}
    if categories := {j: own.scores[0] for j, own in study.contrasts.items() if j < size}:
        fields["level_scores"] = np.full((size, max(map(len, categories.values()))), np.nan)
        for j, scores in categories.items():
            fields["level_scores"][columns[j], : len(scores)] = scores
    return fields
