"""Split a text file into rows of cells."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import DataError, ICSLError
from . import limits
from .layout import SAMPLE_ROWS, Row, make_row
from .numerals import is_number


def read_rows(path: Path, encoding: str) -> tuple[list[Row], str]:
    """The file's rows, blank lines left out, and the separator that split them."""
    where = repr(path.name)
    limits.check_file_size(path.stat().st_size, where)
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError:
        raise DataError(
            f"{where} is not {encoding} text. Name its encoding, as in "
            'encoding="cp1252" or encoding="utf-16".'
        ) from None
    except LookupError:
        raise ICSLError(f'There is no encoding {encoding!r}. Try encoding="cp1252".') from None
    if "\0" in text:
        raise DataError(
            f"{where} holds NUL characters. Remove them or, if the file has another encoding, "
            'name it, as in encoding="utf-16".'
        )
    lines = text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").split("\n")
    separator = _find_separator(lines)
    limits.check_cells(text.count(separator) if separator != " " else len(text) // 8, where)
    reader = _split(lines, separator, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            # A row of bare separators stays for now: it may be a moment with no values.
            if len(cells) > 1 or "".join(cells).strip():
                rows.append(make_row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{where}, line {line}: {error}. Check its quotation marks.") from None
    return rows, separator


def _split(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = (line.rstrip(" ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The first separator that sets numbers apart in most lines below any title."""
    filled = [line for line in lines[:SAMPLE_ROWS] if any(map(str.isdigit, line))]
    sample = filled[len(filled) // 2 :][-9:]
    for separator in "\t;|,":
        if 2 * sum(_sets_numbers_apart(line, separator) for line in sample) > len(sample):
            return separator
    return " "


def _sets_numbers_apart(line: str, separator: str) -> bool:
    try:
        cells = next(_split([line], separator, strict=False))
    except csv.Error:
        return False
    if len(cells) < 2 or not any(map(is_number, cells)):
        return False
    others = [cell.split() for cell in cells if not is_number(cell)]
    return not any(len(words) > 1 and all(map(is_number, words)) for words in others)
