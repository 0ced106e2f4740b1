"""The saved model: a zip archive of one JSON document and plain arrays (see docs/saving.md).

``model.json`` has the ``format``, its ``version``, the ``settings``, the labels of the
``individuals`` and ``variables``, and the names of the arrays in ``members``. Labels keep their
type if they are text, numbers, dates or the like, and otherwise become text, with a warning. A
label that JSON lacks is written like ``{"date": "2020-03-01"}``. The array ``data`` holds the
uncleaned tables, stacked with the given ``lengths``, and ``adjacency`` holds the graphs as
[individual, effect, cause]. The tables below give the name, type and shape of every entry, and
``core/types.py`` their meanings and codes. Saving creates no folder.

A reader uses the default for an optional entry that is absent, and passes over any that it does not
know. A model of format 2 keeps the levels that it saved. One of format 1 gets the level
"individual" for every edge, and the doubt "direction" for undecided ones. The consensus is never
stored, and is voted on by today's rule.

A new field needs one row in the tables below, and a default in its class for the files that lack
it. A test fails for a field without a row. If older files meant something other than the default,
say so with ``formerly=``. If an older release must not pass over the field, also raise `_VERSION`.
Names and tags are frozen once released, and ``version_1.icsl`` and ``version_2.icsl`` in
``tests/results`` must keep loading and are never regenerated.
"""

from __future__ import annotations

import datetime as dt
import errno
import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from .._version import __version__
from ..core import types
from ..core.methods import METHODS
from ..core.model.constraints import Constraints
from ..data.knowledge import Knowledge, from_background_knowledge, is_background_knowledge
from ..data.output import write_atomically
from ..data.periods import plain_seasons
from ..data.population import Population, Source
from ..errors import ICSLWarning, ModelFileError
from .fit import Fit

_FORMAT = "icsl_plugin model"
_VERSION = 3  # earlier versions only lack optional fields, so one table reads them all
_DOCUMENT = "model.json"
_ABSENT = object()  # the file lacks the field, so the default of its class holds
_KNOWLEDGE = ("exogenous", "forbidden", "required", "tiers", "forbidden_paths", "required_paths")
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


# The archive


def save_model(path: str | os.PathLike[str], settings: dict[str, Any], fit: Fit) -> None:
    file, target = _pack(settings, fit), os.path.expanduser(path)
    header = {"format": _FORMAT, "version": _VERSION, "written_by": __version__}
    document = header | file.document | {"members": list(file.arrays)}
    try:
        with (
            write_atomically(target) as temporary,
            zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(_DOCUMENT, json.dumps(document))
            for name, array in file.arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:  # the user has never heard of the temporary file
        if error.errno is None:
            raise
        missing = error.errno == errno.ENOENT
        reason = "Cannot save into a folder that does not exist" if missing else error.strerror
        raise OSError(error.errno, reason, target) from None


def load_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Fit]:
    """Return the estimator's settings and its fit."""
    with open(os.path.expanduser(path), "rb") as file:
        if file.read(2) != b"PK":
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                document = _read_document(archive, path)
                return _unpack(document, _read_arrays(archive, document.get("members", [])))
        except ModelFileError:
            raise
        except _DAMAGE as error:
            raise ModelFileError(
                f"{path} is truncated or damaged ({type(error).__name__}: {error}). Copy it "
                "again from its source, or fit and save the model again."
            ) from error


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


# From a model to the archive's contents, and back


def _pack(settings: dict[str, Any], fit: Fit) -> Contents:
    if is_background_knowledge(prior := settings["prior_knowledge"]):
        settings = settings | {"prior_knowledge": from_background_knowledge(prior, fit.population)}
    file = Contents({}, {}, {})
    file.write(SETTINGS, settings)
    _write_population(fit.population, file)
    file.write(CONSTRAINTS, vars(fit.options.constraints))
    file.write(OPTIONS, vars(fit.options))
    file.write(ESTIMATE, vars(fit.estimate))
    return file


