"""Match the individuals' columns by name, and copy them out as numbers.

Booleans and numbers stored as text become numbers.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import limits
from ..frames import RESTACK, Frames, by_owner, holds_dates, is_date_text, is_real
from ..names import is_numbered, listing, name_key, quoted, tidy_name
from ..notes import Report

_TURN = "Put the variables in the columns, with table.T or, for files, transpose=True."


def match_columns(
    frames: Frames, lags: int, report: Report, skip: bool = False
) -> tuple[Frames, list[str], bool]:
    """The tables with their columns in one order, the variables, and whether any had names.

    With `skip`, a table may lack named columns, and gets empty ones in their place.
    """
    limits.check_variables(max(frame.shape[1] for frame in frames.values()))
    columns = {label: tuple(frame.columns.tolist()) for label, frame in frames.items()}
    headers = {label: own for label, own in columns.items() if not is_numbered(own)}
    if not (skip and headers):
        _refuse_one_transposed(frames)
    model = next(iter(headers or frames))
    defaults = [f"x{j}" for j in range(frames[model].shape[1])]
    variables, positions = _match_headers(headers, skip, report) if headers else (defaults, {})
    limits.check_variables(width := len(variables))
    bare = [label for label in frames if label not in headers]
    for label in bare:
        if frames[label].shape[1] != width:
            turned = len(set(map(len, frames.values()))) == 1 and len(frames[label]) < width
            raise DataError(
                f"Individual {quoted(label)} has {frames[label].shape[1]} columns, but "
                f"{quoted(model)} has {width}. "
                + (f"The tables look transposed. {_TURN}" if turned else "All need the same ones.")
            )
    if width < 2:
        raise DataError(f"At least 2 variables are needed, and there are {width}.")
    if sorted(variables) == sorted(map(str, range(width))):
        positions |= dict.fromkeys(bare, list(map(int, variables)))
    elif bare and headers:
        report.caution(
            f"The columns of {listing(bare)} have no names, and were taken to be in the order of "
            f"{quoted(model)}: {listing(variables)}."
        )
    _refuse_all_transposed(frames, variables, bool(headers), report)
    limits.check_matrices(len(by_owner(frames)), width, lags)
    moved = {
        label: frames[label].set_axis(range(len(columns[label])), axis=1).reindex(columns=own)
        for label, own in positions.items()
        if own != list(range(width))
    }
    return frames | moved, variables, bool(headers)


def _match_headers(
    headers: dict[Hashable, tuple[Hashable, ...]], skip: bool, report: Report
) -> tuple[list[str], dict[Hashable, list[int]]]:
    """The variables, in the first table's order and the commonest spelling, and where they are."""
    users = Counter(headers.values())
    # If one table has both 'x' and 'X', the spelling counts.
    exact = any(len(set(map(name_key, header))) < len(header) for header in users)
    keys = {header: list(map(tidy_name if exact else name_key, header)) for header in users}
    usual = users.most_common(1)[0][0]
    spelling = dict(zip(keys[usual], map(tidy_name, usual), strict=True))
    model = next(label for label, header in headers.items() if header == usual)
    for header, row in keys.items():
        who = f"Individual {listing(label for label in headers if headers[label] == header)}"
        lacks = [name for key, name in spelling.items() if key not in row]
        adds = [tidy_name(n) for key, n in zip(row, header, strict=True) if key not in spelling]
        if twice := [name for name, count in Counter(row).items() if count > 1]:
            report.problems.append(
                f"{who} has more than one column called {listing(twice)}. "
                "Rename or remove the duplicate."
            )
        elif (lacks or adds) and not skip:
            faults = [f"lacks {listing(lacks)}"] * bool(lacks)
            faults += [f"also has {listing(adds)}"] * bool(adds)
            report.problems.append(
                f"{who} has other columns than {quoted(model)}: it {' and '.join(faults)}. "
                'Give everyone the same columns, or pass constant="skip" to fit each individual '
                "on the columns that it has."
            )
    report.refuse()
    spellings = {k: tidy_name(n) for own in users for k, n in zip(keys[own], own, strict=True)}
    places = {header: pd.Index(row).get_indexer(list(spellings)) for header, row in keys.items()}
    variables = list((spellings | spelling).values())
    return variables, {label: places[header].tolist() for label, header in headers.items()}


