"""Give the same moment the same row in everyone, and keep lags from crossing gaps in time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import DataError
from .. import limits
from ..clock import are_mostly_single
from ..frames import is_row_numbering
from ..names import listing, quoted
from ..notes import Report
from ..population import FitSettings, Population, Source
from .grid import Grid, Layout, Steps


def pair_rows(source: Source, settings: FitSettings, report: Report) -> Population:
    """Lay the rows out for these settings. Absent rows become blank ones, whatever the lags."""
    population, grid = source.population, Grid.of(source)
    if grid is None:
        return population
    if settings.lags and not source.ordered:
        raise DataError(
            f"Lags need an order in time, but the rows are labelled {listing(grid.moments, 3)}, "
            "in different orders. Use numbers or dates."
        )
    if settings.aligned and not _are_leftovers(grid) and len(grid.places) > 1:
        _require_shared_moments(grid)
    if _are_paired(grid, settings):
        return _paired(grid, settings, report)
    return _unpaired(grid, settings, report)


def with_common_values(population: Population) -> Population:
    """A column that is the same in everyone, such as a stimulus, is known if anybody has it.

    Where nobody has, the row is left out: separate guesses would make the column differ.
    """
    if population.is_single or not population.equal_lengths or not population.has_holes:
        return population
    tables = np.array(population.tables)
    highest, lowest = np.fmax.reduce(tables), np.fmin.reduce(tables)
    compared = (~np.isnan(tables)).sum(axis=0) > 1
    common = ~(highest > lowest).any(axis=0) & (2 * compared.sum(axis=0) > len(compared))
    if not common.any():
        return population
    blank = np.isnan(tables).all(axis=2) | np.isnan(highest[:, common]).any(axis=1)
    tables[:, :, common] = highest[:, common]
    tables[blank] = np.nan
    return replace(population, tables=tuple(tables))


def _are_leftovers(grid: Grid) -> bool:
    """Whether the stamps are only the row numbers of a long table."""
    return grid.overlap == 0 and is_row_numbering(grid.moments)


def _are_paired(grid: Grid, settings: FitSettings) -> bool:
    if grid.given_overlap == 1 or (settings.aligned and grid.given_overlap):
        return True
    if settings.needs_paired_rows:  # blank rows are lost to everyone
        return grid.given_overlap >= 0.5
    return settings.pairs_rows and max(grid.overlap, grid.given_overlap) >= 0.5


def _paired(grid: Grid, settings: FitSettings, report: Report) -> Population:
    population, shared = grid.source.population, grid.shared_layout()
    # A row that most others have may have been lost by mistake. Sparse answers are the design.
    strict = settings.pairs_rows and bool(settings.aligned or grid.given_overlap >= 0.5)
    refused = _mention_absent_rows(grid, strict, report)
    if settings.lags and not grid.has_days_or_runs and not refused:
        on_one_grid = grid.shared_steps.clock is not None
        _mention_gaps(grid, grid.own_steps if on_one_grid else [grid.shared_steps], report)
    cells = len(grid.places) * len(shared.times) * len(population.variables)
    limits.check_cells(cells, "Matching the time stamps")
    layouts = [shared._replace(rows=shared.rows[own]) for own in grid.places]
    return replace(_laid_out(population, layouts), times=shared.times)


def _unpaired(grid: Grid, settings: FitSettings, report: Report) -> Population:
    given = grid.source.population
    population = _laid_out(given, grid.own_layouts())
    by_position = settings.needs_paired_rows or settings.aligned
    if by_position and given.equal_lengths and not population.equal_lengths:
        population = _laid_out(given, grid.own_layouts(blanks=False))
    positions_will_do = settings.needs_paired_rows and population.equal_lengths
    if settings.pairs_rows and grid.overlap and not positions_will_do:
        population = replace(population, pairable=False)
    if settings.pairs_rows:
        _mention_unpaired(population, grid, report)
    if settings.lags and not grid.has_days_or_runs:
        _mention_gaps(grid, grid.own_steps, report)
    return population


def _laid_out(population: Population, layouts: Sequence[Layout]) -> Population:
    def spread(arrays: Sequence[np.ndarray], filler: float) -> tuple[np.ndarray, ...]:
        spread_out = list(arrays)
        for i, (array, layout) in enumerate(zip(arrays, layouts, strict=True)):
            if len(array) < len(layout.times):
                spread_out[i] = np.full((len(layout.times), *array.shape[1:]), filler, array.dtype)
                spread_out[i][layout.rows] = array
        return tuple(spread_out)

    breaks, runs, confounds = population.breaks, population.runs, population.confounds
    if breaks is not None:
        breaks = spread(breaks, False)
    elif any(layout.breaks.any() for layout in layouts):
        breaks = tuple(layout.breaks for layout in layouts)
    return replace(
        population,
        tables=spread(population.tables, np.nan),
        breaks=breaks,
        runs=runs and tuple(map(np.maximum.accumulate, spread(runs, 0))),
        confounds=confounds and spread(confounds, 0),
    )


def _require_shared_moments(grid: Grid) -> None:
    for label, own in zip(grid.source.population.individuals, grid.places, strict=True):
        if (shared := int((grid.holders[own] > 1).sum())) < min(limits.MIN_ROWS, len(own)):
            raise DataError(
                f"aligned=True needs rows that can be paired, but individual {quoted(label)} "
                f"shares {shared} time stamps with the others. Count time from each "
                'individual\'s own start, or pass aligned="auto".'
            )


def _mention_absent_rows(grid: Grid, strict: bool, report: Report) -> bool:
    """Speak of the rows that some have and others lack, and say whether they are refused."""
    labels, places = grid.source.population.individuals, grid.places
    holes = [own[-1] - own[0] + 1 - len(own) for own in places]
    # Days and runs may differ in length.
    refused = any(holes) and strict and grid.source.missing == "raise" and not grid.has_days_or_runs
    if refused:
        who = int(np.flatnonzero(holes)[0])
        absent = places[who][np.argmax(np.diff(places[who]) > 1)] + 1
        witness = next(label for label, own in zip(labels, places, strict=True) if absent in own)
        report.problems.append(
            f"Individual {quoted(labels[who])} has no row for time {quoted(grid.moments[absent])}, "
            f"which {quoted(witness)} has (rows missing in all: {sum(holes)}). Pass "
            'missing="drop" to match the other rows by time, or aligned=False if the '
            "individuals share no moments."
        )
    if any(holes):
        report.notes.append(
            f"Rows were matched by time; absent ones count as missing ({sum(holes)})."
        )
    spans = [(own[0], own[-1]) for own in places]
    usual = Counter(spans).most_common(1)[0][0]
    if ragged := [label for label, span in zip(labels, spans, strict=True) if span != usual]:
        report.notes.append(
            f"Rows were matched by time. Starting or ending apart from the rest: {listing(ragged)}."
        )
    return refused


def _mention_unpaired(population: Population, grid: Grid, report: Report) -> None:
    if not population.pairable:
        report.notes.append(
            f"Only {grid.given_overlap:.0%} of the time stamps are shared, so the rows were not "
            "paired. To pair those that are, pass aligned=True."
        )
    elif _are_leftovers(grid):
        patterns = {tuple(np.flatnonzero(own.counts > 1)) for own in grid.own_steps}
        if all(own.clock for own in grid.own_steps) and len(patterns) > 1:
            report.caution(
                "The index skips rows, as after dropna(), and does not say which rows are the "
                "same moment. If the individuals share their moments, give a time column."
            )
    elif population.equal_lengths:
        report.notes.append(
            "The time stamps differ between individuals; rows were compared by position."
        )


def _mention_gaps(grid: Grid, steps: list[Steps], report: Report) -> None:
    """Say what a lag means for these stamps."""
    clocks = [own.clock for own in steps if own.clock]
    if len(clocks) < len(steps):
        report.caution(
            "The time stamps are not evenly spaced numbers or dates, so a lag is the previous "
            "row, however long ago that was."
        )
    elif len({(clock.unit, clock.step) for clock in clocks}) > 1:
        report.caution(
            "The individuals' time stamps have different steps, so a lag is a longer time for "
            "some than for others."
        )
    if working_days := any(clock.calendar is not None for clock in clocks):
        report.notes.append(
            "The rows are working days, so a lag reaches across weekends and holidays."
        )
    gapped = [i for i, own in enumerate(steps) if (own.counts > 1).any()]
    if not gapped:
        return
    count = sum(int((own.counts > 1).sum()) for own in steps)
    note = f"No lag was taken across the gaps in the time stamps ({count})."
    # A few gaps in an even series may be an oversight. Many, or days off work, are the design,
    # and the numbers in labels need not count time.
    even = not working_days and clocks[0].unit != "label"
    odd = [i for i in gapped if are_mostly_single(steps[i].counts) and even]
    if grid.source.missing != "raise":
        report.notes.append(note)
    elif odd:
        report.problems.append(_gaps_problem(grid, odd[0], steps[odd[0]]))
    else:
        report.caution(f'{note} To confirm that those rows are missing, pass missing="drop".')


def _gaps_problem(grid: Grid, who: int, steps: Steps) -> str:
    before, after = grid.moments[grid.places[who][np.argmax(steps.counts > 1) :][:2]]
    label = grid.source.population.individuals[who]
    everyone = grid.given_overlap == 1 and len(grid.places) > 1
    owner = "Every individual" if everyone else f"Individual {quoted(label)}"
    return (
        f"{owner} is missing the rows between the times {quoted(before)} and {quoted(after)}. "
        'Pass missing="drop" to take no lag across such gaps.'
    )
