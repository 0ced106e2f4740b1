"""From the options of ``icsl fit`` to the arguments of `ICSL.fit`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Hashable
from typing import Any

import pandas as pd

from ..data.files import read_files, read_population
from ..data.frames import by_owner
from ..data.label.confounds import columns_called, confounds_for, require_patterns_to_fit
from ..data.label.forms import split_individuals
from ..data.names import as_list, listing, quoted
from ..data.read.reading import Reading
from ..errors import DataError
from ..widgets.flags import flag

_FILES_NAMED = 10


def read_input(args: argparse.Namespace) -> dict[str, Any]:
    data = read_population(
        args.paths,
        args.individual,
        args.time,
        runs=args.runs,
        encoding=args.encoding,
        decimal=args.decimal,
        exclude=args.exclude or (),
        transpose=args.transpose is not None and (tuple(args.transpose) or True),
        columns=args.columns,
        categorical=() if args.confound_files else args.categorical or (),
        na_values=args.na_values,
    )
    confounds = args.confounds
    if args.confound_files:
        confounds = _read_confounds(args, data)
    elif files := [name for name in confounds or () if _is_file_and_no_column(name, data)]:
        raise DataError(f"--confounds takes columns. For {quoted(files[0])}, use --confound-files.")
    return {
        "X": data,
        "confounds": confounds,
        "interventions": _by_condition(args.interventions),
        "categorical": args.categorical,
    }


def describe_input(args: argparse.Namespace) -> str:
    """For the report: the files, and the options of reading, which the model does not keep."""
    options = {
        "individual": args.individual,
        "time": args.time,
        "runs": args.runs,
        "exclude": args.exclude,
        "transpose": True if args.transpose == [] else args.transpose,
        "encoding": None if args.encoding == "utf-8" else args.encoding,
        "decimal": args.decimal,
        "na_values": args.na_values,
    }
    words = _files(args.paths)
    if given := [flag(name, value) for name, value in options.items() if value]:
        words += f", read with {' '.join(given)}"
    if args.confound_files:
        chosen = ", ".join(args.confounds or ["all columns"])
        words += f"; confounds from {_files(args.confound_files)} ({chosen})"
    return words


def _files(paths: list[str]) -> str:
    return listing(paths, _FILES_NAMED, str)


def _read_confounds(args: argparse.Namespace, data: dict[Hashable, Any]) -> dict[Hashable, Any]:
    """Each recording's table, with the chosen columns. Those of other recordings are not used."""
    runs = args.runs if isinstance(args.runs, str) else False  # files are matched one by one
    reading = Reading(
        args.individual, as_list(args.time), runs, encoding=args.encoding, decimal=args.decimal
    )
    given = read_files(args.confound_files, reading, as_confounds=True)
    tables = confounds_for(split_individuals(data, None), split_individuals(given, None))
    if args.confounds is not None:
        tables = {label: own.rename(columns=str) for label, own in tables.items()}
        require_patterns_to_fit(tables, args.confounds)
        tables = {label: _chosen(own, args.confounds, label) for label, own in tables.items()}
    return by_owner(tables)


def _chosen(table: pd.DataFrame, names: list[str], label: Hashable) -> pd.DataFrame:
    columns = columns_called(table, names)
    if lacking := [name for name in columns if name not in table]:
        raise DataError(
            f"The confounds of {quoted(label)} have no column {listing(lacking)}. Choose from "
            f"{listing(table.columns, 30)}. A pattern such as 'motion_outlier*' takes those "
            "that each one has."
        )
    return table[columns]


def _is_file_and_no_column(name: str, data: dict[Hashable, Any]) -> bool:
    first = next(iter(data.values()))
    return os.path.exists(name) and name not in (first[0] if isinstance(first, list) else first)


def _by_condition(pairs: list[tuple[str, str]] | None) -> dict[str, list[str]] | None:
    if pairs is None:
        return None
    return {name: [target for own, target in pairs if own == name] for name, _ in pairs}