def _unpack(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[dict[str, Any], Fit]:
    lags = document["asked"]["lags"]
    sizes = {"k": lags, "l": 1 + lags, "s": len(types.SHIFTS), "w": len(types.WITNESSES)}
    file = Contents(document, arrays, sizes | {"2": 2, "4": 4, "5": 5})
    fit = Fit(
        _read_population(file),
        types.Options(Constraints(**file.read(CONSTRAINTS)), **file.read(OPTIONS)),
        types.Estimate(**file.read(ESTIMATE)),
    )
    _check_agreement(fit)
    return {"key_columns": ()} | file.read(SETTINGS), fit


def _write_population(population: Population, file: Contents) -> None:
    """Its source is a population too: an object in the document, and members under source/."""
    tables = population.tables
    file.write(DATA, {"data": np.concatenate(tables), "lengths": list(map(len, tables))})
    file.write(POPULATION, vars(population))
    if population.source is not None:
        part = Contents(file.document.setdefault("source", {}), {}, {})
        _write_population(population.source.population, part)
        part.write(SOURCE, vars(population.source))
        # The data are most of a file, so the same ones are not stored twice.
        if np.array_equal(part.arrays["data"], file.arrays["data"], equal_nan=True):
            del part.arrays["data"]
        file.arrays.update({f"source/{name}": array for name, array in part.arrays.items()})


def _read_population(file: Contents) -> Population:
    document, arrays, sizes = file
    lengths, source = arrays["lengths"], None
    sizes.update(m=len(document["individuals"]), p=len(document["variables"]))
    sizes.update(n=lengths[0], r=lengths.sum())
    tables = np.split(file.read(DATA)["data"], np.cumsum(lengths)[:-1])
    if "source" in document:
        own = {k.removeprefix("source/"): v for k, v in arrays.items() if k.startswith("source/")}
        part = Contents(document["source"], {"data": arrays["data"]} | own, {})
        source = Source(_read_population(part), **part.read(SOURCE))
    return Population(tuple(tables), source=source, **file.read(POPULATION))


def _check_agreement(fit: Fit) -> None:
    """What no single row can see."""
    population, estimate = fit.population, fit.estimate
    (count, size), lengths = estimate.orders.shape, list(map(len, population.tables))
    if len(set(population.individuals)) < count or len(set(population.variables)) < size:
        raise ValueError("two individuals or variables have one name")
    if any(np.isnan(table).all() for table in population.tables):
        raise ValueError("data holds NaN in all of an individual's rows")
    if population.has_holes and not fit.options.incomplete_rows:
        raise ValueError("data holds NaN in rows that were fitted")
    if (np.sort(estimate.orders) != np.arange(size)).any():
        raise ValueError("orders does not list each variable once")
    if (waves := estimate.seasons) is not None and (waves[:, 0] < 2 * waves[:, 1]).any():
        raise ValueError("seasons holds a wave of less than two rows")
    shared = (estimate.environment, estimate.loadings, estimate.noise_variances)
    if estimate.aligned and any(array is None for array in shared):
        raise ValueError("the model is aligned, but lacks its environment")
    changes = estimate.listed_changes()[0]
    dated = [*changes[:, [0, 4]], *(() if estimate.steps is None else estimate.steps)]
    has_rows = all(0 <= who < count and 0 < row < lengths[who] for who, row in dated)
    if not has_rows or not _are_below(changes[:, :4], estimate.strengths_by_lag().shape):
        raise ValueError("changes or steps names a place that the data lack")
    claims = 0 if estimate.verdicts is None else len(estimate.verdicts)
    if not _are_below(estimate.heard_edges, (count, size, size, claims)):
        raise ValueError("heard_edges names an edge or a claim that the model lacks")
    if (found := estimate.artefacts) is not None and not (
        _are_below(found, (count, max(lengths), size, len(types.ARTEFACTS)))
        and _are_below(found[:, 1], np.take(lengths, found[:, 0]))
    ):
        raise ValueError("artefacts names a place that the data lack")


def _are_below(positions: np.ndarray | None, ends: Any) -> bool:
    return positions is None or bool(((positions >= 0) & (positions < ends)).all())


# Labels, seeds and prior knowledge as JSON, with their types


def encode_label(label: Any) -> Any:
    if isinstance(label, np.generic) and label.dtype.kind in "biufmM" and label.itemsize <= 8:
        number = label.view("int64") if label.dtype.kind in "mM" else label
        return {"numpy": [label.dtype.name, encode_label(number.item())]}
    if label is None or isinstance(label, str | int):
        return label
    for tag, (kind, encode, _) in _CODECS.items():
        if isinstance(label, kind):
            return {tag: encode(label)}
    warnings.warn(
        f"Labels of type {type(label).__name__} are saved as text, and will load as text.",
        ICSLWarning,
        stacklevel=2,
    )
    return str(label)


def decode_label(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    [(tag, value)] = stored.items()
    if tag == "numpy":
        return np.array(decode_label(value[1]), dtype=value[0])[()]
    return _CODECS[tag][2](value)


def encode_labels(labels: Any) -> list[Any]:
    return [encode_label(label) for label in labels]


def decode_labels(stored: list[Any]) -> tuple[Any, ...]:
    return tuple(map(decode_label, stored))


def encode_index(index: pd.Index) -> dict[str, Any]:
    numeric = isinstance(index.dtype, np.dtype) and index.dtype.kind in "biuf"
    return {
        "names": encode_labels(index.names),
        "dtype": index.dtype.name if numeric else None,
        "labels": encode_labels(index),
    }


def decode_index(stored: dict[str, Any]) -> pd.Index:
    names = list(decode_labels(stored["names"]))
    labels = list(decode_labels(stored["labels"]))
    index = pd.Index(labels, dtype=stored["dtype"], tupleize_cols=len(names) > 1)
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        index = index.as_unit(getattr(labels[0], "unit", index.unit))  # pandas 2 makes all "ns"
    return index.set_names(names)


def _encode_moment(moment: dt.datetime) -> list[Any]:
    # The text holds the offset from UTC; a named zone (zoneinfo's key, pytz's zone) adds its rules.
    zone = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return [moment.isoformat(), zone, pd.Timestamp(moment).unit]


def _decode_moment(stored: list[Any]) -> pd.Timestamp:
    text, zone, unit = stored
    moment = pd.Timestamp(text).as_unit(unit)
    return moment.tz_convert(zone) if zone else moment


# Subclasses come before their bases.
_CODECS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "tuple": (tuple, encode_labels, decode_labels),
    "list": (list, encode_labels, lambda stored: list(decode_labels(stored))),
    "missing": (type(pd.NA), lambda _: None, lambda _: pd.NA),
    "not_a_time": (type(pd.NaT), lambda _: None, lambda _: pd.NaT),
    "timestamp": (pd.Timestamp, _encode_moment, _decode_moment),
    "datetime": (dt.datetime, _encode_moment, lambda v: _decode_moment(v).to_pydatetime()),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": (
        pd.Timedelta,
        lambda span: [int(span.asm8.view("int64")), span.unit],
        lambda v: pd.Timedelta(np.timedelta64(*v)),
    ),
    "timedelta": (
        dt.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda v: dt.timedelta(*v),
    ),
    "period": (
        pd.Period,
        lambda period: [period.ordinal, period.freqstr],
        lambda v: pd.Period(ordinal=v[0], freq=v[1]),
    ),
    "interval": (
        pd.Interval,
        lambda span: encode_labels([span.left, span.right, span.closed]),
        lambda v: pd.Interval(*decode_labels(v)),
    ),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "path": (PurePath, PurePath.as_posix, Path),
    "uuid": (UUID, str, UUID),
}


