"""The command `icsl benchmark`. The suites load only when they run.

`accuracy` and `paper` save as they go and skip the rows already saved, so an interrupted sweep
resumes. The other suites measure afresh each time. With ``--methods`` or ``--settings``, all other
saved rows stay. After a change to ICSL, therefore, run `accuracy`, `paper` and `sachs` with
``--methods search j ml --recompute``, `bold` with ``search search-bold``, and `tunnel`, `rough`,
`series`, `tables` and `pairs` with ``search``.
"""

from __future__ import annotations

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.methods import DEFAULT_METHOD
from ..datasets.bold import NETWORKS
from ..errors import ICSLError
from .methods import ICSL_LABELS, LABELS, NEEDING_TIGRAMITE, PEER_LABELS, SEARCHES, WITH_OWN_LAGS
from .settings import (
    ACCURACY,
    CASE_SUITES,
    IMPORTS,
    NEEDING_SCANS,
    ONE_TABLE,
    PAPER,
    ROUGH_STUDIES,
    SCALE,
)

if TYPE_CHECKING:
    import pandas as pd

    from .cases import KnownCase

# Scale comes first: a new process's peak memory starts at that of the one that made it.
_SETTINGS: dict[str, list[str]] = {
    "scale": [*IMPORTS, *SCALE],
    "speed": [*ACCURACY, *ONE_TABLE],
    "accuracy": list(ACCURACY),
    "paper": list(PAPER),
    "bold": list(NETWORKS),
    "tunnel": ["targets", "no-targets"],
    "sachs": ["raw-targets", "log-targets", "raw", "log"],
    **{suite: [] for suite in CASE_SUITES},
    "rough": list(ROUGH_STUDIES),
    "calibration": [],
}
_SWEEPS = ("accuracy", "paper")
_PEERS = [peer for peer in PEER_LABELS if peer not in WITH_OWN_LAGS]
_ON_DIRECTIONS = [DEFAULT_METHOD, "direct-lingam", "pc"]
_METHODS = {
    "accuracy": [*ICSL_LABELS, "direct-lingam", "multigroup", "pc", "boss"],
    "paper": [*ICSL_LABELS, *_PEERS],
    "bold": [*SEARCHES, *_PEERS],
    # CD-NOD and J-PCMCI+ are too slow on 19,000 pooled rows of 20 variables.
    "tunnel": [DEFAULT_METHOD, *(peer for peer in _PEERS if peer not in ("cdnod", "jpcmci"))],
    "sachs": [*ICSL_LABELS, *_PEERS],
    "series": [*_ON_DIRECTIONS, *WITH_OWN_LAGS],
    "tables": _ON_DIRECTIONS,
    "pairs": _ON_DIRECTIONS,
    "rough": _ON_DIRECTIONS,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suite",
        nargs="?",
        choices=[*_SETTINGS, "all"],
        default="all",
        help="scale: large populations, threads, import and compilation; "
        "speed: against lingam; accuracy: against the peers; "
        "paper: the sweep of its Figures 2 and 3; sachs: its Table 1; "
        "bold: others' simulated BOLD; tunnel: experiments on a real apparatus; "
        "series, tables, pairs: real cases with known directions, if you have them; "
        "rough: directions in simulations that break the model; "
        "calibration: intervals and tests; "
        "all (the default, over an hour of CPU time)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("benchmark-results"),
        metavar="DIR",
        help="the folder for SUITE.csv (default: %(default)s); accuracy and paper resume from "
        "what it holds, and the other suites measure afresh and replace their rows",
    )
    parser.add_argument(
        "--methods",
        nargs="+",
        choices=list(LABELS),
        metavar="METHOD",
        help=f"any of {', '.join(LABELS)}",
    )
    parser.add_argument("--settings", nargs="+", metavar="NAME", help="only these of the suite")
    parser.add_argument(
        "--cases",
        type=Path,
        metavar="DIR",
        help="for series, tables and pairs: a folder with known.csv and a folder of CSV files "
        "for each suite (default: known_directions in ICSL_DATA_DIR)",
    )
    parser.add_argument(
        "--scans",
        type=Path,
        metavar="FILE",
        help="for scale: real scans to time as well, in a .npy file of subjects × scans × regions",
    )
    parser.add_argument(
        "--seeds",
        type=int,
        metavar="N",
        help="use seeds 0 to N-1 (default: 10; speed: 3; rough: 6 to 100, by family)",
    )
    parser.add_argument(
        "--n-jobs",
        type=int,
        default=-1,
        metavar="N",
        help="processes for accuracy and paper, threads for scale (default: all cores)",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--recompute", action="store_true", help="replace the saved results of the chosen runs"
    )
    mode.add_argument("--report", action="store_true", help="print saved results; run nothing")


