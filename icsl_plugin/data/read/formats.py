"""One reader per kind of file. Each gives the file's tables by name; '' if it has just one."""

from __future__ import annotations

import gzip
import math
import re
import zipfile
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import DataError, ICSLError
from .. import limits
from ..label.columns import mention_axes
from ..names import listing
from ..notes import Report
from .cells import as_cells, find_separator, split_text
from .layout import NoTableError
from .sheets import Reading, Sheet, sheet_from_cells, sheet_from_frame

Sheets = dict[Hashable, Sheet]


def ending_of(path: Path) -> str:
    """The suffix that says what a file holds, with '.gz' if it is compressed."""
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else [path.suffix]).lower()


def read_sheets(path: Path, reading: Reading) -> Sheets:
    if (ending := ending_of(path)) not in READERS:
        raise DataError(f"Cannot read {path.name!r}. Save it as one of {', '.join(READERS)}.")
    try:
        if not path.stat().st_size:
            raise DataError(f"{path.name!r} is empty. Export it again, or remove it.")
        return READERS[ending](path, reading)
    except (ICSLError, MemoryError, Warning):
        raise
    except Exception as error:  # each library has exceptions of its own for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise DataError(f"Cannot read {path.name!r}: {error.strerror}.") from None
        reason = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise DataError(
            f"{path.name!r} is not a sound {ending} file of numbers ({reason}). Save it again."
        ) from error


def _read_text(path: Path, reading: Reading) -> Sheets:
    where, packed = repr(path.name), path.suffix.lower() == ".gz"
    limits.check_file_size(path.stat().st_size, where)
    try:
        with (gzip.open if packed else open)(path, "rt", encoding=reading.encoding) as file:
            text = file.read(limits.MAX_FILE_BYTES + 1 if packed else -1)
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise ICSLError(f'There is no encoding {reading.encoding!r}. Try "cp1252".') from None
    limits.check_file_size(len(text), where)
    if "\0" in text:
        raise DataError(
            f"{where} is not {reading.encoding} text, or holds NUL characters. Name its encoding, "
            'as in encoding="cp1252" or encoding="utf-16".'
        )
    text = text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
    separator = find_separator(text, reading.decimal)
    return {"": sheet_from_cells(split_text(text, separator, where), where, separator, reading)}


def _read_workbook(path: Path, reading: Reading) -> Sheets:
    with zipfile.ZipFile(path) as archive:
        limits.check_file_size(sum(part.file_size for part in archive.infolist()), repr(path.name))
    with pd.ExcelFile(path, engine="openpyxl") as book:
        pages = book.book.worksheets
        visible = [page.title for page in pages if page.sheet_state == "visible"]
        grids = pd.read_excel(book, visible, header=None, dtype=object, keep_default_na=False)
    sheets: Sheets = {}
    skipped = [page.title for page in pages if page.title not in visible]
    for name, grid in grids.items():
        # NaN is an error value, such as #DIV/0!
        cells = as_cells(grid.to_numpy(object, na_value="#N/A"), np.arange(len(grid)) + 1)
        stored = grid.map(lambda cell: isinstance(cell, float)).to_numpy(bool)
        cells.comma[stored] = cells.point[stored]  # a number stored as such has no mark
        try:
            sheet = sheet_from_cells(cells, f"{path.name!r}, sheet {name!r}", "", reading)
        except NoTableError:
            if len(grids) == 1:
                raise
            sheet = None
        if sheet and (sheet.frame.shape[1] > 1 or len(grids) == 1):
            sheets[name] = sheet
        elif grid.size:
            skipped.append(name)
    if not sheets:
        raise NoTableError(f"No sheet of {path.name!r} holds a table of numbers.")
    if skipped:
        reading.report.caution(
            f"{path.name!r}: skipped sheets that are hidden or hold no table: {listing(skipped)}."
        )
    return sheets if len(sheets) > 1 else {"": sheets.popitem()[1]}


def _read_parquet(path: Path, reading: Reading) -> Sheets:
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(path)
    limits.check_cells(metadata.num_rows * metadata.num_columns, repr(path.name))
    return {"": sheet_from_frame(pd.read_parquet(path), repr(path.name), reading)}


def _read_npy(path: Path, reading: Reading) -> Sheets:
    array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    return _from_array(array, repr(path.name), reading)


def _read_mat(path: Path, reading: Reading) -> Sheets:
    from scipy.io import matlab

    where = repr(path.name)
    if matlab.matfile_version(path)[0] > 1:
        raise DataError(f"{where} is a version 7.3 file. Save it in MATLAB with the option -v7.")
    shapes = {
        name: shape
        for name, shape, kind in matlab.whosmat(path)
        if kind == "cell" or (min(shape) > 1 and kind not in ("char", "struct"))
    }
    excluded = [name for name in reading.exclude if name in shapes]
    wanted = [name for name in shapes if name not in excluded]
    limits.check_cells(sum(math.prod(shapes[name]) for name in wanted), where)
    stored = matlab.loadmat(path, variable_names=wanted)
    # A cell array holds one matrix for each individual, or else labels.
    arrays = {
        name: stored[name]
        for name in wanted
        if stored[name].dtype != object or all(own.ndim == 2 for own in stored[name].flat)
    }
    if len({re.sub(r"\d+", "", name) for name in arrays}) != 1:
        raise DataError(
            f"{where} must hold one matrix, a stack or cell array of them, or numbered ones such "
            f"as sub1, sub2. It holds {listing(arrays) or 'none'}. Name the others in exclude."
        )
    if len(arrays) == 1 and (array := arrays.popitem()[1]).dtype == object:
        arrays = dict(enumerate(array.flat))
    sheets = {name: _from_array(own, where, reading)[""] for name, own in arrays.items()}
    sheets = sheets or _from_array(array, where, reading)
    for sheet in sheets.values():
        sheet.excluded.extend(excluded)
    return sheets


def _from_array(array: np.ndarray, where: str, reading: Reading) -> Sheets:
    limits.check_cells(array.size, where)
    array = np.array(array, dtype=array.dtype.newbyteorder("="))  # pandas knows no other order
    if array.ndim == (1 if array.dtype.names else 2):
        return {"": sheet_from_frame(pd.DataFrame(array), where, reading)}
    if array.ndim != 3 or array.dtype.names:
        raise DataError(
            f"{where} has shape {array.shape}. Save (rows, variables) for one individual, "
            "or (individuals, rows, variables) for all."
        )
    if reading.axes:
        array = array.transpose(reading.axes)
    elif not reading.transpose:
        mention_axes(array, Report())
    limits.check_individuals(len(array))
    return {i: sheet_from_frame(pd.DataFrame(own), where, reading) for i, own in enumerate(array)}


READERS: dict[str, Callable[[Path, Reading], Sheets]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".1d", ".dat", ".csv.gz", ".tsv.gz"), _read_text),
    ".xlsx": _read_workbook,
    ".parquet": _read_parquet,
    ".npy": _read_npy,
    ".mat": _read_mat,
}
