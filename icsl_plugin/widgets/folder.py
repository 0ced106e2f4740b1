"""A model's results as a folder, in which every file of ours describes the same model.

No file is ever left half written. The CSV files are UTF-8, and a name that starts with ``=``,
``+``, ``-`` or ``@`` gets a leading apostrophe, so that a spreadsheet does not run it. The
population's effects are written for up to 2,000 lagged pairs.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.output import csv_text, write_atomically
from ..errors import ICSLError
from .findings import Findings
from .recipe import Recipe
from .report import render_report

if TYPE_CHECKING:
    from ..estimator import ICSL

_MODEL = "model.icsl"
_ALWAYS = ("edges.csv", "consensus.csv", "report.html", _MODEL)
# Each with the columns that tell it from a file of the user's that has the same name.
_IF_ANY = {
    "consensus_lagged.csv": ("cause", "effect", "lag", "frequency"),
    "strengths.csv": ("individual", "cause", "effect", "strength"),
    "population_effects.csv": ("cause", "effect", "mean", "prevalence"),
    "evidence.csv": ("cause", "effect", "witness", "verdict"),
    "artefacts.csv": ("individual", "row", "variable", "reason"),
    "shifts.csv": ("individual", "variable", "change", "usual"),
    "changes.csv": ("cause", "effect", "before", "after"),
    "bootstrap.csv": ("cause", "effect", "probability", "low"),
}
_HEADER_BYTES = 1000


def check_folder(folder: Path, overwrite: bool, names: Collection[str] = _ALWAYS) -> None:
    """Raise unless files with these names can be written."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise ICSLError(f"The results need a folder, but {str(nearest)!r} is a file.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ICSLError(f"No permission to write in {str(nearest)!r}. Choose another folder.")
    earlier = _earlier_results(folder)
    if foreign := [name for name in names if os.path.lexists(folder / name) > (name in earlier)]:
        raise ICSLError(
            f"{str(folder / foreign[0])!r} is in the way, and is no earlier result. Move it, or "
            "choose another folder."
        )
    if earlier and not overwrite:
        raise ICSLError(
            f"{str(folder)!r} already holds {', '.join(earlier)}. Choose another folder, or "
            "pass overwrite=True."
        )


def write_folder(
    model: ICSL,
    folder: Path,
    overwrite: bool,
    threshold: float,
    bootstrap: Any,
    reference: Any,
    **about: Any,
) -> list[str]:
    """No file takes its name until all are complete. `about` is for the report."""
    findings = Findings(Recipe.of(model))
    tables = {"edges.csv": model.edges(), "consensus.csv": model.consensus(threshold).edges()}
    further = _further_tables(findings, threshold, reference)
    tables |= {name: table for name, table in further.items() if len(table)}
    if bootstrap is not None:
        tables["bootstrap.csv"] = bootstrap.edges()
    texts = {name: csv_text(table) for name, table in tables.items()}
    texts["report.html"] = render_report(
        model, bootstrap, findings=findings, threshold=threshold, reference=reference, **about
    )
    written = [*texts, _MODEL]
    check_folder(folder, overwrite, written)
    outdated = set(_earlier_results(folder)) - set(written)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, text in texts.items():
            draft = drafts.enter_context(write_atomically(folder / name))
            draft.write_text(text, encoding="utf-8", newline="")
        model.save(drafts.enter_context(write_atomically(folder / _MODEL)))
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    return written


def _earlier_results(folder: Path) -> list[str]:
    def has_columns(path: Path, columns: Collection[str]) -> bool:
        with path.open("rb") as file:
            header = file.readline(_HEADER_BYTES)
        return all(column.encode() in header for column in columns)

    return [
        name
        for name in (*_ALWAYS, *_IF_ANY)
        if (folder / name).is_file() and has_columns(folder / name, _IF_ANY.get(name, ()))
    ]


def _further_tables(
    findings: Findings, threshold: float, reference: Any
) -> dict[str, pd.DataFrame]:
    fit, wide = findings.fit, findings.common_strengths
    count, edges = wide.shape
    strengths = wide.columns.to_frame(index=False).take(np.tile(np.arange(edges), count))
    strengths.insert(0, "individual", wide.index.repeat(edges))
    tables = {
        "strengths.csv": strengths.assign(strength=wide.to_numpy().ravel()),
        "evidence.csv": fit.evidence(),
        "artefacts.csv": fit.artefacts(),
        "changes.csv": fit.changes(),
        "shifts.csv": fit.shifts(reference, warn=False),
    }
    if findings.has_quick_effects:
        tables["population_effects.csv"] = findings.effects
    lags = range(1, fit.options.lags + 1)
    if lagged := [fit.consensus(threshold, lag=lag).edges().assign(lag=lag) for lag in lags]:
        columns = ["cause", "effect", "lag", "strength", "frequency", "level", "shape"]
        signs = ["opposite_sign", "mixed_signs"]
        tables["consensus_lagged.csv"] = pd.concat(lagged)[columns + signs]
    return tables
