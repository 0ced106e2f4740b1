"""Find an individual's runs in the names of files, or in a column."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable

import pandas as pd

from ...errors import DataError
from ..names import listing, quoted
from ..notes import caution
from ..order.stamps import is_row_numbering
from .forms import Frames, Run, by_owner, take_labels

_RUN = re.compile(r"(?:^|[\W_])run[-_ ]?(\d+)(?![^\W_])", re.IGNORECASE)


def _as_run(label: Hashable) -> Run:
    if not (isinstance(label, str) and (found := _RUN.search(label))):
        return Run(label, 1)
    return Run(_RUN.sub("", label, count=1).strip("_-/ ") or label, int(found[1]))


def is_called(label: Hashable, names: Iterable[Hashable]) -> bool:
    """'sub-01' also calls the files 'sub-01_run-2' and 'sub-01_task-rest_bold'."""
    own = {str(label), str(_as_run(label).owner), *re.findall(r"sub-[^\W_]+", str(label))}
    return not own.isdisjoint(map(str, names))


def group_runs(frames: Frames, wanted: bool) -> Frames:
    """Label the tables by Run or, unless that is `wanted`, only point out that they could be."""
    runs = [_as_run(label) for label in frames]
    owners = {owner: k for k, owner in enumerate(dict.fromkeys(run.owner for run in runs))}
    if not wanted:
        if len(owners) < len(runs):
            caution(
                f"Files such as {listing(frames, 2)} look like runs, but each was taken as an "
                "individual. Pass runs=True to group them, or runs=False to keep them apart."
            )
        return frames
    grouped: dict[Run, pd.DataFrame] = {}
    for run, frame in sorted(
        zip(runs, frames.values(), strict=True),
        key=lambda pair: (owners[pair[0].owner], pair[0].number),
    ):
        if run in grouped:
            raise DataError(f"Individual {quoted(run)} is entered twice. Give one of its files.")
        grouped[run] = frame
    everyone = sorted({run.number for run in runs})
    numbers = by_owner({run: run.number for run in grouped})
    if shifted := [owner for owner, own in numbers.items() if own != everyone[: len(own)]]:
        caution(
            f"The individuals {listing(shifted)} lack an earlier run, so their later ones are "
            "paired with the others' earlier ones. That matters only if they share a stimulus."
        )
    return dict(grouped.items())


def split_runs(frames: Frames, column: Hashable) -> Frames:
    parts: Frames = {}
    for label, frame in frames.items():
        runs, rest = take_labels(frame, column, label, "runs")
        for number, (_, rows) in enumerate(
            rest.groupby(runs.to_numpy(), sort=runs.dtype.kind != "O"), start=1
        ):
            restarts = is_row_numbering(rows.index)
            parts[Run(label, number)] = (
                rows.set_axis(rows.index - rows.index.min()) if restarts else rows
            )
    return parts
