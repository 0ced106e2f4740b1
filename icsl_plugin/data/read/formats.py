"""One reader for each kind of file."""

from __future__ import annotations

import gzip
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import DataError, ICSLError
from .. import limits
from ..frames import whole_if_so
from ..names import listing
from .arrays import read_mat, read_npy
from .cells import as_cells, find_separator, split_text
from .reading import Page, Pages, Reading


def ending_of(path: Path) -> str:
    """The suffix that says what a file holds, with '.gz' if it is compressed."""
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else [path.suffix]).lower()


def read_pages(path: Path, reading: Reading) -> Pages:
    if (ending := ending_of(path)) not in READERS:
        raise DataError(f"Cannot read {path.name!r}. Save it as one of {', '.join(READERS)}.")
    try:
        if not path.stat().st_size:
            raise DataError(f"{path.name!r} is empty. Export it again, or remove it.")
        return READERS[ending](path, reading)
    except (ICSLError, Warning):
        raise
    except Exception as error:  # each library has exceptions of its own for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise DataError(f"Cannot read {path.name!r}: {error.strerror}.") from None
        reason = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise DataError(
            f"{path.name!r} is not a sound {ending} file of numbers ({reason}). Save it again."
        ) from error


def _read_text(path: Path, reading: Reading) -> Pages:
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
    return {"": Page(split_text(text, separator, where), separator)}


def _read_workbook(path: Path, reading: Reading) -> Pages:
    with zipfile.ZipFile(path) as archive:
        limits.check_file_size(sum(part.file_size for part in archive.infolist()), repr(path.name))
    with pd.ExcelFile(path, engine="openpyxl") as book:
        hidden = [own.title for own in book.book.worksheets if own.sheet_state != "visible"]
        visible = [name for name in book.sheet_names if name not in hidden]
        grids = pd.read_excel(book, visible, header=None, dtype=object, keep_default_na=False)
    if hidden:
        reading.report.caution(f"Skipped, as hidden sheets of {path.name!r}: {listing(hidden)}.")
    pages: Pages = {}
    for name, grid in grids.items():
        if grid.size:  # NaN is an error value, such as #DIV/0!
            cells = as_cells(grid.to_numpy(object, na_value="#N/A"), np.arange(len(grid)) + 1)
            stored = grid.map(lambda cell: isinstance(cell, float)).to_numpy(bool)
            cells.comma[stored] = cells.point[stored]  # a number stored as such has no mark
            pages[name] = Page(cells)
    if not pages:
        raise DataError(f"No sheet of {path.name!r} holds a table of numbers.")
    return pages


def _read_parquet(path: Path, reading: Reading) -> Pages:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_cells(file.metadata.num_rows * file.metadata.num_columns, repr(path.name))
        table = file.read()
    table.validate(full=True)  # or damaged text would fail later, at its first use
    return {"": Page(table.to_pandas())}


def _read_statistics(path: Path, reading: Reading) -> Pages:
    """Value labels are left aside: those of a rating would make a category of it."""
    read = pd.read_stata if ending_of(path) == ".dta" else pd.read_spss
    frame = read(path, convert_categoricals=False)
    limits.check_cells(frame.size, repr(path.name))
    # SPSS has only floats, and person 7.0 is person 7.
    return {"": Page(frame.apply(lambda own: whole_if_so(own) if own.dtype.kind == "f" else own))}


READERS: dict[str, Callable[[Path, Reading], Pages]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".1d", ".dat", ".csv.gz", ".tsv.gz"), _read_text),
    ".xlsx": _read_workbook,
    ".parquet": _read_parquet,
    **dict.fromkeys((".sav", ".zsav", ".dta"), _read_statistics),
    ".npy": read_npy,
    ".mat": read_mat,
}
