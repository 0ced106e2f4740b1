"""Columns of labels: which they are, their levels, and the codes that stand for those."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .frames import Frames, column_names, is_real
from .names import as_list, find_variable, listing, name_key, natural_key, quoted, tidy_name
from .notes import Report
from .population import Population

Labels = tuple[Hashable, ...]

# Each level is a regressor wherever its variable is a cause. A confound's are fitted only once.
_MOST_LEVELS, _MOST_CONFOUND_LEVELS = 20, 100


@dataclass(frozen=True)
class Declared:
    """The columns that are categories whatever they hold."""

    named: Sequence[Hashable] = ()  # by the user, so they must be there
    remembered: Sequence[Hashable] = ()  # from a fit, so they may be

    @classmethod
    def of(cls, categorical: Any) -> Declared:
        return categorical if isinstance(categorical, cls) else cls(as_list(categorical))

    @property
    def names(self) -> list[Hashable]:
        return [*self.named, *self.remembered]

    def among(self, columns: Sequence[str]) -> set[int]:
        return {j for name in self.names if (j := _position(name, columns)) is not None}

    def require_in(self, columns: Sequence[str]) -> None:
        if unknown := [name for name in self.named if _position(name, columns) is None]:
            raise DataError(
                f"categorical names {listing(unknown)}, which the data have neither as a variable "
                f"nor as a confound. Choose from {listing(columns, 30)}."
            )


def holds_labels(column: pd.Series) -> bool:
    """Whether it is a pandas category of something other than numbers or booleans."""
    return isinstance(column.dtype, pd.CategoricalDtype) and not all(
        map(is_real, column.cat.remove_unused_categories().cat.categories)
    )


def with_category_type(frames: Frames, names: Sequence[Hashable]) -> Frames:
    """The tables of some files, with the named columns as pandas categories."""
    declared, typed = Declared(names), {}
    declared.require_in(column_names(frames))
    for label, frame in frames.items():
        chosen = frame.columns[sorted(declared.among(list(map(str, frame))))]
        typed[label] = frame.astype(dict.fromkeys(chosen, "category")) if names else frame
    return typed


def encode_categories(
    frames: Frames, variables: list[str], declared: Declared, report: Report
) -> tuple[Frames, tuple[Labels, ...] | None]:
    """The tables, whose columns are in one order, with codes for labels; and those labels."""
    typed = {
        int(j): frame
        for frame in frames.values()
        for j in np.flatnonzero([isinstance(kind, pd.CategoricalDtype) for kind in frame.dtypes])
    }
    chosen, categories = declared.among(variables), {}
    for j in sorted(chosen | set(typed)):
        columns = [frame.iloc[:, j] for frame in frames.values()]
        if j in chosen or any(map(holds_labels, columns)):
            categories[j] = _levels(columns, variables[j], _MOST_LEVELS, report)
        elif len((kind := typed[j].dtypes.iloc[j]).categories) > 2 and not kind.ordered:
            report.notes.append(
                f"The levels of {quoted(variables[j])} are numbers, and were taken as amounts. If "
                f'they are only labels, pass categorical=["{variables[j]}"].'
            )
    report.refuse()
    if not categories:
        return frames, None
    frames = {label: frame.copy(deep=False) for label, frame in frames.items()}
    for frame in frames.values():
        for j, labels in categories.items():
            frame.isetitem(j, as_codes(frame.iloc[:, j], labels, variables[j]))
    return frames, tuple(categories.get(j, ()) for j in range(len(variables)))


def with_indicators(confounds: Frames, declared: Declared, report: Report) -> Frames:
    """Each category among the confounds as a column for every level."""
    # A position speaks of the variables, unless it is the name of an array's column.
    keys = {key for name in declared.names for key in (name_key(name), f"x{name}")}
    chosen = {name for name in column_names(confounds) if name_key(name) in keys}
    for frame in confounds.values():
        chosen |= {str(name) for name, column in frame.items() if holds_labels(column)}
    if not chosen:
        return confounds
    confounds = {label: frame.rename(columns=str) for label, frame in confounds.items()}
    for name in sorted(chosen):
        columns = {label: own[name] for label, own in confounds.items() if name in own}
        labels = _levels(list(columns.values()), name, _MOST_CONFOUND_LEVELS, report)
        report.refuse()
        for label, column in columns.items():
            codes = as_codes(column, labels, name)
            # The first keeps the name, for messages about missing values.
            names = [name, *(f"{name}: {level}" for level in labels[1:])]
            levels = indicators(codes, len(names)).T
            confounds[label] = confounds[label].assign(**dict(zip(names, levels, strict=True)))
    return confounds


def indicators(codes: np.ndarray, count: int) -> np.ndarray:
    """(n, count), and NaN where the code is."""
    return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == np.arange(count))


def as_codes(values: Any, labels: Labels, name: str) -> np.ndarray:
    """NaN for a missing value. A file's '2' and a table's 2.0 are one label."""
    places, found = pd.factorize(pd.Series(values, dtype=object))
    codes = {"": np.nan} | {_text(label): code for code, label in enumerate(labels)}
    if unknown := [label for label in found if _text(label) not in codes]:
        raise DataError(
            f"{quoted(name)} has no level {listing(unknown, 3)} in this model. Its levels are "
            f"{listing(labels, _MOST_LEVELS)}."
        )
    return np.array([*(codes[_text(label)] for label in found), np.nan], float)[places]


def as_labels(codes: np.ndarray, labels: Labels) -> pd.Categorical:
    levels = pd.Index(labels, tupleize_cols=False)
    return pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), levels)


def with_fitted_levels(fitted: Population, data: Population, may_add: bool) -> Population:
    """`data`, which has the fitted variables, with the fit's codes. New levels may come last."""
    if fitted.categories is None and data.categories is None:
        return data
    none = ((),) * len(fitted.variables)
    tables, categories = [table.copy() for table in data.tables], list(fitted.categories or none)
    for j, (name, own) in enumerate(zip(fitted.variables, data.categories or none, strict=True)):
        if own and not categories[j]:
            raise DataError(
                f"{quoted(name)} was a number in the fit, and is a category in these data. Give "
                "numbers, or fit again."
            )
        if categories[j]:
            known = set(map(_text, categories[j]))
            categories[j] += tuple(label for label in own if may_add and _text(label) not in known)
            for table in tables:
                values = as_labels(table[:, j], own) if own else table[:, j]
                table[:, j] = as_codes(values, categories[j], name)
    return replace(data, tables=tuple(tables), categories=tuple(categories))


