"""``icsl fit``: from files to a folder of results."""

from __future__ import annotations

import argparse
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ICSLError
from .fit_options import ALIGNED, add_arguments
from .messages import in_command_words, warnings_afterwards

if TYPE_CHECKING:
    import pandas as pd

    from ..estimator import ICSL

__all__ = ["add_arguments", "run"]

_MODEL = "model.icsl"
_IF_ANY = (
    "consensus_lagged.csv",
    "strengths.csv",
    "artefacts.csv",
    "shifts.csv",
    "changes.csv",
    "bootstrap.csv",
)
_RESULTS = ("edges.csv", "consensus.csv", *_IF_ANY, "report.html", _MODEL)


def run(args: argparse.Namespace) -> int:
    folder = args.out.expanduser()
    _check_folder(folder, args.overwrite)
    with warnings_afterwards():
        model = _fit(args)
        texts = _render(model, args)
        _check_folder(folder, args.overwrite)  # a long fit gives another run time to finish
        _write(folder, model, texts)
    if not args.quiet:
        print("\n".join(map(in_command_words, str(model.summary()).split("\n"))))
        print(f"\nWrote {', '.join(texts)} and {_MODEL} to {folder}")
    return 0


def _check_folder(folder: Path, overwrite: bool) -> None:
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise ICSLError(f"--out needs a folder, but {str(nearest)!r} is a file.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ICSLError(f"No permission to write in {str(nearest)!r}. Choose another --out.")
    earlier = [name for name in _RESULTS if os.path.lexists(folder / name)]
    if blocked := [name for name in earlier if (folder / name).is_dir()]:
        raise ICSLError(f"{str(folder / blocked[0])!r} is a folder. Choose another --out.")
    if earlier and not overwrite:
        raise ICSLError(
            f"{str(folder)!r} already holds {', '.join(earlier)}. Choose another --out, or "
            "pass --overwrite."
        )


def _fit(args: argparse.Namespace) -> ICSL:
    from .. import ICSL, Knowledge
    from ..data.periods import parse_seasons
    from .fit_input import read_input

    rules = {
        "exogenous": args.exogenous,
        "forbidden": args.forbid,
        "required": args.require,
        "tiers": args.tier,
        "tiers_at_all_lags": args.tiers_at_all_lags,
    }
    model = ICSL(
        method=args.method,
        prior_knowledge=Knowledge(**rules) if any(rules.values()) else None,
        aligned=ALIGNED[args.aligned],
        lags=args.lags,
        missing=args.missing,
        random_state=args.random_state,
        n_jobs=args.n_jobs,
        sparsity=args.sparsity,
        progress=not args.quiet,
        artefacts=args.artefacts,
        detrend="auto" if args.detrend is None else args.detrend,
        constant=args.constant,
        skew=args.skew,
        regimes=args.regimes,
        feedback=args.feedback,
        seasons=parse_seasons(args.seasons),
        curves="auto" if args.curves == "auto" else False,
    )
    return model.fit(**read_input(args))


def _render(model: ICSL, args: argparse.Namespace) -> dict[str, str]:
    from ..data.output import csv_text
    from ..widgets.report import render_report
    from .fit_input import describe_input

    tables = {"edges.csv": model.edges(), "consensus.csv": model.consensus(args.threshold).edges()}
    tables |= {name: table for name, table in _further_tables(model, args).items() if len(table)}
    draws = None
    if args.bootstrap:
        draws = model.bootstrap(n_sampling=args.bootstrap, block_length=args.block_length)
        tables["bootstrap.csv"] = draws.edges()
    texts = {name: csv_text(table) for name, table in tables.items()}
    report = render_report(model, draws, describe_input(args), threshold=args.threshold)
    return texts | {"report.html": report}


def _further_tables(model: ICSL, args: argparse.Namespace) -> dict[str, pd.DataFrame]:
    import numpy as np
    import pandas as pd

    fit, wide = model._fitted, model.strengths()
    count, edges = wide.shape
    strengths = wide.columns.to_frame(index=False).take(np.tile(np.arange(edges), count))
    strengths.insert(0, "individual", wide.index.repeat(edges))
    tables = {
        "strengths.csv": strengths.assign(strength=wide.to_numpy().ravel()),
        "artefacts.csv": fit.artefacts(),
        "changes.csv": fit.changes(),
        "shifts.csv": fit.shifts(warn=False),
    }
    lags = range(1, model.lags_ + 1)
    if lagged := [model.consensus(args.threshold, lag).edges().assign(lag=lag) for lag in lags]:
        columns = ["cause", "effect", "lag", "strength", "frequency", "level", "shape"]
        tables["consensus_lagged.csv"] = pd.concat(lagged)[columns]
    return tables


def _write(folder: Path, model: ICSL, texts: dict[str, str]) -> None:
    """No file takes its name until all are complete, so old and new results never mix."""
    from ..data.output import write_atomically

    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, text in texts.items():
            draft = drafts.enter_context(write_atomically(folder / name))
            draft.write_text(text, encoding="utf-8", newline="")
        model.save(drafts.enter_context(write_atomically(folder / _MODEL)))
    for name in set(_IF_ANY) - set(texts):  # it would describe the model that was just replaced
        (folder / name).unlink(missing_ok=True)
