"""What the loaders of real data return, and where they look for files.

All files but the prices are checked against their checksums. To work offline, lay out the folder
that ``ICSL_DATA_DIR`` names like this::

    fmri_rhyming/sub001.cent-table.9.continuous.txt    and the other eight subjects
    bold_simulation/Network1_amp/sim-01.Network1_amp.continuous.txt    up to sim-10
    bold_simulation/Network1_amp/Network1_amp.ground.truth.graph.txt
    light_tunnel/lt_interventions_standard_v1.zip
    stock_indices/N225.csv

A file of prices has the columns Date (as 2015-01-31) and Adj Close, and covers the years to within
ten days.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import DataError

CMU_DATASETS = (
    "https://raw.githubusercontent.com/cmu-phil/example-causal-datasets/"
    "a23adc349a23fc34d258193b45c60522ca6355b4/"
)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A published population.

    Attributes
    ----------
    data : dict of DataFrame
        One table per individual, ready for ``ICSL().fit``.
    description : str
        What was measured, and whom to credit.
    truth : DataFrame or None
        The accepted graph, if there is one: ``truth.loc[effect, cause]`` is 1 for an edge.
    interventions : dict or None
        For experiments, the variables that each one acts on, ready for ``fit``.
    """

    data: dict[Any, pd.DataFrame]
    description: str
    truth: pd.DataFrame | None = None
    interventions: dict[Any, list[str]] | None = None

    def __repr__(self) -> str:
        columns = ", ".join(next(iter(self.data.values())).columns)
        return f"Dataset of {len(self.data)} individuals ({columns})\n\n{self.description}"


def truth_table(variables: Sequence[str], edges: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """The table [effect, cause] of the (cause, effect) pairs."""
    truth = pd.DataFrame(0, pd.Index(variables, name="effect"), pd.Index(variables, name="cause"))
    for cause, effect in edges:
        truth.loc[effect, cause] = 1
    return truth


def locate(folder: str, url: str, checksums: Mapping[str, str]) -> dict[str, Path]:
    """An intact copy of each named file: the user's own, the cached one, or one from `url`."""
    import pooch

    paths = {}
    for name, checksum in checksums.items():
        if path := user_file(folder, name):
            if pooch.file_hash(str(path)) != checksum:
                raise DataError(
                    f"{path} differs from the published file (wrong SHA-256 sum). "
                    f"Remove it, or replace it with {url}{name}"
                )
            paths[name] = path
            continue
        try:
            paths[name] = Path(pooch.retrieve(url + name, checksum, name, cache_folder(folder)))
        except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
            raise DataError(
                f"Could not download an intact {name}. To work offline, get "
                f"{', '.join(checksums)} from {url} and put them in {where_to_put(folder)}. "
                f"The download failed with: {error}"
            ) from error
    return paths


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
    return f"{folder} within any folder, and set the environment variable ICSL_DATA_DIR to that one"
