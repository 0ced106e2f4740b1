"""The options of ``icsl fit``.

``--na-values`` does not apply to ``--confound-files``. ``--interventions`` repeats a condition for
several targets, and alone it means ``{}``. ``--threshold`` holds for the consensus tables and the
report, while the summary keeps 0.5.
"""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path

from ..core.methods import DEFAULT_METHOD, METHODS

_NAMES = {"nargs": "+", "action": "extend"}
ALIGNED: dict[str, bool | str] = {
    "auto": "auto",
    "yes": True,
    "no": False,
    "true": True,
    "false": False,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",  # `_complete` requires one
        metavar="FILES_OR_FOLDER",
        help="one table, one file or sheet per individual, or one long table",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    parser.add_argument("--quiet", action="store_true", help="print no summary or progress")
    _add_reading_options(parser.add_argument_group("reading").add_argument)
    _add_design_options(parser.add_argument_group("study design").add_argument)
    _add_model_options(parser.add_argument_group("model").add_argument)
    _add_knowledge_options(parser.add_argument_group("prior knowledge (repeatable)").add_argument)
    _add_bootstrap_options(parser.add_argument_group("bootstrap").add_argument)
    parser.set_defaults(complete=partial(_complete, parser))


def _complete(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    """What argparse cannot say. In ``--time day data/``, the folder is no time column."""
    _read_edges(parser, args)
    groups = args.time or []
    if not args.paths and groups:
        groups[-1], args.paths = groups[-1][:1], groups[-1][1:]
    if not args.paths:
        parser.error("name FILES_OR_FOLDER, before any option that takes several names")
    columns = [name for group in groups for name in group]
    args.time = columns if len(columns) > 1 else next(iter(columns), None)


def _read_edges(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    """Make pairs and triples. In ``--forbid a b data/``, the folder is no lag."""

    def is_lag(word: str) -> bool:
        return (word.isdecimal() or word == "any") and bool(args.paths or not Path(word).exists())

    for option in ("forbid", "require"):
        edges: list[tuple[str | int, ...]] = []
        for words in getattr(args, option) or []:
            lags = list(takewhile(is_lag, words[2:]))
            rest = words[2 + len(lags) :]
            if len(words) < 2 or (rest and args.paths):
                parser.error(
                    f"argument --{option}: expected CAUSE EFFECT, and then perhaps a LAG, which "
                    f"is a whole number from 0 or 'any'; got {shlex.join(words)}"
                )
            args.paths = args.paths or rest
            triples = [(*words[:2], lag if lag == "any" else int(lag)) for lag in lags]
            edges += triples or [tuple(words[:2])]
        setattr(args, option, edges)


def _add_reading_options(add: Callable[..., object]) -> None:
    add("--individual", metavar="COLUMN", help="says whose row it is, in a long table")
    add(
        "--time",
        nargs="+",
        action="append",
        metavar="COLUMN",
        help="orders and matches the rows; with several, as in 'day beep', no lag crosses a day",
    )
    add("--exclude", **_NAMES, metavar="NAME", help="columns, individuals or files to leave out")
    add("--columns", **_NAMES, metavar="NAME", help="names for files without a header")
    add(
        "--transpose",
        nargs="*",
        type=_from(0),
        metavar="AXIS",
        help="the variables are in the rows; or a 3-D array's axes of individuals, rows, variables",
    )
    add("--na-values", **_NAMES, metavar="CODE", help="numbers or words that mean 'missing'")
    add("--encoding", default="utf-8", help="of text files (default: utf-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' if 1,234 is ambiguous")


def _add_design_options(add: Callable[..., object]) -> None:
    add(
        "--runs",
        nargs="?",
        const=True,
        metavar="COLUMN",
        help="says which run a row is in; alone, it groups a subject's sessions and runs",
    )
    add("--no-runs", dest="runs", action="store_const", const=False, help="keep those apart")
    add("--confounds", **_NAMES, metavar="COLUMN", help="are adjusted for; may be 'outlier*'")
    add("--categorical", **_NAMES, metavar="COLUMN", help="hold labels, such as home, work, out")
    add(
        "--confound-files",
        **_NAMES,
        metavar="FILES_OR_FOLDER",
        help="tables named like the data's files, or fMRIPrep's folder; --confounds picks columns",
    )
    add(
        "--interventions",
        nargs="*",
        action="extend",
        type=_intervention,
        metavar="CONDITION=TARGET",
        help="what each condition acts on; alone, it says that the conditions share one scale",
    )


def _add_model_options(add: Callable[..., object]) -> None:
    add(
        "--method",
        choices=list(METHODS),
        default=DEFAULT_METHOD,
        help="the likelihood search (default), or one of the paper's methods",
    )
    add(
        "--aligned",
        type=str.lower,
        choices=list(ALIGNED),
        default="auto",
        metavar="{auto,yes,no}",
        help="whether a row is the same moment for everyone (default: test it)",
    )
    add(
        "--lags",
        type=_lags,
        default=0,
        metavar="K",
        help="earlier rows that may be causes, or 'auto'",
    )
    add(
        "--missing",
        choices=["raise", "drop", "use"],
        default="raise",
        help="stop at a missing value (default), leave its row out, or use the rest of it",
    )
    add(
        "--constant",
        choices=["raise", "skip"],
        default="raise",
        help="stop at a constant, empty or copied column (default), or skip it for that individual",
    )
    add(
        "--artefacts",
        choices=["auto", "drop", "keep"],
        default="auto",
        help="leave out extreme rows that break the model (default), all extreme rows, or none",
    )
    add(
        "--detrend",
        action=argparse.BooleanOptionalAction,
        help="always or never remove drift (default: where there is some)",
    )
    add(
        "--seasons",
        nargs="+",
        default=["auto"],
        metavar="PERIOD",
        help="cycles to take out, in rows or as 7D or 1Y; no for none (default: find them)",
    )
    add(
        "--skew",
        choices=["auto", "positive", "negative"],
        default="auto",
        help="which way the drives are skewed; positive for neural input (default: learn it)",
    )
    add(
        "--no-regimes",
        dest="regimes",
        action="store_const",
        const=False,
        default="auto",
        help="keep every strength and mean the same throughout a recording",
    )
    add("--feedback", action="store_true", help="allow two-way links and loops")
    add(
        "--curves",
        choices=["auto", "no"],
        default="auto",
        help="let an edge bend where the data show it (default), or keep all straight",
    )
    add("--sparsity", type=float, default=1.0, metavar="X", help="above 1 gives fewer edges")
    add(
        "--threshold",
        type=_share,
        default=0.5,
        metavar="SHARE",
        help="of individuals that a pair must exceed in the consensus (default: 0.5)",
    )
    add("--n-jobs", type=int, metavar="N", help="cores to use; -1 for all (default: 1)")


def _add_knowledge_options(add: Callable[..., object]) -> None:
    edge = {"nargs": "+", "action": "append", "metavar": ("CAUSE EFFECT", "LAG")}
    add("--exogenous", **_NAMES, metavar="NAME", help="have no causes but their own past")
    add("--forbid", **edge, help="an edge that must be absent; LAG is 0 (default), 1, ... or any")
    add("--require", **edge, help="an edge that must be present; with any, at one lag at least")
    add("--tier", nargs="+", action="append", metavar="NAME", help="one tier; earliest first")
    add("--tiers-at-all-lags", action="store_true", help="the tiers also hold for lagged edges")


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


def _lags(text: str) -> int | str:
    if not text.isdecimal() and text != "auto":
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, or 'auto'; got {text!r}")
    return text if text == "auto" else int(text)


def _intervention(text: str) -> tuple[str, str]:
    condition, _, target = text.rpartition("=")
    if not condition or not target:
        raise argparse.ArgumentTypeError(f"expected CONDITION=TARGET, as in drug=mek; got {text!r}")
    return condition, target


def _share(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise argparse.ArgumentTypeError(f"expected a share between 0 and 1; got {text!r}")
    return float(text)
