"""Time, memory and accuracy on large populations, each beside a reference from the same run."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import metrics
from ..datasets import make_population
from ..errors import ICSLError
from .methods import fit_method
from .settings import DENSE_SCANS, IMPORTS, NEEDING_SCANS, REFERENCES, SCALE, Workload
from .simulated_bold import simulate_bold

_IMPORT_TIMER = """\
from time import perf_counter, process_time
start, cpu_start = perf_counter(), process_time()
{}
print('{{"seconds": %f, "CPU seconds": %f}}' % (perf_counter() - start, process_time() - cpu_start))
"""
_IMPORT_REPEATS = 3  # the quickest counts, since the first also fills the disk's cache
_LASSO_SUBJECTS = 4  # it fits each subject alone, so a few tell the time for all
_SIZE = "variables × individuals × rows"


def measure_scale(settings: Sequence[str], n_jobs: int, scans: Path | None = None) -> pd.DataFrame:
    """Run each setting, and its reference, in a new process: its peak memory is then its own."""
    names = list(dict.fromkeys(name for setting in settings for name in _with_references(setting)))
    for name in names:
        if name in NEEDING_SCANS:  # a fault in the file should show before anything runs
            _real_scans(scans, SCALE[name])
    rows = [_row(name, n_jobs, scans) for name in tqdm(names, disable=None, leave=False)]
    table = pd.DataFrame(rows, index=names)
    references = table["setting"].map(REFERENCES)
    ratios = {
        f"ratio of {column}": (table[column] / references.map(table[column])).round(2)
        for column in ("seconds", "CPU seconds")
    }
    return table.assign(against=references, **ratios).round({"seconds": 2, "CPU seconds": 2})


def _with_references(setting: str) -> list[str]:
    return [*_with_references(REFERENCES[setting]), setting] if setting in REFERENCES else [setting]


def _row(setting: str, n_jobs: int, scans: Path | None) -> dict[str, Any]:
    if setting in IMPORTS:
        arguments = ["-c", _IMPORT_TIMER.format(IMPORTS[setting])]
        runs = [_in_new_process(setting, arguments, {}) for _ in range(_IMPORT_REPEATS)]
        measured = {_SIZE: None} | min(runs, key=lambda run: run["seconds"])
    else:
        arguments = ["-m", __name__, setting, str(n_jobs), str(scans or "")]
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if SCALE[setting].cold else {}
            measured = _in_new_process(setting, arguments, cache)
    return {"setting": setting} | measured


def _in_new_process(setting: str, arguments: list[str], variables: dict[str, str]) -> Any:
    child = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    if child.returncode:
        reason = (child.stderr.splitlines() or ["it was stopped, perhaps for lack of memory"])[-1]
        raise ICSLError(f"The setting {setting} failed: {reason}")
    return json.loads(child.stdout.splitlines()[-1])


def _measure(work: Workload, n_jobs: int, scans: Path | None = None) -> dict[str, Any]:
    tables, truth = _tables(work, scans)
    threads = work.threads or n_jobs
    fit = _fitter(work, threads)
    timed = tables[:_LASSO_SUBJECTS] if work.peer == "graphical-lasso" else tables
    with threadpool_limits(threads if threads > 0 else None), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not (work.cold or work.peer):
            small = work._replace(variables=10, individuals=9, rows=min(work.rows, 400))
            fit(_tables(small, scans)[0])
        start, cpu_start = time.perf_counter(), time.process_time()
        found = fit(timed)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return {
        _SIZE: f"{work.variables} × {len(tables)} × {len(tables[0])}",
        "seconds": seconds * len(tables) / len(timed),
        "CPU seconds": cpu_seconds * len(tables) / len(timed),
        "peak MB": _peak_megabytes(),
        "F1": None if truth is None else round(metrics.f1(truth, found), 3),
    }


def _tables(work: Workload, scans: Path | None) -> tuple[list[np.ndarray], np.ndarray | None]:
    """The data of a workload, and their true graphs if those are known."""
    if work.data == "real":
        return _real_scans(scans, work), None
    sizes = work.variables, work.rows, work.individuals
    if work.data == "bold":
        tables, truth = simulate_bold(*sizes, **DENSE_SCANS, random_state=0)
        # An ideal filter leaves the regions exactly collinear, which a real one does not.
        rng = np.random.default_rng(0)
        return [each + 0.01 * each.std() * rng.normal(size=each.shape) for each in tables], truth
    population = make_population(*sizes)
    return population.data, population.adjacency_matrices


def _real_scans(path: Path | None, work: Workload) -> list[np.ndarray]:
    """The first subjects and scans of the file, and a fixed random choice of its regions."""
    wanted = "a .npy file with one array of subjects × scans × regions"
    if path is None:
        raise ICSLError(f"The settings on real scans need --scans, {wanted}.")
    try:
        scans = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise ICSLError(f"--scans must be {wanted}, but {path} cannot be read: {error}") from error
    if scans.ndim != 3 or scans.shape[2] < work.variables:
        raise ICSLError(
            f"--scans must be {wanted}, with at least {work.variables} regions, but {path} has "
            f"the shape {scans.shape}. For fewer regions, choose among the --settings."
        )
    regions = np.random.default_rng(0).permutation(scans.shape[2])[: work.variables]
    return list(np.array(scans[: work.individuals, : work.rows, regions], dtype=float))


def _fitter(work: Workload, threads: int) -> Callable[[list[np.ndarray]], Any]:
    """The fit to time, with its library imported."""
    if work.peer == "graphical-lasso":
        from sklearn.covariance import GraphicalLassoCV

        def links(table: np.ndarray) -> np.ndarray:
            precision = GraphicalLassoCV().fit(table / table.std(axis=0)).precision_
            return (precision != 0) & ~np.eye(len(precision), dtype=bool)

        return lambda tables: [links(table) for table in tables]
    if peer := work.peer:
        from . import baselines  # noqa: F401

        return lambda tables: fit_method(peer, tables)
    from ..estimator import ICSL

    return ICSL(n_jobs=threads, progress=False).fit


def _peak_megabytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6)


if __name__ == "__main__":
    print(json.dumps(_measure(SCALE[sys.argv[1]], int(sys.argv[2]), Path(sys.argv[3]))))