def run(args: argparse.Namespace) -> int:
    """Run the chosen suites and print their tables in Markdown."""
    _check(args)
    for suite in _suites(args):
        path = args.out / f"{suite}.csv"
        if not args.report:
            args.out.mkdir(parents=True, exist_ok=True)
            print(f"Running the {suite} suite; its results go to {path}", file=sys.stderr)
        elif not path.exists():
            raise ICSLError(f"{path} does not exist. Run the suite first, or give --out.")
        report = _sweep if suite in _SWEEPS else _measurement
        print(f"## {suite}\n\n{report(suite, path, args)}\n", flush=True)
    return 0


def _suites(args: argparse.Namespace) -> list[str]:
    """Real cases are read here first, so that a fault in them shows before anything runs."""
    suites = list(_SETTINGS) if args.suite == "all" else [args.suite]
    for suite in [suite for suite in suites if suite in CASE_SUITES]:
        if reason := _why_left_out(suite, args):
            print(f"Leaving out the {suite} suite. {reason}", file=sys.stderr)
            suites.remove(suite)
    return suites


def _why_left_out(suite: str, args: argparse.Namespace) -> str | None:
    """Only `all` leaves a suite out. One that is asked for by name fails instead."""
    from .cases import NoCasesError

    if args.report:
        unsaved = args.suite == "all" and not (args.out / f"{suite}.csv").exists()
        return f"{args.out} has no results for it." if unsaved else None
    try:
        _cases(suite, args)
    except NoCasesError as error:
        if args.suite != "all":
            raise
        return str(error)
    return None


def _cases(suite: str, args: argparse.Namespace) -> dict[str, KnownCase]:
    from .cases import find_cases, read_case

    files = find_cases(suite, args.cases)
    _check_settings(args, list(files))
    return {name: read_case(name, files[name]) for name in args.settings or files}


def _check(args: argparse.Namespace) -> None:
    if args.seeds is not None and args.seeds < 1:
        raise ICSLError(f"--seeds must be at least 1; got {args.seeds}.")
    if args.n_jobs == 0:
        raise ICSLError("--n-jobs must be a number of cores, or -1 for all; got 0.")
    unused = {
        "all": ["settings"],
        "scale": ["methods", "seeds"],
        "bold": ["seeds"],
        "tunnel": ["seeds"],
        "sachs": ["seeds"],
        **{suite: ["seeds"] for suite in CASE_SUITES},
        "calibration": ["methods", "settings"],
    }
    if args.suite not in (*CASE_SUITES, "all"):
        unused[args.suite] = [*unused.get(args.suite, []), "cases"]
    if args.suite not in ("scale", "all"):
        unused[args.suite] = [*unused.get(args.suite, []), "scans"]
    for option in unused.get(args.suite, []):
        if getattr(args, option):
            raise ICSLError(f"--{option} does not apply to the suite {args.suite!r}.")
    if args.suite not in (*CASE_SUITES, "all"):
        _check_settings(args, _SETTINGS[args.suite])
    if not args.report and (lacking := _not_installed(args.methods or [])):
        raise ICSLError(f"{LABELS[lacking[0]]} needs tigramite: pip install tigramite.")


def _check_settings(args: argparse.Namespace, choices: list[str]) -> None:
    for setting in args.settings or []:
        if setting not in choices:
            raise ICSLError(
                f"The suite {args.suite!r} has no setting {setting!r}. "
                f"Choose from {', '.join(choices)}."
            )


def _not_installed(methods: list[str]) -> list[str]:
    return [each for each in methods if each in NEEDING_TIGRAMITE and not find_spec("tigramite")]


