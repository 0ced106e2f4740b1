"""Read all the files, and settle what no single one can tell."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import bids, limits
from ..frames import Frames
from ..names import listing, name_key, quoted
from ..notes import Report
from .cells import Cells, is_number
from .formats import read_pages
from .layout import NoTableError
from .reading import Page, Reading
from .sheets import Sheet, as_sheet

Sheets = dict[Hashable, Sheet]


class _Found(NamedTuple):
    """What became of one page."""

    file: str
    part: Hashable
    sheet: Sheet
    fault: NoTableError | None
    first_columns: np.ndarray  # of a page that is short enough to be a list of the files

    @property
    def width(self) -> int:
        return self.sheet.frame.shape[1]


def read_tables(files: dict[str, Path], reading: Reading) -> Sheets:
    """A table for each file, or each of its parts. They are read again if they settle a doubt."""

    def wanted() -> dict[str, Path]:
        return {k: path for k, path in files.items() if not bids.is_called(k, reading.outsiders)}

    sheets = _read_files(tried := wanted(), reading, len(files))
    first, *others = [sheet.first_row for sheet in sheets.values()] or [()]
    # Numbers may be names, such as an atlas's, if every table starts with the same ones.
    alike = bool(others) and len(set(first)) == len(first) > 1
    alike = alike and all(set(row) - {""} == set(first) - {""} for row in others)
    is_header = alike and all(cell.isdecimal() or not is_number(cell) for cell in first)
    if alike and not _count_from_zero(first):
        role = "the header" if is_header else "data. If they are names, put a letter in each"
        reading.report.caution(f"Every table starts with {listing(first, 4)}: taken as {role}.")
    filled = zip_longest(*(sheet.filled for sheet in sheets.values()))
    margins = frozenset(j for j, own in enumerate(filled) if not any(own) and not reading.columns)
    if is_header or margins or wanted() != tried:
        again = replace(reading, first_row_is_header=is_header, margins=margins)
        sheets = _read_files(wanted(), again, len(files))
    for remark in dict.fromkeys(remark for sheet in sheets.values() for remark in sheet.remarks):
        labels = (label for label, sheet in sheets.items() if remark in sheet.remarks)
        reading.report.caution(f"In {listing(labels, 3)}, {remark}.")
    reading.codes.require_columns(list({name: 0 for own in sheets.values() for name in own.frame}))
    return sheets


def _read_files(files: dict[str, Path], reading: Reading, file_count: int) -> Sheets:
    found, cells = [], 0
    for name, path in files.items():
        for part, page in (pages := read_pages(path, reading)).items():
            where = repr(path.name) + f", sheet {part!r}" * (path.suffix.lower() == ".xlsx")
            try:
                sheet, fault = as_sheet(page, where, reading), None
            except NoTableError as error:
                sheet, fault = Sheet(pd.DataFrame()), error
            first_columns = _first_columns(page, 3 * max(file_count, len(pages)) + 10)
            found.append(_Found(name, part, sheet, fault, first_columns))
            limits.check_cells(cells := cells + sheet.frame.size, "The files")
    found = _without_extras(found, files, reading.report)
    sheets, parts = {}, Counter(own.file for own in found)
    for name, part, sheet, fault, _ in found:
        if fault:
            raise fault
        label = name if parts[name] == 1 else part if file_count == 1 else f"{name}/{part}"
        if label in sheets:
            raise DataError(f"Individual {quoted(label)} is entered twice. Rename one.")
        sheets[label] = sheet
    return sheets


def _without_extras(found: list[_Found], files: dict[str, Path], report: Report) -> list[_Found]:
    """Leave out notes, lists such as onsets, and a table of the individuals' groups or scores."""
    widest: Counter[str] = Counter()
    for own in found:
        widest[own.file] = max(widest[own.file], own.width)
    headers = Counter(frozenset(map(name_key, own.sheet.frame)) for own in found if own.width)
    usual = max(headers, key=headers.__getitem__, default=frozenset())
    individuals = [own.file if len(files) > 1 else own.part for own in found]
    kept, skipped = [], dict[str, list[str]]()
    for own in found:
        path = files[own.file]
        # Notes are believed of a sheet beside a table, and of a .txt file. A .csv file is damaged.
        beside = max(widest.values()) if path.suffix.lower() == ".txt" else widest[own.file]
        name = repr(path.name) + f", sheet {own.part!r}" * (own.part != "")
        is_odd = 2 * len(usual & set(map(name_key, own.sheet.frame))) < len(usual)
        if is_odd and _name_individuals(own.first_columns, individuals):
            skipped.setdefault("a table about the individuals", []).append(name)
        elif own.width < min(beside, 2):
            skipped.setdefault("holding no table of numbers", []).append(name)
        else:
            kept.append(own)
    for reason, names in skipped.items():
        report.caution(f"Skipped, as {reason}: {listing(names, show=str)}.")
    return kept


def _first_columns(page: Page, longest: int) -> np.ndarray:
    cells = page.content if len(page.content) <= longest else page.content[:0]
    return np.array(cells.text[:, :3] if isinstance(cells, Cells) else cells.iloc[:, :3])


def _name_individuals(cells: np.ndarray, individuals: list[Hashable]) -> bool:
    calls = {_call(call) for name in individuals for call in (name, bids.subject(name))}
    # Without numbers, the separator is not found.
    named = calls.intersection(_call(re.split("[,;]", str(cell))[0]) for cell in cells.flat)
    return len(named) >= max((min(len(individuals), len(cells)) - 1) / 2, 2)


def _call(name: Hashable) -> str:
    """A table of scores may say 1 for 'sub-01'."""
    return name_key(name).removeprefix("sub").lstrip("-0")


def _count_from_zero(names: Iterable[Hashable]) -> bool:
    numbers = [str(name) for name in names if name != ""]
    return numbers == [str(j) for j in range(len(numbers))]


def with_default_names(frames: Frames) -> Frames:
    """The header 0, 1, 2, ... is what pandas writes for a table that has none."""
    return {
        label: own.set_axis(range(own.shape[1]), axis=1) if _count_from_zero(own.columns) else own
        for label, own in frames.items()
    }


def with_missing_rows(frames: Frames, sheets: Sheets, report: Report) -> Frames:
    """Decide whether rows of empty cells are decoration, or moments with no values.

    pandas saves a row of NaN as bare separators, and dropping it would shift all later rows.
    """
    empty = {label: np.array(sheets[label].empty_rows, dtype=int) for label in frames}
    inner = {label: tuple(own[own < len(frames[label])]) for label, own in empty.items()}
    equal_without = len(set(map(len, frames.values()))) == 1
    if equal_without and len(set(inner.values())) == 1:
        return frames
    rows = {k: np.insert(np.arange(len(own)), empty[k], -1) for k, own in frames.items()}
    if len(set(map(len, rows.values()))) == 1:
        return {k: own.reindex(rows[k]).reset_index(drop=True) for k, own in frames.items()}
    if not equal_without and any(inner.values()):
        report.caution(
            f"Empty rows were skipped in {listing(label for label in inner if inner[label])}. "
            "If they are missing moments, write NA in them."
        )
    return frames