def _levels(columns: list[pd.Series], name: str, most: int, report: Report) -> Labels:
    """Those that occur: in the order of a pandas category, and else sorted."""
    found: dict[str, Hashable] = {}
    loose: list[Hashable] = []
    for column in columns:
        if isinstance(column.dtype, pd.CategoricalDtype):
            used = column.cat.remove_unused_categories().cat.categories
            found |= {_text(label): _plain(label) for label in used}
        else:
            loose += map(_plain, _distinct(column, name))
    orders = [list(map(_text, getattr(column.dtype, "categories", ()))) for column in columns]
    found |= {_text(label): label for label in loose}
    found.pop("", None)
    # Tables that were made categories one by one each know only their own levels.
    fullest = max(orders, key=len)
    order = fullest if set(found) <= set(fullest) else sorted(found, key=natural_key)
    labels = tuple(found[text] for text in dict.fromkeys(order) if text in found)
    cells = sum(int(column.count()) for column in columns)
    spellings = pd.Index([name_key(own).rstrip(".") for own in labels])
    if len(labels) > most or len(labels) > max(cells / 2, 2):
        report.problems.append(
            f"Column {quoted(name)} has too many levels for a category: {len(labels):,} in "
            f"{cells:,} rows ({listing(labels, 3)}). It may have {most}, and most must repeat. If "
            f'it says whose row it is, pass individual="{name}". Otherwise merge its rare levels, '
            "or leave it out."
        )
    elif (alike := spellings.duplicated(keep=False)).any():
        report.caution(
            f"Column {quoted(name)} has levels that, full stops aside, differ only in case or "
            f"spacing: {listing(labels[k] for k in np.flatnonzero(alike))}. They were kept apart; "
            "if they are the same, spell them alike."
        )
    return labels


def _distinct(column: pd.Series, name: str) -> Any:
    try:
        return column.dropna().unique()
    except TypeError:
        raise DataError(
            f"Column {quoted(name)} holds lists or the like. A category has one label in each row."
        ) from None


def _plain(label: Any) -> Hashable:
    """Whole numbers become floats beside a missing value, and text gathers stray spaces."""
    label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return tidy_name(label) if isinstance(label, str) else label


def _text(label: Hashable) -> str:
    return str(_plain(label))


def _position(name: Hashable, columns: Sequence[str]) -> int | None:
    """The columns of an array are called x0, x1, ..., also once some have been taken out."""
    keys = list(map(name_key, columns))
    for key in () if str(name) in columns else (name_key(name), f"x{name}"):
        if key in keys:
            return keys.index(key)
    return find_variable(name, columns)