def _refuse_one_transposed(frames: Frames) -> None:
    width = min(frame.shape[1] for frame in frames.values())
    for label, frame in frames.items():
        if len(frame) == width < frame.shape[1]:
            raise DataError(
                f"Individual {quoted(label)} looks transposed: it has {width} rows and "
                f"{frame.shape[1]} columns, where others have {width} columns. {_TURN}"
            )


def _refuse_all_transposed(
    frames: Frames, variables: list[str], named: bool, report: Report
) -> None:
    longest = max(frames, key=lambda label: len(frames[label]))
    rows, width = len(frames[longest]), len(variables)
    if rows >= width:
        return
    numbered = not named or all(re.fullmatch(r"[\d.]+", name) for name in variables)
    # Atlases do have more regions than scans, but then the scans are many.
    lopsided = width >= 10 * rows or (width > 2 * rows and rows < 100)
    if all(map(is_date_text, variables)) or (numbered and lopsided):
        raise DataError(
            f"The tables look transposed: individual {quoted(longest)} has {rows} rows and "
            f"{width} columns. {_TURN} If the columns are the variables, give them names."
            + (f" {RESTACK}" if len(frames) > width else "")
        )
    report.caution(
        f"There are more variables ({width} columns) than moments ({rows} rows). If the tables "
        f"are transposed, as regions × scans, they need turning. {_TURN}"
    )


def as_numbers(
    frames: Frames, report: Report, names: list[str] | None = None
) -> dict[Hashable, np.ndarray]:
    """Private float64 copies. Messages call the columns by `names`, if given."""
    faults: dict[Hashable, dict[Hashable, str]] = {}
    numbers = {}
    for label, frame in frames.items():
        if (values := frame.to_numpy()).dtype.kind in "biuf":
            numbers[label] = values
            continue
        frame = frame if names is None else frame.set_axis(names, axis=1)
        for j, (name, dtype) in enumerate(frame.dtypes.items()):
            if dtype.kind not in "biuf" and (fault := _why_no_numbers(frame, j)):
                faults.setdefault(name, {})[label] = fault
    for name, found in faults.items():
        first, *others = found
        also = f" The same goes for {listing(others)}." if others else ""
        whose = f" of individual {quoted(first)}" * (len(frames) > 1 or first != 0)
        report.problems.append(f"Column {quoted(name)}{whose} {found[first]}{also}")
    report.refuse()
    with np.errstate(over="ignore"):
        return {
            label: np.array(numbers[label] if label in numbers else _mixed(frame), float, order="C")
            for label, frame in frames.items()
        }


def _mixed(frame: pd.DataFrame) -> np.ndarray:
    if any(dtype.kind == "O" for dtype in frame.dtypes):  # None and NA are no floats
        frame = frame.astype(object).where(frame.notna())
    return frame.to_numpy(dtype=float, na_value=np.nan)


def _why_no_numbers(frame: pd.DataFrame, position: int) -> str | None:
    column = frame.iloc[:, position].dropna()
    if holds_dates(column):
        return f'holds dates. Pass time="{column.name}", or leave it out.'
    for row, cell in column.items():
        if is_real(cell):
            continue
        kind = "text" if isinstance(cell, str) else f"a {type(cell).__name__}"
        advice = "Correct the value, or leave the column out."
        if kind == "text" and not column.map(is_real).any():
            advice = f'If it is a category, pass categorical=["{column.name}"]; '
            if column.astype(str).nunique() <= max(len(column) / limits.MIN_ROWS, 1):
                advice += f'if it names the individual, individual="{column.name}"; '
            advice += "otherwise leave the column out."
        elif frame.shape[1] > len(frame):
            advice += f" Or is the table transposed? {_TURN}"
        where = f"{quoted(cell)} in row {quoted(row)}"
        return f"holds {kind} where a real number is needed: {where}. {advice}"
    return None
