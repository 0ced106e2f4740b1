"""Find, before fitting, the individuals and columns that would make the graphs meaningless."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.methods import DEFAULT_METHOD, METHODS
from ...core.types import Recording
from .. import limits
from ..names import listing, quoted
from ..notes import Report
from ..population import FitSettings, Population
from ..stacks import stacks
from . import copies

SKIP_ADVICE = (
    'Leave out the column or the individual, or pass constant="skip" to leave the column out '
    "for that individual alone."
)
_ALONE_ADVICE = 'Leave out the column, or pass constant="skip".'
_ROUNDING = 1e-13  # a range below this share of the values is rounding error
_ALL = 100  # names in a list that is meant to be whole


def check_population(
    population: Population, settings: FitSettings, skip: bool, report: Report
) -> Population:
    """Check the rows that the method will really use. `skip` leaves out what can be left out."""
    everyone, lags = population, settings.lags
    if population.categories is not None and not METHODS[settings.method].fits_departures:
        names = listing(np.array(population.variables, object)[population.level_counts > 0])
        report.problems.append(
            f'method="{settings.method}" fits numbers only, and cannot fit the categories {names}. '
            f'Leave them out, give them as confounds, or pass method="{DEFAULT_METHOD}".'
        )
        report.refuse()
    recordings = population.recordings
    usable = [_lagged_rows(own, lags) for own in recordings]
    counts = np.array(list(map(_spare_rows, recordings, usable)))
    if (short := np.flatnonzero(counts < limits.MIN_ROWS)).size:
        each = (f"individual {quoted(everyone.individuals[i])} has {counts[i]}" for i in short)
        needed = str(limits.MIN_ROWS) + f" that are complete and have {lags} before them" * bool(
            lags
        )
        if population.confounds is not None or population.runs is not None:
            needed += ", beyond one for each confound and further run"
        message = f"too few usable rows: {listing(each, _ALL, str)}. Each needs {needed}."
        kept = np.flatnonzero(counts >= limits.MIN_ROWS)
        population, usable = population.only(kept), [usable[i] for i in kept]
        if skip and len(population.tables) >= min(2, len(counts)):
            report.caution(f"Individuals were left out for {message}")
        elif everyone.is_single:
            report.problems.append(
                f"There are too few usable rows: {counts[0]}. A fit needs {needed}."
            )
        else:
            report.problems.append(f"There are {message} Leave them out, or give them more rows.")
            report.problems[-1] += ' constant="skip" leaves them out.' * (not skip)
    usable = _usable_rows(population, usable, settings, report)
    population = _check_columns(population, usable, settings, skip, report)
    report.refuse()
    return population


def by_column(marked: np.ndarray, population: Population, at_most: int = _ALL) -> str:
    """An (individuals, variables) mask in words."""

    def show(j: int) -> str:
        whose = population.whose(np.flatnonzero(marked[:, j]), at_most)
        return quoted(population.variables[j]) + whose

    return "column " + listing(np.flatnonzero(marked.any(axis=0)), at_most, show)


def _lagged_rows(recording: Recording, lags: int) -> np.ndarray:
    """The rows that are complete and have complete lags, with no break in between."""
    rows = np.flatnonzero(~np.isnan(recording.values[:, 0]))
    clock = rows if recording.breaks is None else rows + recording.breaks.cumsum()[rows]
    return rows[lags:][clock[lags:] - clock[:-lags] == lags] if lags else rows


def _spare_rows(recording: Recording, rows: np.ndarray) -> int:
    if not len(rows) or (recording.runs is None and recording.confounds is None):
        return len(rows)
    return max(len(rows) - _adjusted(recording, rows)[1], 0)


def _adjusted(recording: Recording, rows: np.ndarray) -> tuple[np.ndarray, int]:
    """These rows less their offsets and confounds, and how many rows that costs beyond one."""
    values = recording.values[rows] / 2 - recording.values[rows[0]] / 2  # exact near an offset
    runs = np.zeros(len(rows)) if recording.runs is None else recording.runs[rows]
    _, runs, lengths = np.unique(runs, return_inverse=True, return_counts=True)

    def less_offsets(columns: np.ndarray) -> np.ndarray:
        offsets = np.zeros((len(lengths), columns.shape[1]))
        np.add.at(offsets, runs, columns / lengths[runs, None])
        return columns - offsets[runs]

    values, spent = less_offsets(values), len(lengths) - 1
    if recording.confounds is None:
        return values, spent
    confounds = recording.confounds[rows] - recording.confounds[rows[0]]
    largest = np.abs(confounds).max(axis=0)
    confounds = less_offsets(confounds[:, largest > 0] / largest[largest > 0])
    basis, sizes, _ = np.linalg.svd(confounds, full_matrices=False)
    basis = basis[:, sizes > 1e-10 * np.sqrt(len(rows))]
    return values - basis @ (basis.T @ values), spent + basis.shape[1]


def _usable_rows(
    population: Population, usable: list[np.ndarray], settings: FitSettings, report: Report
) -> list[np.ndarray]:
    tables, labels, lags = population.tables, population.individuals, settings.lags
    paper, method = settings.needs_paired_rows, f'method="{settings.method}"'
    if not tables:
        return usable
    if (paper or settings.aligned) and not population.equal_lengths:
        other = next(i for i, table in enumerate(tables) if len(table) != len(tables[0]))
        remedy = f'method="{DEFAULT_METHOD}"' if paper else 'aligned="auto"'
        report.problems.append(
            f"{method if paper else 'aligned=True'} needs the same number of rows in everyone, but "
            f"individual {quoted(labels[0])} has {len(tables[0])} and {quoted(labels[other])} has "
            f"{len(tables[other])}. Give a time column that they share, cut them to one length, "
            f"or pass {remedy}."
        )
    elif paper:
        shared = np.flatnonzero(np.bincount(np.concatenate(usable)) == len(tables))
        needed = max(len(population.variables) * (lags + 1) + 2, limits.MIN_ROWS)
        if len(shared) >= needed:
            return [shared] * len(tables)
        report.problems.append(
            f"Too few rows for {method}: it needs {needed} that every individual has, more than "
            f"the variables and their lags, and there are {len(shared)}. Pass "
            f'method="{DEFAULT_METHOD}", which needs fewer, and needs no row to be complete in all.'
        )
    return usable


def _check_columns(
    population: Population,
    usable: list[np.ndarray],
    settings: FitSettings,
    skip: bool,
    report: Report,
) -> Population:
    shape, recordings = (len(population.tables), len(population.variables)), population.recordings
    tables = [recording.values for recording in recordings]
    large, small, flat, explained, copied = np.zeros((5, *shape), dtype=bool)
    empty, targets = (
        np.zeros(shape, dtype=bool) if each is None else each
        for each in (population.skipped, population.targets)
    )
    collinear: dict[int, list[np.ndarray]] = {}
    alike: dict[int, list[np.ndarray]] = {}
    for members, stack in stacks(tables, usable):
        large[members], flat[members], small[members] = _ranges_at_fault(stack)
        for lag in range(1, settings.lags + 1):
            earlier = np.array([tables[i][usable[i] - lag].T for i in members])
            for marked, found in zip((large, flat, small), _ranges_at_fault(earlier), strict=True):
                marked[members] |= found
        sound = ~large[members].any(axis=1)
        spare = np.full(len(members), stack.shape[2])
        if population.runs is not None or population.confounds is not None:
            for k in np.flatnonzero(sound):
                i, before = members[k], np.ptp(stack[k], axis=1)
                values, spent = _adjusted(recordings[i], usable[i])
                explained[i] = ~flat[i] & (np.ptp(values, axis=0) <= copies.COLLINEAR * before)
                stack[k], spare[k] = values.T, spare[k] - spent
        judged = ~(flat[members] | small[members] | explained[members]) & sound[:, None]
        correlations, compared = copies.correlations_of(stack, judged), list(stack)
        for k, i in enumerate(members):
            if (holes := recordings[i].holes) is not None and sound[k]:
                # Placeholders would hide a copy, so only whole rows are compared.
                whole = usable[i][~holes[usable[i]].any(axis=1)]
                if _spare_rows(recordings[i], whole) >= shape[1] + limits.MIN_ROWS:
                    values, spent = _adjusted(recordings[i], whole)
                    compared[k], spare[k] = values.T, len(whole) - spent
                    judged[k] &= np.ptp(values, axis=0) > 0
                    correlations[k] = copies.correlations_of(values.T[None], judged[k][None])[0]
        for k, i in enumerate([] if copies.have_full_rank(correlations) else members):
            series, paper = compared[k][judged[k]], settings.needs_paired_rows
            if len(series) and (
                sets := copies.collinear_sets(correlations[k], series, spare[k], paper)
            ):
                collinear[i], copied[i, [columns[-1] for columns in sets]] = sets, True
        for k, first, second in copies.near_copies(correlations, ~copied[members]):
            alike.setdefault(members[k], []).append(np.array([first, second]))
    clamped = flat & targets & ~empty
    scarce = np.array(list(map(_is_scarce, recordings, usable)), dtype=bool).reshape(shape) & ~empty
    # Whoever shows only one level of a category has made no mistake.
    one_level = flat & ~clamped & (population.level_counts > 1) & (not population.is_single)
    flat &= ~clamped & ~empty & ~scarce & ~one_level
    advice = _ALONE_ADVICE if population.is_single else SKIP_ADVICE
    rescale = "Rescale the column, which changes no edge."
    for marked, fault in (
        (large, f"is too large to compute with: the limit is {limits.LARGEST_VALUE:g}. {rescale}"),
        (small, f"is too small: its range is below {limits.SMALLEST_SPREAD:g}. {rescale}"),
        (scarce & (not skip), f"has fewer than {limits.MIN_ROWS} values. {advice}"),
        (flat & (not skip), f"is constant in the rows that can be used. {advice}"),
        (
            explained & (not skip),
            f"is constant once the runs' offsets and the confounds are taken out. {advice}",
        ),
    ):
        if marked.any():
            report.problems.append(f"C{by_column(marked, population)[1:]} {fault}")
    if collinear and not skip:
        report.problems.append(copies.describe_collinear(collinear, population, settings))
    skipped = empty | scarce | one_level | flat | explained | copied
    if not METHODS[settings.method].fits_departures:
        for marked, kind in ((skipped & skip, "skip"), (clamped, "fit a target that is clamped:")):
            if marked.any():
                report.problems.append(
                    f'method="{settings.method}" needs every variable to vary in everyone, and '
                    f"cannot {kind} {by_column(marked, population)}. Leave out the column or the "
                    f'individual, or pass method="{DEFAULT_METHOD}".'
                )
    varying = ~(skipped | clamped | small)
    if not large.any() and (twins := copies.find_twins(tables, usable, varying)):
        pairs = (" and ".join(quoted(population.individuals[k]) for k in pair) for pair in twins)
        report.problems.append(
            f"Individuals {listing(pairs, _ALL, str)} have identical data, so one was entered "
            "twice. Remove the duplicate."
        )
    if alike and not report.problems:
        report.caution(copies.describe_near_copies(alike, population))
    return _skipping(population, skipped, report) if skip or one_level.any() else population


def _is_scarce(recording: Recording, rows: np.ndarray) -> np.ndarray:
    """(p,) the columns that too few of these rows saw."""
    if recording.holes is None:
        return np.zeros(recording.values.shape[1], dtype=bool)
    return (~recording.holes[rows]).sum(axis=0) < limits.MIN_ROWS


def _ranges_at_fault(stack: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The series that are too large, constant, and too small."""
    low, high = stack.min(axis=2) / 2, stack.max(axis=2) / 2  # halves cannot overflow
    size, span = np.maximum(-low, high), high - low
    flat = span <= _ROUNDING * size
    return size > limits.LARGEST_VALUE / 2, flat, (span < limits.SMALLEST_SPREAD / 2) & ~flat


