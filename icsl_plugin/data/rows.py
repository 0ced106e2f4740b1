"""Sort each individual's rows by time, and give the same moment the same row in everyone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import DataError
from . import limits
from .names import listing, quoted
from .notes import caution
from .stamps import (
    Timeline,
    are_working_days,
    build_timeline,
    find_gaps,
    is_default_index,
    is_row_numbering,
)

_BY_POSITION = "reset_index(drop=True) on each table"
_GAPS_NOTE = "No lag was taken across the gaps in the time stamps ({})."


@dataclass(frozen=True)
class Request:
    """The settings that decide how rows are matched and how many are needed."""

    missing: str
    lags: int
    aligned: bool | None
    method: str

    @property
    def pairs_rows(self) -> bool:
        return self.aligned is not False or self.method != "search"


def match_rows(
    tables: list[np.ndarray],
    indexes: list[pd.Index],
    labels: Sequence[Hashable],
    request: Request,
    notes: list[str],
) -> tuple[list[np.ndarray], pd.Index | None]:
    """The tables in order of time, and the rows' stamps if everyone has the same."""
    if all(map(is_default_index, indexes)):
        return tables, None
    timeline, places = place_rows(indexes, labels)
    if any((np.diff(own) < 0).any() for own in places):
        if request.lags and not timeline.ordered:
            raise DataError(
                f"Lags need an order in time, but the rows are labelled "
                f"{listing(timeline.moments, 3)}, in different orders. Use numbers or dates."
            )
        notes.append("Rows were put in the order of their time stamps or index.")
    tables = [table[np.argsort(own)] for table, own in zip(tables, places, strict=True)]
    places = [np.sort(own) for own in places]
    holders = np.bincount(np.concatenate(places))
    # The chance that another individual has a given row's moment too.
    overlap = (holders * (holders - 1)).sum() / (holders.sum() * (len(tables) - 1))
    leftovers = overlap == 0 and all(map(is_row_numbering, indexes))
    if request.aligned and not leftovers:
        _require_shared_moments(places, holders, labels)
    if overlap == 1 or (request.pairs_rows and overlap >= 0.5) or (request.aligned and overlap):
        tables = _on_one_grid(tables, places, timeline.moments, labels, request, notes)
        if request.lags:
            return open_shared_gaps(tables, timeline.moments, request, notes)
        return tables, timeline.moments
    stamps = [timeline.moments[own] for own in places]
    if request.lags:
        tables = _open_own_gaps(tables, stamps, labels, request, notes)
    if request.pairs_rows:
        tables = _without_shared_stamps(tables, stamps, overlap, leftovers, request, notes)
    return tables, None


def place_rows(
    indexes: list[pd.Index], labels: Sequence[Hashable]
) -> tuple[Timeline, list[np.ndarray]]:
    """Everyone's moments, and where each individual's rows lie among them."""
    alike = all(index.equals(indexes[0]) for index in indexes[1:])
    distinct = indexes[:1] if alike else indexes
    stamped = [not is_row_numbering(index) for index in distinct]
    bare = [is_default_index(index) for index in distinct]
    if any(stamped) and any(bare):
        raise DataError(
            f"The rows of individual {quoted(labels[stamped.index(True)])} have time stamps, but "
            f"those of {quoted(labels[bare.index(True)])} have none. Give everyone the same "
            f"kind or, to pair rows by position, call {_BY_POSITION}."
        )
    starts = np.cumsum([0, *map(len, distinct)])

    def owner_of(position: int) -> str:
        who = int(np.searchsorted(starts, position, side="right")) - 1
        return f"Row {position - starts[who]} (from 0) of individual {quoted(labels[who])}"

    timeline = build_timeline(distinct[0].append(distinct[1:]), owner_of)
    timeline = timeline._replace(moments=timeline.moments.rename(indexes[0].name))
    places = np.split(timeline.places, starts[1:-1])
    for label, index, own in zip(labels, distinct, places, strict=False):
        ordered = np.sort(own)
        if (repeats := ordered[1:][np.diff(ordered) == 0]).size:
            where = "its index" if index.name is None else f"column {quoted(index.name)}"
            fix = "" if index.name is None else "name another time column or "
            raise DataError(
                f"Individual {quoted(label)} has the duplicate time stamp "
                f"{quoted(timeline.moments[repeats[0]])} in {where}. Remove the rows that were "
                f"entered twice or, if these are not times, {fix}call {_BY_POSITION}."
            )
    return timeline, places * len(indexes) if alike else places


def _require_shared_moments(
    places: list[np.ndarray], holders: np.ndarray, labels: Sequence[Hashable]
) -> None:
    for label, own in zip(labels, places, strict=True):
        if (shared := int((holders[own] > 1).sum())) < min(limits.MIN_ROWS, len(own)):
            raise DataError(
                f"aligned=True needs rows that can be paired, but individual {quoted(label)} "
                f"shares {shared} time stamps with the others. Count time from each "
                'individual\'s own start, or pass aligned="auto".'
            )


