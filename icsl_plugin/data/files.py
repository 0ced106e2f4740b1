"""Take files through the first steps, read, label and order, to tables that `fit` takes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import DataError, ICSLError
from .bids import is_called
from .categories import with_category_type
from .frames import FromFiles, by_owner, has_column, is_default_index
from .label.forms import require_someone, split_long_tables
from .label.ids import notice_long_table
from .label.runs import group_runs, mention_runs, split_runs
from .label.time_columns import index_by_time
from .names import as_list, listing
from .order.rows import in_time_order
from .read.paths import FOR_CONFOUNDS, FOR_DATA, PathLike, find_files
from .read.reading import Reading
from .read.tables import read_tables, with_default_names, with_missing_rows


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
    xlsx, parquet, SPSS, Stata, ``.npy`` and ``.mat``, also as CONN saves it. Separators, titles
    and headers are found by content.

    Parameters
    ----------
    paths_or_folder : path, or list of paths
        Files, folders, the root of a BIDS data set, or patterns such as ``"study/*/rest.tsv"``.
    individual : str, optional
        The column that says whose row it is. Without it, each file or sheet is one individual.
        A single file with a column that looks like an id gets an error or a warning that names it.
    time : str or list of str, optional
        The column by which rows are ordered and matched, or several such as ``["day", "beep"]``.
        Without it, a column of dates or a counter is taken as the time, with a warning.
    exclude : sequence of str, optional
        Columns that are not variables, and individuals, files or BIDS entities such as
        ``"task-nback"`` to leave out.
    encoding : str, default="utf-8"
        Of the text files, such as ``"cp1252"`` or ``"utf-16"``.
    decimal : {".", ","}, optional
        The decimal mark. Needed only when every number reads both ways, as ``1,234`` does.
    runs : bool or str, optional
        True makes a subject's files, such as ``sub-01_ses-1_run-2.tsv``, the runs of one
        individual. A name is the column that says which run a row is in. By default such files
        stay apart, with a warning.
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

    Notes
    -----
    Hidden files, documents and subfolders are ignored, and other files that hold no recording are
    skipped with a warning.

    Decimal commas, separators of thousands, comments, titles above the header and a saved index all
    give the same result as a clean file. A row of units or totals is left out with a warning.
    ``NA``, ``n/a``, ``NaN``, ``null``, ``None``, ``#N/A``, ``.`` and an empty cell are missing
    values. A first row of whole numbers, such as an atlas's labels, is the header if every file
    starts with it.

    Of CONN's files, ``runs="session"`` keeps the sessions of ``Condition000`` apart, and any other
    condition gives the scans that have weight in it.
    """
    if decimal not in (None, ".", ","):
        raise ICSLError(f"decimal must be '.' or ','; got {decimal!r}.")
    axes = [] if isinstance(transpose, bool | np.bool_) else as_list(transpose)
    if axes and (len(axes) != 3 or set(axes) != {0, 1, 2}):
        raise ICSLError(f"transpose must be True, or axes such as (2, 0, 1); got {transpose!r}.")
    reading = Reading(
        individual,
        time=as_list(time),
        runs=runs,
        exclude=as_list(exclude),
        encoding=encoding,
        decimal=decimal,
        columns=as_list(columns),
        transpose=bool(transpose) and not axes,
        axes=axes,
        categorical=as_list(categorical),
        na_values=na_values,
    )
    return read_files(paths_or_folder, reading)


def read_files(
    paths: PathLike | Iterable[PathLike], reading: Reading, as_confounds: bool = False
) -> FromFiles:
    """Tables of confounds need not have the time columns of the data."""
    report, runs, time = reading.report, reading.run_column, reading.time_columns

    # Read
    files = find_files(paths, FOR_CONFOUNDS if as_confounds else FOR_DATA, report)
    sheets = read_tables(files, reading)
    frames = with_default_names({label: sheet.frame for label, sheet in sheets.items()})

    # Label
    if reading.individual is not None:
        frames = split_long_tables(frames, reading.individual)
    known = [*files, *frames]
    if unknown := [own for own in reading.outsiders if not any(is_called(k, [own]) for k in known)]:
        raise DataError(
            f"Cannot exclude {listing(unknown)}: the columns are "
            f"{listing(next(iter(frames.values()), ()))}, and the individuals {listing(frames)}."
        )
    frames = {
        label: own for label, own in frames.items() if not is_called(label, reading.outsiders)
    }
    require_someone(frames)
    if len(frames) == 1 and reading.individual is None:
        notice_long_table(next(iter(frames.values())), reading.keys, reading.categorical, "file")
    frames = with_category_type(frames, reading.categorical)
    frames = frames if runs is None else split_runs(frames, runs)
    if as_confounds and not any(has_column(own, name) for own in frames.values() for name in time):
        time = []
    frames = with_default_names(index_by_time(frames, time, report, from_files=True))

    # Order
    if not reading.keys and all(is_default_index(frame.index) for frame in frames.values()):
        frames = with_missing_rows(frames, sheets, report)
    frames = in_time_order(frames)
    if reading.runs is None:
        mention_runs(frames)
    elif reading.runs is True:
        frames = group_runs(frames)
    tables = FromFiles(by_owner(frames) if reading.runs else frames)
    tables.notes = tuple(report.notes)
    return tables
