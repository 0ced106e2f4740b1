"""``icsl fit``: from files to a folder of results."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ICSLError
from .messages import in_command_words, warnings_afterwards

if TYPE_CHECKING:
    from ..estimator import ICSL

_MODEL = "model.icsl"
_RESULTS = ("edges.csv", "consensus.csv", "bootstrap.csv", "report.html", _MODEL)
_ALIGNED: dict[str, bool | str] = {
    "auto": "auto",
    "yes": True,
    "no": False,
    "true": True,
    "false": False,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="FILES_OR_FOLDER",
        help="one file or sheet per individual, or one long table",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    parser.add_argument("--quiet", action="store_true", help="print no summary or progress")
    _add_reading_options(parser.add_argument_group("reading").add_argument)
    _add_model_options(parser.add_argument_group("model").add_argument)
    _add_knowledge_options(parser.add_argument_group("prior knowledge (repeatable)").add_argument)
    _add_bootstrap_options(parser.add_argument_group("bootstrap").add_argument)


def _add_reading_options(add: Callable[..., object]) -> None:
    add("--individual", metavar="COLUMN", help="says whose row it is, in a long table")
    add("--time", metavar="COLUMN", help="orders the rows and matches them between individuals")
    add("--exclude", nargs="+", action="extend", metavar="COLUMN", help="not variables")
    add("--encoding", default="utf-8", help="of text files (default: utf-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' if 1,234 is ambiguous")


def _add_model_options(add: Callable[..., object]) -> None:
    add(
        "--method",
        choices=["search", "j", "ml", "shica"],
        default="search",
        help="the likelihood search (default), or one of the paper's methods",
    )
    add(
        "--aligned",
        type=str.lower,
        choices=list(_ALIGNED),
        default="auto",
        metavar="{auto,yes,no}",
        help="whether a row is the same moment for everyone (default: test it)",
    )
    add("--lags", type=_from(0), default=0, metavar="K", help="earlier rows that may be causes")
    add(
        "--missing",
        choices=["raise", "drop"],
        default="raise",
        help="stop at a missing value (default), or leave its row out",
    )
    add("--sparsity", type=float, default=1.0, metavar="X", help="above 1 gives fewer edges")
    add(
        "--threshold",
        type=_share,
        default=0.5,
        metavar="SHARE",
        help="of individuals that an edge must exceed in consensus.csv (default: 0.5)",
    )
    add("--n-jobs", type=int, metavar="N", help="cores to use; -1 for all (default: 1)")


def _add_knowledge_options(add: Callable[..., object]) -> None:
    edge = {"nargs": 2, "action": "append", "metavar": ("CAUSE", "EFFECT")}
    add("--exogenous", nargs="+", action="extend", metavar="NAME", help="have no parents")
    add("--forbid", **edge, help="an edge that must be absent")
    add("--require", **edge, help="an edge that must be present")
    add("--tier", nargs="+", action="append", metavar="NAME", help="one tier; earliest first")


def _add_bootstrap_options(add: Callable[..., object]) -> None:
    add("--bootstrap", type=_from(0), default=0, metavar="DRAWS", help="also write bootstrap.csv")
    add("--block-length", type=_from(1), metavar="ROWS", help="default: from the autocorrelation")
    add("--random-state", "--seed", type=_from(0), default=0, metavar="SEED", help="default: 0")


def _from(lowest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"expected a whole number from {lowest}; got {text!r}")
        return int(text)

    return parse


def _share(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise argparse.ArgumentTypeError(f"expected a share between 0 and 1; got {text!r}")
    return float(text)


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
    from .. import ICSL, Knowledge, read_population

    rules = {
        "exogenous": args.exogenous,
        "forbidden": args.forbid,
        "required": args.require,
        "tiers": args.tier,
    }
    model = ICSL(
        method=args.method,
        prior_knowledge=Knowledge(**rules) if any(rules.values()) else None,
        aligned=_ALIGNED[args.aligned],
        lags=args.lags,
        missing=args.missing,
        random_state=args.random_state,
        n_jobs=args.n_jobs,
        sparsity=args.sparsity,
        progress=not args.quiet,
    )
    data = read_population(
        args.paths,
        args.individual,
        args.time,
        exclude=args.exclude or (),
        encoding=args.encoding,
        decimal=args.decimal,
    )
    return model.fit(data)


def _render(model: ICSL, args: argparse.Namespace) -> dict[str, str]:
    from ..data.output import csv_text
    from ..widgets.report import render_report

    texts = {
        "edges.csv": csv_text(model.edges()),
        "consensus.csv": csv_text(model.consensus(args.threshold).edges()),
    }
    draws = None
    if args.bootstrap:
        draws = model.bootstrap(n_sampling=args.bootstrap, block_length=args.block_length)
        texts["bootstrap.csv"] = csv_text(draws.edges())
    return texts | {"report.html": render_report(model, draws)}


def _write(folder: Path, model: ICSL, texts: dict[str, str]) -> None:
    """No file takes its name until all are complete, so old and new results never mix."""
    from ..data.output import write_atomically

    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, text in texts.items():
            draft = drafts.enter_context(write_atomically(folder / name))
            draft.write_text(text, encoding="utf-8", newline="")
        model.save(drafts.enter_context(write_atomically(folder / _MODEL)))
    if "bootstrap.csv" not in texts:  # it would describe the model that was just replaced
        (folder / "bootstrap.csv").unlink(missing_ok=True)