def _installed(methods: list[str]) -> list[str]:
    lacking = _not_installed(methods)
    for method in lacking:
        print(f"Leaving out {LABELS[method]}, which needs tigramite.", file=sys.stderr)
    return [method for method in methods if method not in lacking]


def _sweep(suite: str, path: Path, args: argparse.Namespace) -> str:
    from .sweep import plan, read_results, run_sweep, select
    from .tables import sweep_report

    settings = args.settings or _SETTINGS[suite]
    if args.report:
        saved = read_results(path)
        seeds = range(args.seeds) if args.seeds else saved["seed"].unique()
        results = select(saved, plan(settings, args.methods or LABELS, seeds))
        if results.empty:
            raise ICSLError(f"{path} holds none of the chosen runs. Leave out --report.")
        return sweep_report(results)
    methods = args.methods or _installed(_METHODS[suite])
    runs = plan(settings, methods, range(args.seeds or 10))
    return sweep_report(run_sweep(runs, path, n_jobs=args.n_jobs, recompute=args.recompute))


def _measurement(suite: str, path: Path, args: argparse.Namespace) -> str:
    import pandas as pd

    from .directions import COLUMNS
    from .sweep import read_table, write_results
    from .tables import direction_report, markdown, network_means

    columns = COLUMNS if suite in (*CASE_SUITES, "rough") else ["setting"]
    # A case may be called 1 or 01.
    saved = read_table(path, columns, {"setting": str}) if path.exists() else None
    if not args.report:
        table = _measure(suite, args)
        if saved is not None and (args.settings or args.methods):
            key = [column for column in ("setting", "lags", "method") if column in table]
            both = pd.concat([saved, table], ignore_index=True)
            table = both.drop_duplicates(key, keep="last")
        write_results(table if suite == "calibration" else _in_order(table, suite), path)
    table = read_table(path, columns, {"setting": str})
    if suite in CASE_SUITES:
        return direction_report(table, by=["lags", "method"])
    if suite == "rough":
        return direction_report(table, by=["setting", "lags", "method"])
    return network_means(table) if suite == "bold" else markdown(table)


def _in_order(table: pd.DataFrame, suite: str) -> pd.DataFrame:
    settings = _SETTINGS[suite] or list(table["setting"].unique())
    orders: dict[str, list[Any]] = {
        "setting": settings,
        "lags": [0, 1],
        "method": list(LABELS.values()),
    }
    places = {key: {name: k for k, name in enumerate(names)} for key, names in orders.items()}
    keys = [key for key in orders if key in table]
    return table.sort_values(keys, key=lambda column: column.map(places[column.name]))


def _measure(suite: str, args: argparse.Namespace) -> pd.DataFrame:
    import pandas as pd

    from .directions import measure_cases, measure_rough
    from .published import measure_bold, measure_sachs, measure_tunnel
    from .scale import measure_scale
    from .speed import measure_speed

    if suite == "calibration":
        from . import calibration

        return calibration.run(args.seeds or 10).round(4)
    settings = list(dict.fromkeys(args.settings or _SETTINGS[suite]))
    if suite in CASE_SUITES:
        return measure_cases(
            suite, _cases(suite, args), args.methods or _installed(_METHODS[suite])
        )
    if suite == "rough":
        return measure_rough(settings, args.methods or _METHODS[suite], args.seeds)
    if suite == "scale":
        if not (args.scans or args.settings):
            settings = [setting for setting in settings if setting not in NEEDING_SCANS]
        return measure_scale(settings, args.n_jobs, args.scans)
    if measure := {"bold": measure_bold, "tunnel": measure_tunnel, "sachs": measure_sachs}.get(
        suite
    ):
        return measure(settings, args.methods or _installed(_METHODS[suite]))
    tables = [
        measure_speed(
            setting,
            args.methods
            or ([DEFAULT_METHOD] if setting in ("variables-30", *ONE_TABLE) else list(ICSL_LABELS)),
            args.seeds or 3,
        )
        for setting in args.settings or ["laplace", "variables-30", *ONE_TABLE]
    ]
    return pd.concat(tables, ignore_index=True)
