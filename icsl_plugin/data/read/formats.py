"""One reader for each kind of file."""

from __future__ import annotations

import gzip
import math
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError, ICSLError
from .. import limits
from ..frames import frame_of, mention_axes, whole_if_so
from ..names import listing, positions_of
from .cells import as_cells, find_separator, split_text
from .reading import Page, Pages, Reading

_CONN = ["data", "names", "xyz", "data_sessions", "conditionweights"]
_NO_REGION = re.compile(r"Gr[ae]y Matter|White Matter|CSF|realignment|scrubbing|QC_.*|Effect of .*")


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


def _read_npy(path: Path, reading: Reading) -> Pages:
    array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    return _pages(array, repr(path.name), reading)


def _read_mat(path: Path, reading: Reading) -> Pages:
    from scipy.io import matlab

    where = repr(path.name)
    if matlab.matfile_version(path)[0] > 1:
        raise DataError(f"{where} is a version 7.3 file. Save it in MATLAB with the option -v7.")
    listed = matlab.whosmat(path)
    reading.excluded.update(name for name, _, _ in listed if name in reading.exclude)
    shapes = {
        name: shape
        for name, shape, kind in listed
        if kind == "cell" or (min(shape) > 1 and kind not in ("char", "struct"))
        if name not in reading.exclude
    }
    limits.check_cells(sum(map(math.prod, shapes.values())), where)
    stored = matlab.loadmat(path, variable_names=[*shapes, *_CONN])
    if shapes and "names" in stored and _holds_series(stored.get("data"), stored["names"]):
        return {"": _conn_page(stored, reading)}
    arrays = {name: stored[name] for name in shapes if not _texts(stored[name])}
    if len({re.sub(r"\d+", "", name) for name in arrays}) != 1:
        raise DataError(
            f"{where} must hold one matrix, a stack or cell array of them, or numbered ones such "
            f"as sub1, sub2. It holds {listing(arrays) or 'none'}. Name the others in exclude."
        )
    if len(arrays) == 1:
        (array,) = arrays.values()
        if array.dtype != object:
            return _pages(array, where, reading)
        if {min(own.shape) for own in array.flat} == {1} and len(
            set(map(np.size, array.flat))
        ) == 1:
            labels = [own for name in shapes if len(own := _texts(stored[name])) == array.size]
            return {"": _side_by_side(array, labels[0] if len(labels) == 1 else None)}
        arrays = dict(enumerate(array.flat))
    return {name: _pages(own, where, reading)[""] for name, own in arrays.items()}


def _pages(array: np.ndarray, where: str, reading: Reading) -> Pages:
    limits.check_cells(array.size, where)
    array = np.array(array)
    if array.ndim == (1 if array.dtype.names else 2):
        return {"": Page(frame_of(array))}
    if array.ndim != 3 or array.dtype.names:
        raise DataError(
            f"{where} has shape {array.shape}. Save (rows, variables) for one individual, "
            "or (individuals, rows, variables) for all."
        )
    if reading.axes:
        array = array.transpose(reading.axes)
    elif not reading.transpose:
        mention_axes(array, reading.report)
    limits.check_individuals(len(array))
    return {i: Page(frame_of(own)) for i, own in enumerate(array)}


def _texts(array: np.ndarray) -> list[str]:
    """What a cell array of text, or a matrix of characters, holds. Nothing for any other."""
    if not any(np.asarray(own).dtype.kind == "U" for own in array.flat[:100]):
        return []
    return ["".join(map(str, np.ravel(own))).strip() for own in array.flat]


def _holds_series(data: Any, names: np.ndarray) -> bool:
    """Whether each name has a cell, these are equally long, and some are single columns."""
    if getattr(data, "dtype", None) != np.dtype(object) or data.size != len(_texts(names)):
        return False
    lengths = {len(own) for own in data.flat if own.size}
    return len(lengths) == 1 and any(own.shape[1:] == (1,) for own in data.flat)


def _side_by_side(vectors: np.ndarray, names: list[str] | None) -> Page:
    frame = pd.DataFrame(np.column_stack([own.ravel() for own in vectors.flat]), columns=names)
    return Page(frame, remarks=[] if names else ["each vector was taken as one variable"])


def _conn_page(stored: dict[str, Any], reading: Reading) -> Page:
    """CONN keeps a cell for each region, and beside them its tissues and covariates."""
    data, names = stored["data"].ravel(), np.array(_texts(stored["names"]))
    regions = np.array([own.shape[1:] == (1,) and own.size > 0 for own in data])
    regions &= [not _NO_REGION.fullmatch(name) for name in names]
    if "conditionweights" in stored and "xyz" in stored:  # a covariate lies nowhere
        regions &= [not np.isnan(place).all() for place in stored["xyz"].flat]
    frame, remarks = pd.DataFrame(np.hstack(list(data[regions])), columns=names[regions]), []
    if not regions.all():
        remarks.append(f"these were skipped, as no single region: {listing(names[~regions])}")
    sessions = np.ravel(stored.get("data_sessions", []))
    if len(sessions) and positions_of("session", reading.keys):
        frame["session"] = sessions
    elif len(set(sessions)) > 1:
        remarks.append('the sessions were joined. To keep them apart, pass runs="session"')
    if "conditionweights" in stored:
        if not (within := stored["conditionweights"].flat[0].ravel() > 0).all():
            remarks.append("the scans outside the condition were left out")
        frame = frame[within]
    return Page(frame, remarks=remarks)


READERS: dict[str, Callable[[Path, Reading], Pages]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".1d", ".dat", ".csv.gz", ".tsv.gz"), _read_text),
    ".xlsx": _read_workbook,
    ".parquet": _read_parquet,
    **dict.fromkeys((".sav", ".zsav", ".dta"), _read_statistics),
    ".npy": _read_npy,
    ".mat": _read_mat,
}
