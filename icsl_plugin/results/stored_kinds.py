"""The kinds of row in the table of saved fields: how each is written, read and checked."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

ABSENT = object()  # the file lacks the field, so the default of its class holds


@dataclass(frozen=True)
class Contents:
    """What is in the archive, and the length of each axis that has been met so far."""

    document: dict[str, Any]
    arrays: dict[str, np.ndarray]
    sizes: dict[str, int]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True)
class Value:
    """An entry of the JSON document. None is written as null."""

    section: str | None = None  # None: the top level
    encode: Callable[[Any], Any] = _plain
    decode: Callable[[Any], Any] = _plain
    choices: Collection[Any] | None = None
    formerly: Any = ABSENT  # what held before the field existed, if that is not its default

    def write(self, name: str, value: Any, file: Contents) -> None:
        home = file.document.setdefault(self.section, {}) if self.section else file.document
        home[name] = None if value is None else self.encode(value)

    def read(self, name: str, file: Contents) -> Any:
        home = file.document[self.section] if self.section else file.document
        if name not in home:
            return self.formerly
        if self.choices is not None and home[name] not in self.choices:
            raise ValueError(f"{name} is {home[name]!r}, which is none of {list(self.choices)}")
        return None if home[name] is None else self.decode(home[name])


@dataclass(frozen=True)
class Array:
    """A member of the archive. None is written as no member."""

    dtype: str
    axes: str  # a letter each; a letter has one length in the whole file, and "*" has any
    codes: Collection[str] | None = None  # the values are positions in this
    gaps: bool = False  # NaN may stand for a value that is missing
    formerly: Any = ABSENT

    def write(self, name: str, value: Any, file: Contents) -> None:
        if value is not None:
            file.arrays[name] = np.asarray(value, dtype=self.dtype)

    def read(self, name: str, file: Contents) -> Any:
        if name not in file.arrays:
            return self.formerly
        array = file.arrays[name]
        shape = tuple(
            length if axis == "*" else file.sizes.setdefault(axis, length)
            for axis, length in zip(self.axes, array.shape, strict=False)
        )
        if array.shape != shape or array.ndim != len(self.axes) or array.dtype.name != self.dtype:
            raise ValueError(f"{name} has the wrong type or shape: {array.dtype}, {array.shape}")
        if np.isinf(array).any() or (not self.gaps and np.isnan(array).any()):
            raise ValueError(f"{name} holds NaN or infinity")
        if self.codes is not None and ((array < 0) | (array >= len(self.codes))).any():
            raise ValueError(f"{name} holds an unknown code")
        return array


@dataclass(frozen=True)
class PerIndividual(Array):
    """A tuple of arrays, as members ``name/0``, ``name/1``, ... "n" is each one's own rows."""

    def write(self, name: str, value: Any, file: Contents) -> None:
        for i, array in enumerate(value or ()):
            Array.write(self, f"{name}/{i}", array, file)

    def read(self, name: str, file: Contents) -> Any:
        arrays = [
            Array.read(self, f"{name}/{i}", Contents({}, file.arrays, file.sizes | {"n": rows}))
            for i, rows in enumerate(file.arrays["lengths"].tolist())
        ]
        if (absent := sum(array is ABSENT for array in arrays)) == len(arrays):
            return ABSENT
        if absent:
            raise ValueError(f"{name} lacks some individuals")
        return tuple(arrays)


class Tables:
    """The data: all tables in one member, and their lengths in another."""

    _DATA, _LENGTHS = Array("float64", "rp", gaps=True), Array("int64", "m")

    def write(self, name: str, value: Any, file: Contents) -> None:
        self._DATA.write("data", np.concatenate(value), file)
        self._LENGTHS.write("lengths", [len(table) for table in value], file)

    def read(self, name: str, file: Contents) -> Any:
        data, lengths = self._DATA.read("data", file), self._LENGTHS.read("lengths", file)
        return tuple(np.split(data, np.cumsum(lengths)[:-1]))


@dataclass(frozen=True)
class Part:
    """A record with a table of its own: a JSON object, and members under ``name/``."""

    pack: Callable[[Any], Contents]
    unpack: Callable[[dict[str, Any], dict[str, np.ndarray]], Any]

    def write(self, name: str, value: Any, file: Contents) -> None:
        if value is None:
            return
        part = self.pack(value)
        file.document[name] = part.document
        # The data are most of a file, so the same ones are not stored twice.
        if np.array_equal(part.arrays["data"], file.arrays["data"], equal_nan=True):
            del part.arrays["data"]
        file.arrays.update({f"{name}/{key}": array for key, array in part.arrays.items()})

    def read(self, name: str, file: Contents) -> Any:
        if name not in file.document:
            return ABSENT
        own = {
            key.removeprefix(f"{name}/"): array
            for key, array in file.arrays.items()
            if key.startswith(f"{name}/")
        }
        return self.unpack(file.document[name], {"data": file.arrays["data"]} | own)


Table = dict[str, Value | Array | Tables | Part]


def write_rows(*records: tuple[Table, dict[str, Any]]) -> Contents:
    file = Contents({}, {}, {})
    for table, values in records:
        for name, row in table.items():
            row.write(name, values[name], file)
    return file


def read_rows(table: Table, file: Contents) -> dict[str, Any]:
    values = {name: row.read(name, file) for name, row in table.items()}
    return {name: value for name, value in values.items() if value is not ABSENT}