def _encode_seed(seed: Any) -> Any:
    if isinstance(seed, np.random.RandomState):
        return [np.asarray(part).tolist() for part in seed.get_state()]
    return int(seed)


def _decode_seed(stored: Any) -> Any:
    if not isinstance(stored, list):
        return stored
    seed = np.random.RandomState()
    seed.set_state(tuple(stored))
    return seed


def _encode_knowledge(prior: Any) -> dict[str, Any]:
    if isinstance(prior, Knowledge):
        fields = {field: encode_labels(getattr(prior, field)) for field in _KNOWLEDGE}
        return {"kind": "knowledge", **fields, "tiers_at_all_lags": bool(prior.tiers_at_all_lags)}
    # JSON has no NaN; to lingam it means "unknown", as -1 does.
    values = np.nan_to_num(np.array(prior, dtype=float), nan=-1).tolist()
    if isinstance(prior, pd.DataFrame) and not isinstance(prior.columns, pd.RangeIndex):
        effects, causes = encode_index(prior.index), encode_index(prior.columns)
        return {"kind": "frame", "values": values, "effects": effects, "causes": causes}
    return {"kind": "matrix", "values": values}


def _decode_knowledge(stored: dict[str, Any]) -> Any:
    if stored["kind"] == "matrix":
        return np.array(stored["values"])
    if stored["kind"] == "frame":
        effects, causes = decode_index(stored["effects"]), decode_index(stored["causes"])
        return pd.DataFrame(stored["values"], index=effects, columns=causes)
    fields = {field: decode_labels(stored[field]) for field in _KNOWLEDGE}
    return Knowledge(**fields, tiers_at_all_lags=stored.get("tiers_at_all_lags", False))


def _decode_periods(stored: Any) -> Any:
    return stored if isinstance(stored, bool) else tuple(map(float, stored))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