def _skipping(population: Population, skipped: np.ndarray, report: Report) -> Population:
    if not skipped.any():
        return replace(population, skipped=None)
    tables = tuple(
        np.where(own & ~np.isnan(table).all(axis=1, keepdims=True), 0.0, table)
        for table, own in zip(population.tables, skipped, strict=True)
    )
    population = replace(population, tables=tables, skipped=skipped)
    if (bare := (~skipped).sum(axis=1) < 2).any():
        labels = listing((population.individuals[i] for i in np.flatnonzero(bare)), _ALL)
        if (~bare).sum() < min(2, len(bare)):
            report.problems.append(
                f"Fewer than 2 columns vary in {labels}, so nothing is left to fit."
            )
            return population
        report.caution(f"Individuals were left out as fewer than 2 columns vary in them: {labels}.")
        population, skipped = population.only(np.flatnonzero(~bare)), skipped[~bare]
    if skipped.any():
        where = by_column(skipped, population, 8)
        report.notes.append(
            f"Skipped {skipped.sum()} times, as constant, missing or a copy: {where}."
        )
    if len(skipped) > 1 and (unused := np.flatnonzero(skipped.all(axis=0))).size:
        names = listing(population.variables[j] for j in unused)
        report.caution(f"Skipped in everyone, so without edges: {names}. Leave out the column.")
    return population