def _on_one_grid(
    tables: list[np.ndarray],
    places: list[np.ndarray],
    moments: pd.Index,
    labels: Sequence[Hashable],
    request: Request,
    notes: list[str],
) -> list[np.ndarray]:
    if all(len(own) == len(moments) for own in places):
        return tables
    limits.check_cells(len(tables) * len(moments) * tables[0].shape[1], "Matching the time stamps")
    holes = [own[-1] - own[0] + 1 - len(own) for own in places]
    if any(holes) and request.missing == "raise":
        who = int(np.flatnonzero(holes)[0])
        absent = places[who][np.argmax(np.diff(places[who]) > 1)] + 1
        witness = next(label for label, own in zip(labels, places, strict=True) if absent in own)
        raise DataError(
            f"Individual {quoted(labels[who])} has no row for time {quoted(moments[absent])}, "
            f"which {quoted(witness)} has (rows missing in all: {sum(holes)}). Pass "
            'missing="drop" to match the other rows by time, or aligned=False if the '
            "individuals share no moments."
        )
    if any(holes):
        notes.append(f"Rows were matched by time; absent ones count as missing ({sum(holes)}).")
    spans = [(own[0], own[-1]) for own in places]
    usual = Counter(spans).most_common(1)[0][0]
    ragged = [label for label, span in zip(labels, spans, strict=True) if span != usual]
    if ragged:
        notes.append(
            f"Rows were matched by time. Starting or ending apart from the rest: {listing(ragged)}."
        )
    grid = [np.full((len(moments), table.shape[1]), np.nan) for table in tables]
    for padded, table, own in zip(grid, tables, places, strict=True):
        padded[own] = table
    return grid


def _without_shared_stamps(
    tables: list[np.ndarray],
    stamps: list[pd.Index],
    overlap: float,
    leftovers: bool,
    request: Request,
    notes: list[str],
) -> list[np.ndarray]:
    """Say what becomes of rows that their stamps cannot pair."""
    equal = len({len(table) for table in tables}) == 1
    if overlap and (request.method == "search" or not equal):
        notes.append(
            f"Only {overlap:.0%} of the time stamps are shared, so the rows were not paired. "
            "To pair those that are, pass aligned=True."
        )
        if equal:  # the core pairs tables of one length by position
            return [np.vstack([tables[0], np.full_like(tables[0][:1], np.nan)]), *tables[1:]]
    elif equal and not leftovers:
        notes.append("The time stamps differ between individuals; rows were compared by position.")
    elif leftovers:
        gaps = [find_gaps(own) for own in stamps]
        if all(own is not None for own in gaps) and len({str(own) for own in gaps}) > 1:
            caution(
                "The index skips rows, as after dropna(), and does not say which rows are the "
                "same moment. If the individuals share their moments, give a time column.",
                notes,
            )
    return tables


def open_shared_gaps(
    tables: list[np.ndarray], moments: pd.Index, request: Request, notes: list[str]
) -> tuple[list[np.ndarray], pd.Index]:
    """Put an empty row wherever everyone skips a step, so that no lag reaches across."""
    gaps = _find_gaps_for_lags([moments], notes)[0]
    for_nobody = np.logical_and.reduce([np.isnan(table[gaps, 0]) for table in tables])
    if not (gaps := gaps[~for_nobody]).size:
        return tables, moments
    _refuse_gaps(gaps, moments, "Every individual", request)
    notes.append(_GAPS_NOTE.format(len(gaps)))
    skipped = moments[gaps] + (moments[1:] - moments[:-1]).min()
    tables = [np.insert(table, gaps + 1, np.nan, axis=0) for table in tables]
    return tables, moments.append(skipped).sort_values()


def _open_own_gaps(
    tables: list[np.ndarray],
    stamps: list[pd.Index],
    labels: Sequence[Hashable],
    request: Request,
    notes: list[str],
) -> list[np.ndarray]:
    gaps = _find_gaps_for_lags(stamps, notes)
    for label, own, moments in zip(labels, gaps, stamps, strict=True):
        _refuse_gaps(own, moments, f"Individual {quoted(label)}", request)
    if count := sum(map(len, gaps)):
        notes.append(_GAPS_NOTE.format(count))
    return [
        np.insert(table, own + 1, np.nan, axis=0) for table, own in zip(tables, gaps, strict=True)
    ]


def _find_gaps_for_lags(stamps: list[pd.Index], notes: list[str]) -> list[np.ndarray]:
    nowhere = np.array([], dtype=int)
    if all(map(are_working_days, stamps)):
        notes.append("The rows are working days, so a lag reaches across weekends and holidays.")
        return [nowhere] * len(stamps)
    found = [find_gaps(own) for own in stamps]
    if any(gaps is None for gaps in found):
        caution(
            "The time stamps are not evenly spaced numbers or dates, so a lag is the previous "
            "row, however long ago that was.",
            notes,
        )
    return [nowhere if gaps is None else gaps for gaps in found]


def _refuse_gaps(gaps: np.ndarray, moments: pd.Index, owner: str, request: Request) -> None:
    if gaps.size and request.missing == "raise":
        raise DataError(
            f"{owner} is missing the rows between the times {quoted(moments[gaps[0]])} and "
            f'{quoted(moments[gaps[0] + 1])}. Pass missing="drop" to take no lag across such gaps.'
        )
