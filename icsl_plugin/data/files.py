"""Read a population from files."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, ICSLError
from . import limits
from .categories import with_category_type
from .label.forms import Frames, FromFiles, by_owner, require_someone, split_long_tables
from .label.ids import notice_long_table
from .label.runs import group_runs, is_called, split_runs
from .names import as_list, listing, name_key, quoted
from .notes import Report
from .order.rows import place_rows
from .order.stamps import is_default_index, is_row_numbering
from .order.time_columns import index_by_time
from .read.cells import is_number
from .read.formats import Sheets, read_sheets
from .read.layout import NoTableError
from .read.na_values import Codes
from .read.paths import PathLike, find_files
from .read.sheets import Reading


def read_population(
    paths_or_folder: PathLike | Iterable[PathLike],
    individual: Hashable | None = None,
    time: Hashable | list[Hashable] | None = None,
    *,
    exclude: Sequence[Hashable] = (),
    encoding: str = "utf-8",
    decimal: str | None = None,
    runs: bool | str | None = None,
    transpose: bool | Sequence[int] = False,
    columns: Sequence[str] | None = None,
    categorical: Sequence[Hashable] = (),
    na_values: Any = None,
) -> dict[Hashable, Any]:
    """Read one file or sheet per individual, or one long table, for `ICSL.fit`.

    Reads CSV and TSV (also as ``.gz``), whitespace-separated ``.txt``, ``.dat`` and ``.1D``,
    xlsx, parquet, ``.npy`` and ``.mat``. Separators, titles and headers are found by content.

    Parameters
    ----------
    paths_or_folder : path, or list of paths
        Files, folders, or patterns such as ``"study/*/rest.tsv"``.
    individual : str, optional
        The column that says whose row it is. Without it, each file or sheet is one individual.
        A single file with a column that looks like an id gets an error or a warning that names it.
    time : str or list of str, optional
        The column by which rows are ordered and matched, or several such as ``["day", "beep"]``.
        Without it, a column of dates or a counter is taken as the time, with a warning.
    exclude : sequence of str, optional
        Columns that are not variables, and individuals or files to leave out.
    encoding : str, default="utf-8"
        Of the text files, such as ``"cp1252"`` or ``"utf-16"``.
    decimal : {".", ","}, optional
        The decimal mark. Needed only when every number reads both ways, as ``1,234`` does.
    runs : bool or str, optional
        True makes files such as ``sub-01_run-2.tsv`` the runs of one individual. A name is the
        column that says which run a row is in. By default such files stay apart, with a warning.
    transpose : bool or tuple of 3 int, default=False
        True if the variables are in the rows. For a 3-D array, a tuple names its axes of
        individuals, rows and variables: ``(2, 0, 1)`` for (time, regions, subjects).
    columns : sequence of str, optional
        The names of the columns, for files without a header.
    categorical : sequence of str, optional
        Columns of labels, which become pandas categories. If the labels are all numbers, name
        the column in `ICSL.fit` too.
    na_values : scalar, list or dict, optional
        Further numbers or words that mean a missing value, such as ``[-99, "refused"]``. As in
        pandas, a dict gives each column its own. The individual, run and time columns keep theirs.

    Returns
    -------
    dict
        One DataFrame per individual or, with `runs`, a list of them. Each is indexed by time if
        there is one. Missing values are NaN.

    Raises
    ------
    DataError
        If a file cannot be read, or reads in two ways. The message names the place and the fix.
    """
    if decimal not in (None, ".", ","):
        raise ICSLError(f"decimal must be '.' or ','; got {decimal!r}.")
    axes = [] if isinstance(transpose, bool | np.bool_) else as_list(transpose)
    if axes and (len(axes) != 3 or set(axes) != {0, 1, 2}):
        raise ICSLError(f"transpose must be True, or axes such as (2, 0, 1); got {transpose!r}.")
    run_column = None if isinstance(runs, bool) else runs
    times = [name for name in as_list(time) if name_key(name) != name_key(run_column)]
    keys = [*as_list(individual), *as_list(run_column), *times]
    turn, excluded = bool(transpose) and not axes, as_list(exclude)
    reading = Reading(individual, keys, excluded, encoding, decimal, as_list(columns), turn, axes)
    reading = replace(reading, categorical=as_list(categorical), codes=Codes.of(na_values, keys))
    report = reading.report
    files = find_files(paths_or_folder, report)
    sheets, outsiders = _read_alike(files, reading)
    reading.codes.require_columns([name for own in sheets.values() for name in own.frame.columns])

    frames: Frames = {label: _with_default_names(sheet.frame) for label, sheet in sheets.items()}
    if individual is not None:
        frames = split_long_tables(frames, individual)
    if unknown := [
        name for name in outsiders if not any(is_called(k, [name]) for k in [*files, *frames])
    ]:
        raise DataError(
            f"Cannot exclude {listing(unknown)}: the columns are "
            f"{listing(next(iter(frames.values()), ()))}, and the individuals {listing(frames)}."
        )
    frames = {label: frame for label, frame in frames.items() if not is_called(label, outsiders)}
    if len(frames) == 1 and individual is None:
        notice_long_table(next(iter(frames.values())), keys, reading.categorical, "file")
    frames = with_category_type(frames, reading.categorical)
    frames = frames if run_column is None else split_runs(frames, run_column)
    frames = index_by_time(frames, times, report, from_files=True)
    frames = {label: _with_default_names(frame) for label, frame in frames.items()}
    if not all(is_row_numbering(frame.index) for frame in frames.values()):
        frames = _with_parsed_times(frames)
    elif not keys and all(is_default_index(frame.index) for frame in frames.values()):
        frames = _with_missing_rows(frames, sheets, report)
    if isinstance(runs, bool | None) and runs is not False:
        frames = group_runs(frames, bool(runs))
    require_someone(frames)
    tables = FromFiles(by_owner(frames) if runs else frames)
    tables.notes = tuple(report.notes)
    return tables


def _read_alike(files: dict[str, Path], reading: Reading) -> tuple[Sheets, list[Hashable]]:
    """The tables, read again if they settle each other's doubts; and whom `exclude` names."""

    def wanted(names: Sequence[Hashable]) -> dict[str, Path]:
        return {label: path for label, path in files.items() if not is_called(label, names)}

    sheets = _read_files(wanted(reading.exclude), reading, len(files) == 1)
    found = {name for sheet in sheets.values() for name in sheet.excluded}
    outsiders = [name for name in reading.exclude if name not in found]
    first, *others = [sheet.first_row for sheet in sheets.values()] or [()]
    # Numbers may be names, such as an atlas's, if every table starts with the same ones.
    alike = bool(others) and len(set(first)) == len(first) > 1
    alike = alike and all(set(row) - {""} == set(first) - {""} for row in others)
    is_header = alike and all(cell.isdecimal() or not is_number(cell) for cell in first)
    if alike and not _count_from_zero(first):
        role = "the header" if is_header else "data. If they are names, put a letter in each"
        reading.report.caution(f"Every table starts with {listing(first, 4)}: taken as {role}.")
    filled = zip_longest(*(sheet.filled for sheet in sheets.values()))
    margins = frozenset(j for j, own in enumerate(filled) if not any(own) and not reading.columns)
    if is_header or margins or wanted(outsiders) != wanted(reading.exclude):
        reading = replace(reading, first_row_is_header=is_header, margins=margins)
        sheets = _read_files(wanted(outsiders), reading, len(files) == 1)
    remarked: dict[str, list[Hashable]] = {}
    for label, sheet in sheets.items():
        for remark in sheet.remarks:
            remarked.setdefault(remark, []).append(label)
    for remark, labels in remarked.items():
        reading.report.caution(f"In {listing(labels, 3)}, {remark}.")
    return sheets, outsiders


