"""The saved model as a file: a zip archive of one JSON document and plain arrays."""

from __future__ import annotations

import errno
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._version import __version__
from ..data.output import write_atomically
from ..errors import ModelFileError
from .fit import Fit
from .stored_fields import pack, unpack

_FORMAT = "icsl_plugin model"
_VERSION = 3  # earlier versions only lack optional fields, so one table reads them all
_DOCUMENT = "model.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save_model(path: str | os.PathLike[str], settings: dict[str, Any], fit: Fit) -> None:
    document, arrays = pack(settings, fit)
    header = {"format": _FORMAT, "version": _VERSION, "written_by": __version__}
    target = os.path.expanduser(path)
    with (
        _errors_naming(target),
        write_atomically(target) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_DOCUMENT, json.dumps(header | document | {"members": list(arrays)}))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Fit]:
    """Return the estimator's settings and its fit."""
    with open(os.path.expanduser(path), "rb") as file:
        if file.read(2) != b"PK":
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                document = _read_document(archive, path)
                return unpack(document, _read_arrays(archive, document.get("members", [])))
        except ModelFileError:
            raise
        except _DAMAGE as error:
            raise ModelFileError(
                f"{path} is truncated or damaged ({type(error).__name__}: {error}). Copy it "
                "again from its source, or fit and save the model again."
            ) from error


@contextmanager
def _errors_naming(path: str) -> Iterator[None]:
    """The user has never heard of the temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        missing = error.errno == errno.ENOENT
        reason = "Cannot save into a folder that does not exist" if missing else error.strerror
        raise OSError(error.errno, reason, path) from None


def _read_document(archive: zipfile.ZipFile, path: object) -> dict[str, Any]:
    document = json.loads(archive.read(_DOCUMENT)) if _DOCUMENT in archive.namelist() else None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise _foreign(path)
    if not isinstance(document["version"], int) or document["version"] < 1:
        raise ValueError(f"there is no format version {document['version']!r}")
    if document["version"] > _VERSION:
        raise ModelFileError(
            f"{path} was saved by a newer icsl_plugin ({document.get('written_by')}) in format "
            f"version {document['version']}; this one ({__version__}) reads up to version "
            f"{_VERSION}. Upgrade icsl_plugin to open it."
        )
    return document


def _read_arrays(archive: zipfile.ZipFile, expected: list[str]) -> dict[str, np.ndarray]:
    if (broken := archive.testzip()) is not None:
        raise zipfile.BadZipFile(f"the checksum of {broken} is wrong")
    arrays = {}
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.load(member, allow_pickle=False)
    # No checksum covers the archive's directory, and a lost array could pass for an optional one.
    if lost := [name for name in expected if name not in arrays]:
        raise zipfile.BadZipFile(f"it has lost {', '.join(lost)}")
    return arrays


def _foreign(path: object) -> ModelFileError:
    return ModelFileError(
        f"{path} is not a saved ICSL model, or is empty. load() opens files written by "
        "ICSL.save() or `icsl fit`; data files are read by read_population()."
    )
