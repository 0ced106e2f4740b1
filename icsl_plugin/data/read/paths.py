"""From folders, patterns and file names to the files, and to a name for each."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import DataError
from .. import limits
from ..names import listing, natural_key, tidy_name
from ..notes import Report
from .formats import READERS, ending_of

PathLike = str | os.PathLike[str]

_NOT_DATA = re.compile(
    r"(\.|~\$).*|(read_?me|licen[cs]e|changes|changelog|citation)(\W.*|_.*)?|thumbs\.db"
    r"|.*\.(md|rst|json|ya?ml|ini|pdf|docx?|html|png|jpe?g|svg|py|ipynb|r|m|log)",
    re.IGNORECASE,
)


def find_files(given: PathLike | Iterable[PathLike], report: Report) -> dict[str, Path]:
    """The files by name: in the order given, and in natural order within a folder or pattern."""
    entries = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not entries or not all(isinstance(entry, str | os.PathLike) for entry in entries):
        raise DataError("Give a folder, a pattern such as 'data/*.csv', a file, or a list of them.")
    paths = [Path(entry).expanduser() for entry in entries]  # type: ignore[arg-type]
    if len(paths) > 1:  # a shell has expanded the pattern, README and all
        paths = [path for path in paths if not (path.is_file() and _NOT_DATA.fullmatch(path.name))]
    files = [file for path in paths for file in _expand(path, report)]
    limits.check_individuals(len(files))
    return _name_files(files)


def _expand(path: Path, report: Report) -> list[Path]:
    try:
        if path.is_dir():
            found = list(path.iterdir())
        elif path.exists():
            return [path]
        else:
            found = [Path(match) for match in glob.glob(str(path), recursive=True)]
            if not found:
                raise DataError(f"There is no file or folder {str(path)!r}. Check the path.")
    except OSError as error:
        raise DataError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    found = [file for file in found if not file.is_dir() and not _NOT_DATA.fullmatch(file.name)]
    found.sort(key=lambda file: (natural_key(str(_bare(file))), str(file)))
    files = [file for file in found if ending_of(file) in READERS]
    if not files:
        raise DataError(
            f"{str(path)!r} has no data files ({', '.join(READERS)}). For files in subfolders, "
            "give a pattern such as 'study/*/*.csv'."
        )
    if others := [file.name for file in found if ending_of(file) not in READERS]:
        report.caution(f"Skipped, as not one of {', '.join(READERS)}: {listing(others)}.")
    return files


def _bare(file: Path) -> Path:
    return file.with_name(file.name[: len(file.name) - len(ending_of(file))])


def _name_files(files: list[Path]) -> dict[str, Path]:
    """Name each by its stem or, where stems repeat, by the parts of its path that differ."""
    names = [_bare(file).name for file in files]
    if len(set(names)) < len(names):
        parts = [_bare(Path(os.path.abspath(file))).parts for file in files]
        shared = set(parts[0]).intersection(*parts)
        names = ["/".join(part for part in own if part not in shared) or own[-1] for own in parts]
    named: dict[str, Path] = {}
    for name, file in zip(map(tidy_name, names), files, strict=True):
        if name in named:
            raise DataError(
                f"Individual {name!r} is entered twice, as {str(named[name])!r} and as "
                f"{str(file)!r}. Give one of them."
            )
        named[name] = file
    return named
