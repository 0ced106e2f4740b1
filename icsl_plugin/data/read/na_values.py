"""The codes that a user says stand for a missing value in their files."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError, ICSLError
from ..names import as_list, listing, name_key, positions_of
from .cells import Cells, is_number

_EVERY_COLUMN = None


@dataclass(frozen=True, eq=False)
class Codes:
    """A number matches by value, however it is written. A word matches whatever its case."""

    by_column: Mapping[Hashable, Sequence[Any]]
    keys: Sequence[Hashable] = ()  # of individuals, runs and times: person 99 is not missing

    @classmethod
    def of(cls, na_values: Any, keys: Sequence[Hashable]) -> Codes:
        given = na_values if isinstance(na_values, Mapping) else {_EVERY_COLUMN: na_values}
        by_column = {column: as_list(codes) for column, codes in given.items()}
        for codes in by_column.values():
            if not all(isinstance(code, str | Real) for code in codes):
                raise ICSLError(
                    "na_values takes numbers and words, as in [-99, 'refused'], or a dict of them "
                    f"by column; got {na_values!r}."
                )
        return cls({column: codes for column, codes in by_column.items() if codes}, keys)

    def require_columns(self, names: Sequence[Hashable]) -> None:
        known = _as_fitted(list(dict.fromkeys(names)))
        named = [column for column in self.by_column if column is not _EVERY_COLUMN]
        if unknown := [column for column in named if not positions_of(column, known)]:
            raise DataError(
                f"na_values names the column {listing(unknown)}, which the files do not have. "
                f"Use {listing(known, 30)}."
            )

    def as_no_words(self, cells: Cells) -> Cells:
        """For finding the table: a row of codes is no header and no footnote."""
        words = _words([code for codes in self.by_column.values() for code in codes])
        return replace(cells, word=cells.word & ~_matching(cells.text, words)) if words else cells

    def blank_cells(self, body: Cells, names: Sequence[Hashable]) -> Cells:
        """Undo `as_no_words` in the columns where such a word is no code."""
        words = _words([code for codes in self.by_column.values() for code in codes])
        if not words:
            return body
        word = body.word | _matching(body.text, words)
        for j, codes in enumerate(self._for_each(names)):
            word[:, j] &= ~_matching(body.text[:, j], _words(codes))
        return replace(body, word=word)

    def blank_numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with NaN for its codes. Text that is then all numbers becomes numbers."""
        if not self.by_column:
            return frame
        frame = frame.copy()
        for j, codes in enumerate(self._for_each(list(frame.columns))):
            column = frame.iloc[:, j]
            if column.dtype.kind in "iuf":
                # In single precision, -99.9 is another number.
                precision = np.float32 if column.dtype.name.lower() == "float32" else float
                coded = column.isin(np.array(_numbers(codes), precision))
            elif column.dtype.kind == "O":
                coded = pd.to_numeric(column.astype(object), errors="coerce").isin(_numbers(codes))
                coded |= _matching(column.to_numpy(object), _words(codes))
            else:
                continue
            if coded.any():
                frame.isetitem(j, _as_numbers_if_so(column.mask(coded)))
        return frame

    def _for_each(self, names: Sequence[Hashable]) -> list[list[Any]]:
        names = _as_fitted(names)
        keys = {j for key in self.keys for j in positions_of(key, names)}
        codes: list[list[Any]] = [[] for _ in names]
        for column, own in self.by_column.items():
            everywhere = column is _EVERY_COLUMN
            for j in set(range(len(names))) - keys if everywhere else positions_of(column, names):
                codes[j] += own
        return codes


NO_CODES = Codes({})


def _as_fitted(names: Sequence[Hashable]) -> list[Hashable]:
    """Columns without a header go by the names that a model gives them."""
    return [f"x{name}" if isinstance(name, int) else name for name in names]


def _numbers(codes: Sequence[Any]) -> list[float]:
    written = [str(code).replace(",", ".") for code in codes if is_number(code)]
    return list(pd.to_numeric(pd.Series(written, dtype=object), errors="coerce").dropna())


def _words(codes: Sequence[Any]) -> set[str]:
    return {name_key(code) for code in codes if isinstance(code, str) and not is_number(code)}


def _matching(texts: np.ndarray, words: set[str]) -> np.ndarray:
    positions, distinct = pd.factorize(texts.ravel(), use_na_sentinel=False)
    matches = np.array([isinstance(text, str) and name_key(text) in words for text in distinct])
    return matches.astype(bool)[positions].reshape(texts.shape)


def _as_numbers_if_so(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    return numbers if numbers.count() == column.count() else column
