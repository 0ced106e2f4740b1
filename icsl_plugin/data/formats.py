"""One reader per kind of file. Each gives the file's tables by name; '' if it has just one."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, ICSLError
from . import limits
from .delimited import read_rows
from .layout import NoTableError, make_row
from .names import listing
from .notes import caution
from .sheets import Reading, Sheet, sheet_from_frame, sheet_from_rows

Sheets = dict[Hashable, Sheet]


def read_sheets(path: Path, reading: Reading) -> Sheets:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise DataError(f"Cannot read {path.name!r}. Save it as one of {', '.join(READERS)}.")
    try:
        if not path.stat().st_size:
            raise DataError(f"{path.name!r} is empty. Export it again, or remove it.")
        return reader(path, reading)
    except OSError as error:
        raise DataError(f"Cannot read {path.name!r}: {error.strerror or error}.") from None


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    """Each library has exceptions of its own for a damaged file."""
    try:
        yield
    except (ICSLError, MemoryError, PermissionError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise DataError(
            f"{path.name!r} is not a sound {path.suffix} file of numbers ({reason}). Save it again."
        ) from error


def _read_text(path: Path, reading: Reading) -> Sheets:
    rows, separator = read_rows(path, reading.encoding)
    return {"": sheet_from_rows(rows, repr(path.name), separator, reading)}


def _read_workbook(path: Path, reading: Reading) -> Sheets:
    with _reporting_damage(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_file_size(unpacked, repr(path.name))
        with pd.ExcelFile(path, engine="openpyxl") as book:
            pages = book.book.worksheets
            visible = [page.title for page in pages if page.sheet_state == "visible"]
            grids = pd.read_excel(book, visible, header=None, dtype=object, keep_default_na=False)
    sheets: Sheets = {}
    skipped = [page.title for page in pages if page.title not in visible]
    for name, grid in grids.items():
        rows = [
            make_row(line, [_text_or_number(cell) for cell in cells])
            for line, cells in enumerate(grid.to_numpy(dtype=object), start=1)
        ]
        try:
            sheets[name] = sheet_from_rows(rows, f"{path.name!r}, sheet {name!r}", "", reading)
        except NoTableError:
            if len(grids) == 1:
                raise
            skipped += [name] if rows else []
    if not sheets:
        raise NoTableError(f"No sheet of {path.name!r} holds a table of numbers.")
    if skipped:
        caution(
            f"{path.name!r}: skipped sheets that are hidden or hold no table: {listing(skipped)}."
        )
    return sheets if len(sheets) > 1 else {"": sheets.popitem()[1]}


def _text_or_number(cell: Any) -> Any:
    if isinstance(cell, float) and math.isnan(cell):  # an error value, such as #DIV/0!
        return "#N/A"
    return cell if isinstance(cell, int | float) else str(cell)


def _read_parquet(path: Path, reading: Reading) -> Sheets:
    import pyarrow.parquet

    with _reporting_damage(path):
        metadata = pyarrow.parquet.read_metadata(path)
        limits.check_cells(metadata.num_rows * metadata.num_columns, repr(path.name))
        frame = pd.read_parquet(path)
    return {"": sheet_from_frame(frame, reading)}


def _read_array(path: Path, reading: Reading) -> Sheets:
    with _reporting_damage(path):
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    limits.check_cells(array.size, repr(path.name))
    if array.ndim == (1 if array.dtype.names else 2):
        return {"": sheet_from_frame(pd.DataFrame(np.array(array)), reading)}
    if array.ndim != 3 or array.dtype.names:
        raise DataError(
            f"{path.name!r} has shape {array.shape}. Save (rows, variables) for one individual, "
            "or (individuals, rows, variables) for all."
        )
    limits.check_individuals(len(array))
    return {
        i: sheet_from_frame(pd.DataFrame(np.array(own)), reading) for i, own in enumerate(array)
    }


READERS: dict[str, Callable[[Path, Reading], Sheets]] = {
    ".csv": _read_text,
    ".tsv": _read_text,
    ".txt": _read_text,
    ".1d": _read_text,
    ".dat": _read_text,
    ".xlsx": _read_workbook,
    ".parquet": _read_parquet,
    ".npy": _read_array,
}