# The fields


class Value(NamedTuple):
    """An entry of the JSON document. None is written as null."""

    section: str | None = None  # None: the top level
    encode: Callable[[Any], Any] = _plain
    decode: Callable[[Any], Any] = _plain
    choices: Collection[Any] | None = None
    formerly: Any = _ABSENT  # what held before the field existed, if that is not its default


class Array(NamedTuple):
    """A member of the archive. None is written as no member."""

    dtype: str
    axes: str  # a letter each; a letter has one length in the whole file, and "*" has any
    codes: Collection[str] | None = None  # the values are positions in this
    gaps: bool = False  # NaN may stand for a value that is missing
    each: bool = False  # one for each individual, as name/0, name/1, ...; "n" is its own rows
    formerly: Any = _ABSENT


Table = dict[str, Value | Array]


class Contents(NamedTuple):
    """What is in the archive, and the length of each axis that has been met so far."""

    document: dict[str, Any]
    arrays: dict[str, np.ndarray]
    sizes: dict[str, int]

    def write(self, table: Table, values: dict[str, Any]) -> None:
        for name, row in table.items():
            value = values[name]
            if isinstance(row, Value):
                home = self.document.setdefault(row.section, {}) if row.section else self.document
                home[name] = None if value is None else row.encode(value)
            elif row.each:
                for i, own in enumerate(value or ()):
                    self.arrays[f"{name}/{i}"] = np.asarray(own, row.dtype)
            elif value is not None:
                self.arrays[name] = np.asarray(value, row.dtype)

    def read(self, table: Table) -> dict[str, Any]:
        values = {}
        for name, row in table.items():
            if isinstance(row, Value):
                values[name] = self._value(name, row)
            else:
                values[name] = self._each(name, row) if row.each else self._array(name, row)
        return {name: value for name, value in values.items() if value is not _ABSENT}

    def _value(self, name: str, row: Value) -> Any:
        home = self.document[row.section] if row.section else self.document
        if name not in home:
            return row.formerly
        if row.choices is not None and home[name] not in row.choices:
            raise ValueError(f"{name} is {home[name]!r}, which is none of {list(row.choices)}")
        return None if home[name] is None else row.decode(home[name])

    def _array(self, name: str, row: Array) -> Any:
        if (array := self.arrays.get(name)) is None:
            return row.formerly
        shape = tuple(
            length if axis == "*" else self.sizes.setdefault(axis, length)
            for axis, length in zip(row.axes, array.shape, strict=False)
        )
        if array.shape != shape or array.ndim != len(row.axes) or array.dtype.name != row.dtype:
            raise ValueError(f"{name} has the wrong type or shape: {array.dtype}, {array.shape}")
        if np.isinf(array).any() or (not row.gaps and np.isnan(array).any()):
            raise ValueError(f"{name} holds NaN or infinity")
        if row.codes is not None and not _are_below(array, len(row.codes)):
            raise ValueError(f"{name} holds an unknown code")
        return array

    def _each(self, name: str, row: Array) -> Any:
        arrays = tuple(
            self._replace(sizes=self.sizes | {"n": rows})._array(f"{name}/{i}", row)
            for i, rows in enumerate(self.arrays["lengths"].tolist())
        )
        if 0 < (absent := sum(array is _ABSENT for array in arrays)) < len(arrays):
            raise ValueError(f"{name} lacks some individuals")
        return _ABSENT if absent else arrays


