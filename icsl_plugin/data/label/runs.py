"""Find an individual's runs in the names of files, in a column or in a list."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import bids
from ..frames import Frames, Run, by_owner, is_row_numbering, nest, take_labels
from ..names import listing, natural_key
from ..notes import Report, caution
from .time_columns import index_by_time

_RUN = "bids_run"  # in a table's attrs: what its file's name had that its individual's lacks


def mention_runs(labels: Iterable[Hashable]) -> None:
    for own in [own for own in bids.by_subject(labels).values() if len(own) > 1][:1]:
        caution(
            f"Files such as {listing(own, 2)} are one subject's and differ in "
            f"{bids.in_words(bids.differing(own))}, but each was taken as an individual. "
            + ("Leave all but one kind out" if _clash(own) else "Pass runs=True to group them")
            + ", or runs=False to keep them apart."
        )


def group_runs(frames: Frames) -> Frames:
    """Label each subject's tables by Run, in the order of their sessions and runs."""
    people = bids.by_subject(frames).values()
    for own in people:
        if clash := _clash(own):
            raise DataError(
                f"The files {listing(clash, 2)} cannot be runs of one individual: they differ in "
                f"{bids.in_words(bids.differing(clash))}. Choose one kind, with a pattern such as "
                "'*task-rest*' or by naming the other in exclude."
            )
    varying = {"run"}.union(*map(bids.differing, people))
    keys = [key for key in bids.RUN_KEYS if key in varying]

    def run_of(label: Hashable) -> str:
        own = {"run": "1"} | bids.entities(label)
        return "_".join(f"{key}-{own[key]}" for key in keys if key in own)

    everyone = sorted(set(map(run_of, frames)), key=natural_key)
    grouped: Frames = {}
    shifted = []
    for own in people:
        owner, runs = bids.without(own[0], keys), {run_of(label): label for label in own}
        if len(runs) < len(own):
            raise DataError(f"A run is entered twice among {listing(own)}. Give one of its files.")
        for number, run in enumerate(sorted(runs, key=natural_key), start=1):
            grouped[Run(0 if owner == "" else owner, number)] = frames[runs[run]]
            if not bids.entities(runs[run]).keys().isdisjoint(keys):
                frames[runs[run]].attrs[_RUN] = run
        shifted += [owner] * (set(runs) != set(everyone[: len(runs)]))
    if shifted:
        caution(
            f"The individuals {listing(shifted)} lack an earlier run, so their later ones are "
            "paired with the others' earlier ones. That matters only if they share a stimulus."
        )
    return grouped


def _clash(labels: list[Hashable]) -> list[Hashable]:
    """One of each kind, if they differ in more than the run."""
    kinds = list(dict.fromkeys(bids.without(label, bids.RUN_KEYS) for label in labels))
    return kinds if len(kinds) > 1 else []


def by_recording(pieces: Mapping[Hashable, Any]) -> dict[Hashable, list[Hashable]]:
    """Each piece under a name of its own, run included. Empty if some run has none."""
    named: dict[Hashable, list[Hashable]] = {}
    for label, table in pieces.items():
        owner = label.owner if isinstance(label, Run) else label
        run = getattr(table, "attrs", {}).get(_RUN)
        named[f"{owner}_{run}" if run else owner] = [label]
    return named if len(named) == len(pieces) else {}


def split_runs(frames: Frames, column: Hashable) -> Frames:
    parts: Frames = {}
    for label, frame in frames.items():
        runs, rest = take_labels(frame, column, label, "runs")
        rest = rest.set_axis(_from_each_start(rest.index, runs))
        for k, (_, rows) in enumerate(rest.groupby(runs.to_numpy(), sort=runs.dtype.kind != "O")):
            parts[Run(label, k + 1)] = rows
    return parts


def _from_each_start(index: pd.Index, runs: pd.Index) -> pd.Index:
    if not is_row_numbering(index):
        return index
    return index - index.to_series().groupby(runs.to_numpy()).transform("min").to_numpy()


def index_rows(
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
        index = indexes[label] if runs is None else _from_each_start(indexes[label], run)
        indexes[label] = nest([run, *map(index.get_level_values, range(index.nlevels))])
    owned = by_owner(indexes).values()
    return frames, [first.append(rest) if rest else first for first, *rest in owned]
