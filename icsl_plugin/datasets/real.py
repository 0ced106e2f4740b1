"""What the loaders of real data return, and where they look for files."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A real population.

    Attributes
    ----------
    data : dict of DataFrame
        One table per individual, ready for ``ICSL().fit``.
    description : str
        What was measured, and whom to credit.
    truth : DataFrame or None
        The accepted graph, if there is one: ``truth.loc[effect, cause]`` is 1 for an edge.
    """

    data: dict[Any, pd.DataFrame]
    description: str
    truth: pd.DataFrame | None = None

    def __repr__(self) -> str:
        columns = ", ".join(next(iter(self.data.values())).columns)
        return f"Dataset of {len(self.data)} individuals ({columns})\n\n{self.description}"


def user_file(folder: str, name: str) -> Path | None:
    """The user's own copy under ICSL_DATA_DIR, if there is one."""
    root = os.environ.get("ICSL_DATA_DIR")
    if not root:
        return None
    path = Path(root).expanduser() / folder / name
    return path if path.is_file() else None


def cache_folder(folder: str) -> Path:
    import pooch

    return Path(pooch.os_cache("icsl_plugin")) / folder


def where_to_put(folder: str) -> str:
    """The place for files that the user fetches, to end a sentence of an error message."""
    if root := os.environ.get("ICSL_DATA_DIR"):
        return f"{Path(root).expanduser() / folder} (ICSL_DATA_DIR is {root})"
    return f"a folder named {folder}, and set the environment variable ICSL_DATA_DIR to its parent"