SETTINGS: Table = {
    "method": Value("settings", choices=METHODS),
    "aligned": Value("settings"),
    "lags": Value("settings"),
    "missing": Value("settings"),
    "n_jobs": Value("settings"),
    "sparsity": Value("settings"),
    "progress": Value("settings"),
    "apply_prior_knowledge_softly": Value("settings"),
    "artefacts": Value("settings", formerly="keep"),
    "detrend": Value("settings", formerly=False),
    "constant": Value("settings"),
    "skew": Value("settings"),
    "feedback": Value("settings"),
    "seasons": Value("settings", plain_seasons, formerly=False),
    "regimes": Value("settings", formerly=False),
    "curves": Value("settings", formerly=False),
    "random_state": Value(None, _encode_seed, _decode_seed),
    "prior_knowledge": Value(None, _encode_knowledge, _decode_knowledge),
    "key_columns": Value(None, encode_labels, decode_labels),
}
# Axes: m individuals, p variables, k lags, l = 1 + k, n rows, s kinds of shift, a artefacts,
# c curves, q knots, h changes, g steps, d claims on a direction, w witnesses, r all rows.
DATA: Table = {"data": Array("float64", "rp", gaps=True), "lengths": Array("int64", "m")}
POPULATION: Table = {
    "individuals": Value(None, encode_labels, decode_labels),
    "variables": Value(None, list, tuple),
    "named": Value(),
    "times": Value(None, encode_index, decode_index),
    "notes": Value(None, list, tuple),
    "breaks": Array("bool", "n", each=True),
    "runs": Array("int64", "n", each=True),
    "confounds": Array("float64", "n*", gaps=True, each=True),
    "skipped": Array("bool", "mp"),
    "targets": Array("bool", "mp"),
    "pairable": Value(),
    "categories": Value(None, encode_labels, decode_labels),
}
SOURCE: Table = {
    "missing": Value(),
    "constant": Value(),
    "moments": Value(None, encode_index, decode_index),
    "places": Array("int64", "n", each=True),
    "ordered": Value(),
}
CONSTRAINTS: Table = {
    "forbidden_edges": Array("bool", "pp"),
    "required_edges": Array("bool", "pp"),
    "forbidden_paths": Array("bool", "pp"),
    "required_paths": Array("bool", "pp"),
    "exogenous": Array("bool", "p"),
    "named_lags": Array("int64", "j"),  # j: the lags that the knowledge speaks of
    "forbidden_by_lag": Array("bool", "jpp"),
    "required_by_lag": Array("bool", "jpp"),
}
OPTIONS: Table = {
    "method": Value("asked", choices=METHODS),
    "aligned": Value("asked", choices=(None, True, False)),
    "lags": Value("asked"),
    "auto_lags": Value("asked"),
    "sparsity": Value("asked"),
    "share_structure": Value("asked"),
    "artefacts": Value("asked", formerly="keep"),
    "detrend": Value("asked", formerly=False),
    "skew": Value("asked"),
    "feedback": Value("asked"),
    "seasons": Value("asked", decode=_decode_periods, formerly=False),
    "calendar": Value("asked", decode=_decode_periods),
    "regimes": Value("asked", formerly=False),
    "curves": Value("asked", formerly=False),
    "incomplete_rows": Value("asked"),
}
ESTIMATE: Table = {
    "method": Value("found", choices=METHODS),
    "aligned": Value("found", choices=(True, False)),
    "alignment_p_value": Value("found"),
    "alignment_correlation": Value("found"),
    "score": Value("found"),
    "converged": Value("found"),
    "skew": Value("found"),
    "adjacency": Array("float64", "mpp"),
    "standard_errors": Array("float64", "mpp"),
    "undecided": Array("bool", "mpp"),
    "orders": Array("int64", "mp"),
    "lagged": Array("float64", "mkpp"),
    "lagged_errors": Array("float64", "mkpp"),
    "rows_used": Array("int64", "m"),
    "common_columns": Array("bool", "p"),
    "environment": Array("float64", "np", formerly=None),
    "loadings": Array("float64", "mp", formerly=None),
    "noise_variances": Array("float64", "mp", formerly=None),
    "effective_rows": Array("float64", "m"),
    "artefacts": Array("int64", "a4"),
    "artefact_sizes": Array("float64", "a"),
    "fills": Array("float64", "*"),
    "trend_degrees": Array("int64", "m"),
    "seasons": Array("float64", "*2"),
    "sorted_by": Array("bool", "p"),
    "coarse_columns": Array("bool", "p"),
    "levels": Array("int8", "mlpp", types.LEVELS),
    "doubts": Array("int8", "mpp", types.DOUBTS),
    "stimulus_groups": Array("int64", "m"),
    "hidden_loadings": Array("float64", "mp*"),
    "shifts": Array("bool", "mps"),
    "activities": Array("bool", "mp"),
    "shapes": Array("int8", "mlpp", types.SHAPES),
    "curve_edges": Array("int64", "c4"),
    "curve_knots": Array("float64", "cq", gaps=True),
    "curve_values": Array("float64", "cq", gaps=True),
    "curve_covariances": Array("float64", "cqq", gaps=True),
    "level_scores": Array("float64", "p*", gaps=True),
    "changes": Array("int64", "h5"),
    "change_strengths": Array("float64", "h2"),
    "steps": Array("int64", "g2"),
    "heard_edges": Array("int64", "*4"),
    "evidence": Array("float64", "dw", gaps=True),
    "verdicts": Array("int8", "dw", types.VERDICTS),
}
