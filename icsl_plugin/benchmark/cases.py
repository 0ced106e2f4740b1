"""Real cases with some known directions, read from the user's folder.

docs/datasets.md describes the folder: ``known.csv`` beside ``series/``, ``tables/`` and ``pairs/``.

The saved results in ``notebooks/results`` are for these cases:

- Daily weather at 9 European stations, from ECA&D (Klein Tank et al. 2002) by way of
  florian-huber/weather_prediction_dataset. The directions are model-labelled, from physics.
- Hourly weather and pollutants at 6 stations, from UCI's Beijing Multi-Site Air Quality data. The
  directions are model-labelled, from physics.
- The monitoring of two IT systems, with the publishers' graphs, from
  ckassaad/Case_Studies_of_Causal_Discovery_from_IT_Monitoring_Time_Series.
- Daily returns of 9 indices, with a year as an individual, from Yahoo Finance by way of
  weiqinggu/ThomasAnastosGuResearch. The directions are model-labelled, from the clock.
- Six tables (abalone, airfoil, diabetes, heights, white wine and yacht) from
  cmu-phil/example-causal-datasets. The directions are model-labelled, from physics and each study's
  design.
- 50 of the Tübingen cause-effect pairs (Mooij et al., JMLR 2016), by way of the same repository,
  with the published directions.
"""

from __future__ import annotations

import csv
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.files import read_population
from ..data.names import listing, natural_key
from ..datasets.real import user_file, where_to_put
from ..errors import DataError, ICSLWarning

_FOLDER = "known_directions"
_KNOWN = "known.csv"
_KNOWN_COLUMNS = ["case", "cause", "effect"]
_INDIVIDUAL = "individual"
_ENDINGS = (".csv", ".csv.gz")


class NoCasesError(DataError):
    """The suite's data are not at hand."""


class KnownCase(NamedTuple):
    """Each individual's rows, and the [effect, cause] directions whose reverse is wrong."""

    data: Any
    known: np.ndarray


def find_cases(suite: str, folder: Path | None) -> dict[str, Path]:
    """The file of each case of a suite, in `folder` or else under ``ICSL_DATA_DIR``."""
    folder = folder.expanduser() if folder else _default_folder()
    if not (folder / _KNOWN).is_file():
        raise DataError(f"{folder} has no {_KNOWN}. docs/datasets.md says how to lay out cases.")
    files: dict[str, Path] = {}
    for path in sorted((folder / suite).glob("[!.]*"), key=lambda path: natural_key(path.name)):
        for ending in _ENDINGS:
            if path.name.lower().endswith(ending):
                name = path.name[: -len(ending)]
                if files.setdefault(name, path) != path:
                    raise DataError(f"{path.parent} has two files for {name!r}. Keep one.")
    if not files:
        raise NoCasesError(f"There is no CSV file in {folder / suite}.")
    return files


def read_case(name: str, path: Path) -> KnownCase:
    """Read one of the files that `find_cases` gives, with its lines of ``known.csv``."""
    individual = _INDIVIDUAL if _INDIVIDUAL in _read_texts(path, nrows=0) else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ICSLWarning)
        data = read_population(path, individual)
    variables = next(iter(data.values())).columns.astype(str)
    return KnownCase(data, _known_directions(path.parents[1] / _KNOWN, name, variables))


def _default_folder() -> Path:
    if known := user_file(_FOLDER, _KNOWN):
        return known.parent
    raise NoCasesError(
        f"No cases with known directions are at hand. Give their folder as --cases DIR, or put "
        f"them in {where_to_put(_FOLDER)}. docs/datasets.md says how to lay them out."
    )


def _known_directions(path: Path, case: str, variables: pd.Index) -> np.ndarray:
    lines = _read_texts(path)
    if not set(_KNOWN_COLUMNS) <= set(lines):
        raise DataError(f"{path} needs the columns {listing(_KNOWN_COLUMNS)}.")
    lines = lines[lines["case"] == case]
    if lines.empty:
        raise DataError(f"{path} has no line for the case {case!r}. Add one, or remove its file.")
    if unknown := sorted({*lines["cause"], *lines["effect"]} - set(variables)):
        raise DataError(
            f"{path} names {listing(unknown)} for the case {case!r}, whose variables are "
            f"{listing(variables)}. Correct the names."
        )
    known = np.zeros((len(variables), len(variables)), dtype=bool)
    known[variables.get_indexer(lines["effect"]), variables.get_indexer(lines["cause"])] = True
    if (both_ways := (known & known.T).any(axis=0)).any():
        raise DataError(
            f"{path} gives both directions at {listing(variables[both_ways])} in the case "
            f"{case!r}. A line says that its reverse is wrong, so keep one at most."
        )
    return known


def _read_texts(path: Path, nrows: int | None = None) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            path,
            sep=None,
            engine="python",
            dtype=str,
            encoding="utf-8-sig",
            nrows=nrows,
            keep_default_na=False,
        )
    except (ValueError, OSError, EOFError, csv.Error) as error:
        raise DataError(f"Cannot read {path} ({error}). Save it as CSV in UTF-8.") from None
    return table.fillna("").map(str.strip).rename(columns=str.strip)
