"""Put each individual's rows in order of time, and mark the borders of its days and runs.

A DataFrame that kept its index through ``sort_values`` is put back in the order of that index.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from ..frames import Frames, is_default_index, is_row_numbering, joined_labels
from ..names import listing, quoted
from ..notes import Report, caution
from ..population import Source
from .schedule import find_schedule
from .stamps import Timeline, build_timeline
from .wrapping import Series, count_laps, is_in_order

_BY_POSITION = "reset_index(drop=True) on each table"


def sort_rows(source: Source, indexes: list[pd.Index], has_runs: bool, report: Report) -> Source:
    """`has_runs` says that the first level of each index names the run."""
    population = source.population
    if all(map(is_default_index, indexes)):
        return source
    moments, places, levels, doubts = _place_rows(indexes, population.individuals, has_runs)
    report.notes += doubts
    if shuffled := any((np.diff(own) < 0).any() for own in places):
        report.notes.append("Rows were put in the order of their time stamps or index.")
    fields: dict[str, Any] = {
        name: tuple(rows[np.argsort(own)] for rows, own in zip(each, places, strict=True))
        for name in ("tables", "confounds")
        if shuffled and (each := getattr(population, name)) is not None
    }
    places = [np.sort(own) for own in places]
    if has_runs:
        fields["runs"] = tuple(pd.factorize(levels[0].places[own])[0] for own in places)
    if isinstance(moments, pd.MultiIndex):
        moments, places, fields["breaks"] = find_schedule(moments, places, levels, has_runs, report)
    return replace(
        source,
        population=replace(population, **fields),
        moments=moments,
        places=tuple(places),
        ordered=levels[-1].ordered or not shuffled,
    )


def in_time_order(frames: Frames) -> Frames:
    """The tables of some files, sorted by their parsed time stamps."""
    if all(is_row_numbering(frame.index) for frame in frames.values()):
        return frames
    moments, places, *_ = _place_rows([frame.index for frame in frames.values()], list(frames))
    if moments.dtype.kind == "O":  # labels: nothing to parse
        return frames
    return {
        label: frame.set_axis(moments[own], axis=0).sort_index()
        for (label, frame), own in zip(frames.items(), places, strict=True)
    }


def _place_rows(
    indexes: list[pd.Index], labels: Sequence[Hashable], has_runs: bool = False
) -> tuple[pd.Index, list[np.ndarray], list[Timeline], list[str]]:
    """Everyone's distinct stamps, and the places of each individual's rows among them.

    Also each level of those stamps, and the warnings that were given about their order.
    """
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

    stamps = distinct[0].append(distinct[1:])
    series = np.split(np.arange(len(stamps)), starts[1:-1])
    levels: list[Timeline] = []
    doubts: list[str] = []
    for k, level in enumerate(map(stamps.get_level_values, range(stamps.nlevels))):
        if levels:
            series = _split_by(levels[-1].places, series)
        if has_runs and k == 0:
            levels.append(_run_order(level))
        else:
            levels.append(build_timeline(level, owner_of, series))
            doubts += _doubts_about_order(level, levels[-1], series, owner_of)
    sizes = [len(level.moments) for level in levels]
    codes = np.ravel_multi_index([level.places for level in levels], sizes)
    _, firsts, everyone = np.unique(codes, return_index=True, return_inverse=True)
    levels = [level._replace(places=level.places[firsts]) for level in levels]
    moments = levels[0].moments.rename(indexes[0].name)
    if len(levels) > 1:
        parts = [level.moments[level.places] for level in levels]
        moments = pd.MultiIndex.from_arrays(parts, names=stamps.names)
    places = np.split(everyone, starts[1:-1])
    places = places * len(indexes) if alike else places
    if doubled := [i for i, own in enumerate(places) if len(np.unique(own)) < len(own)]:
        first, *others = doubled
        stamp = joined_labels(moments)[np.bincount(places[first]).argmax()]
        names = [name for name in indexes[first].names if name is not None]
        where = f"column {listing(names)}" if names else "its index"
        also = f", and {listing(labels[i] for i in others)} have some too" if others else ""
        raise DataError(
            f"Individual {quoted(labels[first])} has the duplicate time stamp {quoted(stamp)} in "
            f"{where}{also}. If the count starts again each day or run, name that column too, as "
            'in time=["day", "beep"] or runs="run". Otherwise remove the rows that were entered '
            f"twice or, if these are not times, {'name another time column or ' * bool(names)}"
            f"call {_BY_POSITION}."
        )
    for doubt in doubts:
        caution(doubt)
    return moments, places, levels, doubts


def _split_by(keys: np.ndarray, series: Series) -> list[np.ndarray]:
    """The rows of each day or run of each series, still in the file's order."""
    grouped = (rows[np.argsort(keys[rows], kind="stable")] for rows in series)
    return [
        part for rows in grouped for part in np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1)
    ]


def _doubts_about_order(
    stamps: pd.Index, timeline: Timeline, series: Series, owner_of: Callable[[int], str]
) -> list[str]:
    """A warning, if sorting moves rows whose order in the file may be the true one."""
    places = timeline.places
    if is_row_numbering(stamps) or not timeline.ordered or is_in_order(places, series):
        return []
    starts_again = count_laps(places, series) is not None
    doubt = "they start again there, as hours and weeks do" if starts_again else timeline.doubt
    if not doubt:
        return []
    rows = next(rows for rows in series if not is_in_order(places, [rows]))
    steps = np.diff(places[rows])
    turn = int(np.argmax(steps > 0 if np.median(steps) < 0 else steps < 0))
    before, after = rows[turn : turn + 2]
    return [
        f"{owner_of(after)} has the time stamp {quoted(stamps[after])} after "
        f"{quoted(stamps[before])}, and the rows were sorted to start at "
        f"{quoted(stamps[places.argmin()])}. That is wrong if {doubt}: then give full dates, or "
        "a count that keeps rising."
    ]


def _run_order(runs: pd.Index) -> Timeline:
    """Runs with names, such as 'pre' and 'post', keep the order in which they first appear."""
    places, names = pd.factorize(runs, sort=runs.dtype.kind in "iufmM")
    return Timeline(names, places, True)
