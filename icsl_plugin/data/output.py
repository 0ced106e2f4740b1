"""Write files whole or not at all, and tables that a spreadsheet opens safely."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place if the block succeeds."""
    target = Path(path)
    # The suffix is kept because numpy and matplotlib choose the format by it.
    draft = target.with_name(f".partial-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def csv_text(frame: pd.DataFrame) -> str:
    """The frame as CSV, without its index. Text that looks like a formula gets an apostrophe."""
    safe = frame.rename(columns=_as_inert_text)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_as_inert_text(cell) for cell in frame.iloc[:, position]]
            safe.isetitem(position, pd.array(cells, dtype=object))
    return safe.to_csv(index=False, lineterminator="\n")


def _as_inert_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # Some Python versions leave a lone carriage return unquoted, where it would start a new row.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