def _read_files(files: dict[str, Path], reading: Reading, single: bool) -> Sheets:
    sheets: Sheets = {}
    prose: list[str] = []
    texts: dict[Hashable, str] = {
        name: path.name for name, path in files.items() if path.suffix.lower() == ".txt"
    }
    cells = 0
    for name, path in files.items():
        try:
            found = read_sheets(path, reading)
        except NoTableError:
            if name not in texts or len(prose) == len(files) - 1:
                raise
            prose.append(path.name)
            continue
        for part, sheet in found.items():
            label = name if part == "" else part if single else f"{name}/{part}"
            if label in sheets:
                raise DataError(f"Individual {quoted(label)} is entered twice. Rename one.")
            sheets[label] = sheet
            cells += sheet.frame.size
        limits.check_cells(cells, "The files")
    # Beside wider tables, a lone column is a list, as of onsets.
    lone = [k for k, own in sheets.items() if own.frame.shape[1] == 1 and k in texts]
    if len(lone) < len(sheets):
        prose += [texts[label] for label in lone]
        sheets = {label: sheet for label, sheet in sheets.items() if label not in lone}
    if prose:
        reading.report.caution(f"Skipped, as holding no table of numbers: {listing(prose)}.")
    return sheets


def _count_from_zero(names: Iterable[Hashable]) -> bool:
    numbers = [str(name) for name in names if name != ""]
    return numbers == [str(j) for j in range(len(numbers))]


def _with_default_names(frame: pd.DataFrame) -> pd.DataFrame:
    """The header 0, 1, 2, ... is what pandas writes for a table that has none."""
    if _count_from_zero(frame.columns):
        return frame.set_axis(range(frame.shape[1]), axis=1)
    return frame


def _with_missing_rows(frames: Frames, sheets: Sheets, report: Report) -> Frames:
    """Decide whether rows of empty cells are decoration, or moments with no values.

    pandas saves a row of NaN as bare separators, and dropping it would shift all later rows.
    """
    empty = {label: list(sheets[label].empty_rows) for label in frames}
    inner = {label: [k for k in empty[label] if k < len(frame)] for label, frame in frames.items()}
    equal_without = len({len(frame) for frame in frames.values()}) == 1
    if equal_without and len({tuple(places) for places in inner.values()}) == 1:
        return frames
    if len({len(frame) + len(empty[label]) for label, frame in frames.items()}) == 1:
        return {label: _insert_missing(frame, empty[label]) for label, frame in frames.items()}
    if not equal_without and any(inner.values()):
        report.caution(
            f"Empty rows were skipped in {listing(label for label in inner if inner[label])}. "
            "If they are missing moments, write NA in them."
        )
    return frames


def _insert_missing(frame: pd.DataFrame, places: list[int]) -> pd.DataFrame:
    rows = np.insert(np.arange(len(frame)), np.array(places, dtype=int), -1)
    return frame.reindex(rows).reset_index(drop=True)


def _with_parsed_times(frames: Frames) -> Frames:
    placed = place_rows([frame.index for frame in frames.values()], list(frames))
    if placed.moments.dtype.kind == "O":  # labels: nothing to parse
        return frames
    return {
        label: frame.set_axis(placed.moments[own], axis=0).sort_index()
        for (label, frame), own in zip(frames.items(), placed.places, strict=True)
    }
