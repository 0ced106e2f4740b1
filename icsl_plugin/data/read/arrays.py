"""The readers of numpy's and MATLAB's files, among them those of the CONN toolbox."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import limits
from ..frames import frame_of, mention_axes
from ..names import listing, positions_of
from .reading import Page, Pages, Reading

_CONN = ["data", "names", "xyz", "data_sessions", "conditionweights"]
_NO_REGION = re.compile(r"Gr[ae]y Matter|White Matter|CSF|realignment|scrubbing|QC_.*|Effect of .*")


def read_npy(path: Path, reading: Reading) -> Pages:
    array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    return _pages(array, repr(path.name), reading)


def read_mat(path: Path, reading: Reading) -> Pages:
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
