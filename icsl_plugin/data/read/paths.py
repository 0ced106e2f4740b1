"""From folders, patterns and file names to the files, and to a name for each."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import DataError
from .. import bids, limits
from ..names import listing, natural_key, tidy_name
from ..notes import Report
from .formats import READERS, ending_of

PathLike = str | os.PathLike[str]

_NOT_DATA = re.compile(
    r"(\.|~\$).*|(read_?me|licen[cs]e|changes|changelog|citation)(\W.*|_.*)?|thumbs\.db"
    r"|.*\.(md|rst|json|ya?ml|ini|pdf|docx?|html|png|jpe?g|svg|py|ipynb|r|m|log)",
    re.IGNORECASE,
)
# What BIDS, fMRIPrep, XCP-D and CONN keep beside the series, by the name without its ending.
_KINDS = {
    "confounds": r".*(desc-confounds\w*_|_confounds$).*",
    "side recordings": r"sub-.*_(physio|stim|motion|design|outliers)",
    "descriptions": r"participants|samples|descriptions|(DATA|COND|vv\w+)_Subject\d.*|_list_.*"
    r"|(sub|task|desc|atlas)-.*_(events|scans|sessions|channels|electrodes|aslcontext|dseg|xfm"
    r"|mixing|relmat|reho|qc|AROMAnoiseICs)|sub-.*_stat-(coverage|alff|reho)_.*",
}
# Of the kinds that are there, only the first in such an order is read.
FOR_DATA = ("series", "confounds", "side recordings", "descriptions")
FOR_CONFOUNDS = ("confounds", "side recordings", "series", "descriptions")


def find_files(
    given: PathLike | Iterable[PathLike], kinds: tuple[str, ...], report: Report
) -> dict[str, Path]:
    """The files by name: in the order given, and in natural order within a folder or pattern."""
    entries = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not entries or not all(isinstance(entry, str | os.PathLike) for entry in entries):
        raise DataError("Give a folder, a pattern such as 'data/*.csv', a file, or a list of them.")
    paths = [Path(entry).expanduser() for entry in entries]  # type: ignore[arg-type]
    if len(paths) > 1:  # a shell has expanded the pattern, README and all
        paths = [path for path in paths if not (path.is_file() and _NOT_DATA.fullmatch(path.name))]
    files = [file for path in paths for file in _expand(path, kinds, report)]
    files = _of_one_kind(files, kinds, report)
    limits.check_individuals(len(files))
    for file in files:
        bids.require_in_its_folder(file)
    return _name_files(files)


def _expand(path: Path, kinds: tuple[str, ...], report: Report) -> list[Path]:
    try:
        if path.is_dir():
            found = _in_folder(path, kinds, report)
        elif path.exists():
            return [path]
        elif not (found := [Path(match) for match in glob.glob(str(path), recursive=True)]):
            raise DataError(f"There is no file or folder {str(path)!r}. Check the path.")
    except OSError as error:
        raise DataError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    found = [file for file in found if not file.is_dir() and not _NOT_DATA.fullmatch(file.name)]
    found.sort(key=lambda file: (natural_key(str(_bare(file))), str(file)))
    if not (files := [file for file in found if ending_of(file) in READERS]):
        raise DataError(
            f"{str(path)!r} has no data files ({', '.join(READERS)}). For files in subfolders, "
            "give a pattern such as 'study/*/*.csv'."
        )
    if others := [file.name for file in found if ending_of(file) not in READERS]:
        report.caution(f"Skipped, as not one of {', '.join(READERS)}: {listing(others)}.")
    return files


def _in_folder(folder: Path, kinds: tuple[str, ...], report: Report) -> list[Path]:
    """Its files or, in the root of a BIDS data set, the tables in its subjects' folders."""
    on_top = sorted(folder.iterdir())
    tables = [file for file in on_top if ending_of(file) in READERS]
    subjects = [own for own in on_top if own.is_dir() and own.name.startswith("sub-")]
    below = [file for own in subjects for file in own.rglob("*") if ending_of(file) in READERS]
    below = [file for file in below if _kind(file) != "descriptions"]
    if any(_kind(file) != "descriptions" for file in tables):  # then the names must tell
        named_on_top = any(_is_named(file) and _kind(file) == kinds[0] for file in tables)
        below = [] if named_on_top else list(filter(_is_named, below))
    elif subjects and not below:
        raise DataError(
            f"{str(folder)!r} is a BIDS data set without tables of time series. Give a folder that "
            "has them, as under 'derivatives', or first extract them from the images."
        )
    if below and tables:
        names = listing((file.name for file in tables), 4)
        report.notes.append(f"Skipped, as lying outside the subjects' folders: {names}.")
    return below or on_top


def _is_named(file: Path) -> bool:
    return "sub" in bids.entities(file.name)


def _of_one_kind(files: list[Path], kinds: tuple[str, ...], report: Report) -> list[Path]:
    if not (found := {_kind(file) for file in files if _is_named(file)}):
        return files
    wanted = min(found - {"descriptions"} or map(_kind, files), key=kinds.index)
    if others := [file for file in files if _kind(file) != wanted]:
        doubtful = {"series", "side recordings"} & set(map(_kind, others)) and kinds == FOR_DATA
        say = report.caution if doubtful else report.notes.append
        say(f"Skipped, as not among the {wanted}: {listing((own.name for own in others), 4)}.")
    return [file for file in files if _kind(file) == wanted]


def _kind(file: Path) -> str:
    return next((k for k, own in _KINDS.items() if re.fullmatch(own, _bare(file).name)), "series")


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
